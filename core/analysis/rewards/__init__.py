"""What a run's return is made of, and how its episodes ended."""
