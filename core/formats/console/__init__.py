"""What runs printed: finding their logs, and reading and searching logs of any size."""
