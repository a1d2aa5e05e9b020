"""Groups side by side: the summary table, and scores across environments."""
