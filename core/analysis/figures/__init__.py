"""Charts and tables for papers."""
