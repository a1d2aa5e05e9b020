"""The files that the download buttons of TensorBoard and W&B give."""
