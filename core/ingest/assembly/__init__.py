"""Making whole runs from what each reader gave."""
