"""Playing and questioning saved policies: ours in this process, and those of Stable-Baselines3 in another."""
