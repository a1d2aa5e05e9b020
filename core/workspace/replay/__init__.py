"""Which episodes are played, and which of their frames are marked."""
