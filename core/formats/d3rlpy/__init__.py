"""d3rlpy's file logger."""
