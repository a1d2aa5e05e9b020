"""Large logs in each tool's format, written in seconds, with what a reader must find in them."""
