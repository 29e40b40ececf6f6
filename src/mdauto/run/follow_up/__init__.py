"""Work that follows a landing: hooks, pull requests and notifications."""
