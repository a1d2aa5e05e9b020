"""marl-factory-grid's monitor file."""
