"""Icons, themes and presets."""

from pathlib import Path

RESOURCES = Path(__file__).parent
