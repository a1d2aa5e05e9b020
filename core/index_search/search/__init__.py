"""The tree search and its policy."""
