"""The counters that environments keep."""
