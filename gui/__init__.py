"""The window. It shows what `core` holds. Internal."""

from .shell.import_hook import spare_imports
from .shell.overrides import guard_overrides

spare_imports()
guard_overrides()
