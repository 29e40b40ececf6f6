"""Calling git: commands, objects, merges and patches."""
