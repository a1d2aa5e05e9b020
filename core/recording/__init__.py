"""What writes: loggers, the Monitor, and video and episode recorders."""
