"""Finding, following and caching the runs under opened folders."""
