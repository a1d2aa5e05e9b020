"""The main window: it finds the panels, lays them out, and saves and restores their state."""
