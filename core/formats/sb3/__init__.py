"""Stable-Baselines3's monitor files, evaluations and model zips."""
