"""The settings of the algorithms, and their presets."""
