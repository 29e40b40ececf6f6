"""One workspace on several machines, with a git remote as the only record."""
