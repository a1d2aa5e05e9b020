"""Images with masks, cut into tiles."""
