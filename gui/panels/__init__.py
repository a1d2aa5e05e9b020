"""One package a panel. None imports another."""
