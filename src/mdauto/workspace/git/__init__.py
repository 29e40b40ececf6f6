"""The outside world that holds things: git, files, locks and the local database."""
