"""Starting sweeps, and their queues."""
