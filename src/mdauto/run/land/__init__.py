"""The land stage: turn an outcome into one commit, also after a crash."""
