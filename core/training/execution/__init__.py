"""Where a job runs: in the foreground, a thread, a process or on Ray."""
