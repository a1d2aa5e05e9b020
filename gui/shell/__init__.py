"""What every panel builds on: its base class, the command table, background jobs, the theme and the focus."""
