"""One reader a log format, frame sources, and inert checkpoint reading."""
