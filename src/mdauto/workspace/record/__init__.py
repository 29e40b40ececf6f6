"""What runs leave in the repository, as values and pure functions: receipts, state, log and index."""
