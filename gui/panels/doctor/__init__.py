"""What the doctor found wrong with the current run."""
