"""Playing and questioning saved policies. Each kind of checkpoint has a `PolicyLoader`."""
