"""What to run: a new run, a resume or a fork, and the outside code that it needs."""
