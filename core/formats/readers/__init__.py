"""One module a log format. Every reader defined here is found and used."""
