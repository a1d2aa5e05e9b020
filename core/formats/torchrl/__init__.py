"""TorchRL's CSV logger."""
