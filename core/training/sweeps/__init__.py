"""Many runs from one description: a grid or a random search, times seeds."""
