"""Making one commit, or none, in a repository that a person is using.

docs/explanation/architecture.md has the protocol.
"""
