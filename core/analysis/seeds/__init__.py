"""Groups of runs, and statistics over their seeds."""
