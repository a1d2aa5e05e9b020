"""How well an expression separates the target."""
