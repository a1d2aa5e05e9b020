"""The current run's checkpoints, and the tensors inside one."""
