"""One small language, for filtering runs and for deriving curves. Its text is parsed, and never run as code."""
