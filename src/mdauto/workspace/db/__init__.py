"""The local SQLite database. All SQL is in this package."""
