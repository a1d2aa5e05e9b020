"""Rollscope's own files that are no part of a `Run`."""

from ..internal import Ignorer
from ..reader import Folder
from .layout import REPORTS_FILE, SWEEP_FILE


class PanelFilesReader(Ignorer):
    """The sweeps and the index search read them. They are thus not unread, and a sweep's trials are yet to come."""

    format = "rollscope"

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name in (SWEEP_FILE, REPORTS_FILE) and not folder.opened_file
