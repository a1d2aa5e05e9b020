"""Orbax checkpoints, as Brax, MuJoCo Playground and other JAX code save them."""
