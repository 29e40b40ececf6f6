"""Looking at what runs did, and deciding on it."""
