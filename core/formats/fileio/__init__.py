"""Reading files that may be huge, damaged or still growing."""
