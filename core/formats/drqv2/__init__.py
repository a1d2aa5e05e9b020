"""DrQ-v2, and the many projects that began as copies of it."""
