"""torch-ac's training script. Its table, events and checkpoint need no reader of their own."""
