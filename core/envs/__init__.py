"""The factory environment; making and wrapping environments."""
