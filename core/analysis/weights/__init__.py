"""Tensors, and how they change between checkpoints."""
