"""PPO for several agents."""
