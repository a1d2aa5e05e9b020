"""Trainables, the run loop and executors."""
