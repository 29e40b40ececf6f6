"""Reading sources as they are now: the files in folders, and what URLs answer. Nothing here stores anything."""
