"""The window. It shows what `core` holds. Internal."""
