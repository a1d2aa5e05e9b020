"""Playing Stable-Baselines3 models."""
