"""What plots share: smoothing and zoom, pinned plots, incidents and the selected step range."""
