"""TensorBoard event files: their records, their messages, and decoding them in bulk."""
