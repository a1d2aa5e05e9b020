"""The needs that commands of several panels have."""

from ...core.workspace.workspace import Workspace
from .commands import Need


def open_folder(workspace: Workspace) -> Need:
    return Need(lambda: workspace.roots, "Open a log folder first")


def open_runs(workspace: Workspace) -> Need:
    return Need(lambda: workspace.runs, "Open a folder that has runs first")


def current_run(workspace: Workspace) -> Need:
    return Need(lambda: workspace.current, "Choose a run in the Runs panel first")
