"""Starting, steering, resuming and forking runs."""
