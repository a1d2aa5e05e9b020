"""The rows of docs/reference/performance.md, a module for each kind of work."""
