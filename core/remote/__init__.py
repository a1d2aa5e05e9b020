"""Folders on other machines. Each is mirrored into the cache, and the readers read the mirror."""
