"""Pickles read as data. Nothing that one names is imported or called."""
