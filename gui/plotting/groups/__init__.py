"""Showing runs as groups."""
