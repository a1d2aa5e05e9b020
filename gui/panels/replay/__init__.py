"""Plays the episode at the training cursor, with its signals on the same frame."""
