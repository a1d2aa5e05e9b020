"""What went wrong on a curve, and what changed first."""
