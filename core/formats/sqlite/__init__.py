"""Following an SQLite database that is being written, without touching it."""
