"""What moved first."""
