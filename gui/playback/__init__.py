"""What the panels that play episodes share."""
