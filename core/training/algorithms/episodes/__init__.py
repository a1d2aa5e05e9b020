"""Episodes as they are played, evaluated and kept."""
