"""What the dialogs that start a training share."""
