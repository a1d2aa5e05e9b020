"""Trackio: a database for each project, and media files beside it."""
