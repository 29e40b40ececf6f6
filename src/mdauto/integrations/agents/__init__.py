"""Agent programs: `protocol.py` is what a run asks of one, and `adapters/` has a module for each."""
