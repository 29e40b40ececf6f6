"""What people made of an automation's earlier runs, for its next one.

`decisions` and `corrections` derive the entries from the branch, and `entries` fits the newest into the context.
"""
