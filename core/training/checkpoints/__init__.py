"""Saving and keeping checkpoints."""
