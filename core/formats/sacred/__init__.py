"""Sacred's file observer, and PyMARL on top of it."""
