"""The requests of the `http` action, which are kept away from private addresses."""
