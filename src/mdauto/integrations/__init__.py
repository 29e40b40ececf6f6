"""Clients for the outside world: agent programs, processes, channels, sources, HTTP and secrets."""
