"""The window. It shows what `core` holds. Internal."""

from .shell.import_hook import remove_import_hook
from .shell.overrides import guard_overrides

remove_import_hook()
guard_overrides()
