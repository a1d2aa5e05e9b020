"""Zip and tar archives of log folders. They are unpacked into the cache, and read there as any folder is."""
