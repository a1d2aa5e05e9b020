"""The parts of a Ray Tune experiment: its trials' results and configs, and its state."""
