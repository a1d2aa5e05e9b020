"""Expressions over image bands."""
