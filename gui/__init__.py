"""The window. It shows what `core` holds. Internal."""

from .shell.overrides import guard_overrides

guard_overrides()
