"""What the return is made of, and how episodes ended."""
