"""Recorded episodes: their clips and signals, playback and comparison."""
