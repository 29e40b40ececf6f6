"""The execute stage: run the script or agent in a scratch checkout."""
