"""Forking a Stable-Baselines3 model: the library itself trains on, within Rollscope's run loop."""
