"""The judge stage: collect what a run wrote, and decide its status."""
