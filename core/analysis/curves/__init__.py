"""One curve: its axis, smoothing, downsampling and export."""
