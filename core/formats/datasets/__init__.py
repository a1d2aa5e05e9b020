"""Datasets and replay buffers, whose episodes stay on disk until one is wanted."""
