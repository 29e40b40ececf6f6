"""The checkouts that runs work in. Nothing done in one reaches the person's repository."""
