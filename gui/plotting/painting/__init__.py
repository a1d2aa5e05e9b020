"""Painting lines, bands, axes and marks."""
