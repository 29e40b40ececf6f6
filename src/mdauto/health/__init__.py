"""The audit of a workspace, and the inbox, reports and notifications that are made from it."""
