"""verl, which trains language models with RL."""
