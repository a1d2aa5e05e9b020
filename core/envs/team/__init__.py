"""Several agents: a PettingZoo parallel environment as one Gymnasium environment."""
