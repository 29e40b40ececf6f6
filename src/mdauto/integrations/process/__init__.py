"""Starting, watching, confining and ending child processes."""
