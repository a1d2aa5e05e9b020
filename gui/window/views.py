"""Saving what the window shows as a view, and opening one."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict
from PySide6.QtCore import QObject

from ...core.base.errors import InputError, describe
from ...core.base.numbers import counted
from ...core.base.saved_state import to_json_values
from ...core.remote.address import address_of
from ...core.remote.size_limit import read_record
from ...core.workspace.open_runs import SharedState
from ...core.workspace.views import SUFFIX, SavedView, read_view, write_view
from ..shell.commands import Command, Menu
from ..shell.context import Shell
from ..shell.needs import open_folder
from ..shell.panel import Panel, Place
from ..widgets.dialogs import ask_for_files, ask_where_to_save, confirm
from .saved_state import SavedSections, panel_sections


class ViewLayout(Struct):
    front: str | None = None
    """The name of the central panel that is in front."""


class Views(QObject):
    """Of `panels`, a view holds the state of those that are `saved_in_views`."""

    def __init__(self, shell: Shell, panels: Mapping[str, Panel]) -> None:
        super().__init__(shell)
        self._shell, self._workspace = shell, shell.workspace
        self._panels = {name: panel for name, panel in panels.items() if panel.saved_in_views}
        self._central = [name for name, panel in panels.items() if panel.place is Place.CENTRE]
        self._panel_was_named = False
        shell.path_openers.append(self._opener)
        shell.panel_wanted.connect(self._note_panel)

    def commands(self) -> Iterator[Command]:
        window = self._shell.window
        yield Command(
            "views.open",
            "Open view…",
            lambda: ask_for_files(window, "Open a view", self._shell.open_paths, f"Rollscope view (*.{SUFFIX})"),
            Menu.FILE,
        )
        yield Command(
            "views.save",
            "Save view…",
            lambda: ask_where_to_save(window, "Save the view", "view", {SUFFIX: "Rollscope view"}, self.save),
            Menu.FILE,
            ("Ctrl+Alt+S",),
            needs=[open_folder(self._workspace)],
        )

    def save(self, file: Path) -> None:
        """Writes `file` in a worker, and adds the suffix if it lacks it."""
        workspace, panels = self._workspace, self._panels
        file = file if file.suffix.lower() == f".{SUFFIX}" else file.with_name(f"{file.name}.{SUFFIX}")
        front = next((name for name, panel in panels.items() if name in self._central and panel.is_shown), None)
        sections = to_json_values(
            asdict(workspace.shareable_state()) | panel_sections(panels) | asdict(ViewLayout(front))
        )
        roots, runs = workspace.roots, list(map(workspace.as_read, workspace.runs.values()))
        self._shell.jobs.run(
            lambda _: write_view(file, roots, runs, sections), lambda _: self._shell.notify(f"Saved the view to {file}")
        )

    def _opener(self, path: Path) -> Callable[[], object] | None:
        if path.suffix.lower() != f".{SUFFIX}" or path.is_dir():
            return None
        try:
            view = read_view(path)
        except (InputError, OSError) as error:
            return partial(self._shell.report, describe(error))
        opening = partial(self._workspace.open_only, view.folders, partial(self._apply, view))
        # A view may come from anyone, so it connects unasked only to folders that were opened before.
        if new := [str(it) for it in filter(None, map(address_of, view.folders)) if not read_record(it)]:
            question = f"Connect to open {view.file.name}?", "It names these remote folders:\n" + "\n".join(new)
            return partial(confirm, self._shell.window, *question, {"Connect": opening})
        if view.folders and not any(folder.exists() or address_of(folder) for folder in view.folders):
            lost = f"{view.file}: the view's folders are not where it expects them, such as {view.folders[0]}"
            return partial(self._shell.report, f"{lost}. Move a view together with its logs")
        return opening

    def _apply(self, view: SavedView) -> None:
        shell, workspace = self._shell, self._workspace
        runs = list(map(workspace.as_read, workspace.runs.values()))
        if lost := view.find(runs).count(None):
            shell.notify(f"{view.file.name}: found all but {counted(lost, 'run')} of the view", "warning")
        saved = SavedSections(view.file, view.sections(runs))
        saved.restore_together(SharedState, workspace.restore_shared)
        saved.restore_panels(self._panels)
        saved.restore_together(ViewLayout, self._restore_layout)
        saved.report(shell)
        self._panel_was_named = False

    def _restore_layout(self, layout: ViewLayout) -> None:
        if layout.front in self._panels and layout.front in self._central and not self._panel_was_named:
            self._shell.show_panel(layout.front)

    def _note_panel(self, name: str) -> None:
        """One that is asked for before anything is open, as by --panel, stays in front of the view's own."""
        self._panel_was_named = name in self._central and not self._workspace.roots
