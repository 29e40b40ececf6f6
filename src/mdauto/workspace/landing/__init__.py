"""Making one commit in a repository that a person is using, or none. docs/architecture.md has the protocol."""
