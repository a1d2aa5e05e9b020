"""The state that all panels share."""
