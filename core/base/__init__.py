"""What every other layer leans on: errors, folders, whole-file writes, progress and the paint gate."""
