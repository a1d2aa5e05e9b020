"""The state of trainings and sweeps, for the window or a script."""
