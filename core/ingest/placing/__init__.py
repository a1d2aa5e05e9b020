"""Puts the videos and checkpoints of a run where they happened, by the evidence in its folder."""
