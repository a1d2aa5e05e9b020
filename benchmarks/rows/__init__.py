"""The rows of docs/performance.md, a module for each kind of work."""
