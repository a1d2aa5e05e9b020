"""Curves that a script saved with numpy."""
