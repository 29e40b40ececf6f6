"""The programs that do a run's work, and the processes that they run in."""
