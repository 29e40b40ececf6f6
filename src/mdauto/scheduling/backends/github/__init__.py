"""GitHub Actions: a committed workflow that lists what is due, and runs each in a job of its own."""
