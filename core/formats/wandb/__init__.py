"""The parts of a W&B transaction log: its framing, its messages, its history and what it says of its run."""
