"""Saving what the window shows as a view, and opening one."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject

from ....core.base.errors import InputError, describe
from ....core.base.numbers import counted
from ....core.workspace.views import SUFFIX, SavedView, read_view, write_view
from ...shell.commands import Command, Menu
from ...shell.context import Shell
from ...shell.panel import Place
from ...shell.saved_state import SavedSections
from ...widgets.dialogs import ask_for_files, ask_where_to_save

PANELS = ("curves", "counters", "episodes", "side_by_side", "compare", "hparams", "replay", "media", "checkpoints")
"""Those that only show things. A panel that can start work takes nothing from a file of someone else's."""
SECTIONS = ("selection", "cursor", "formulas", "colours", "file_options")


class Views(QObject):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._shell, self._workspace = shell, shell.workspace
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
            lambda: ask_where_to_save(window, "Save the view", "view", {SUFFIX: "Rollscope view"}, self._save),
            Menu.FILE,
            ("Ctrl+Alt+S",),
            enabled=lambda: self._workspace.roots,
        )

    def _save(self, file: Path) -> None:
        workspace, panels = self._workspace, self._shell.panels
        file = file if file.suffix.lower() == f".{SUFFIX}" else file.with_name(f"{file.name}.{SUFFIX}")
        front = next((name for name in PANELS if self._is_central(name) and panels[name].is_on_show), None)
        sections: dict[str, Any] = {
            **workspace.shareable_state(),
            **{f"panel.{name}": panels[name].state() for name in PANELS if name in panels},
            "front": front,
        }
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
        if view.folders and not any(folder.exists() for folder in view.folders):
            lost = f"{view.file}: the view's folders are not where it expects them, such as {view.folders[0]}"
            return partial(self._shell.report, f"{lost}. Move a view together with its logs")
        return lambda: self._workspace.open_only(view.folders, partial(self._apply, view))

    def _apply(self, view: SavedView) -> None:
        shell, workspace = self._shell, self._workspace
        runs = list(map(workspace.as_read, workspace.runs.values()))
        if lost := view.find(runs).count(None):
            shell.notify(f"{view.file.name}: found all but {counted(lost, 'run')} of the view", "warning")
        taken = {*SECTIONS, *(f"panel.{name}" for name in PANELS), "front"}
        saved = SavedSections(view.file, {name: each for name, each in view.sections(runs).items() if name in taken})
        saved.restore_together(SECTIONS, workspace.restore)
        for name in filter(shell.panels.__contains__, PANELS):
            saved.restore(f"panel.{name}", shell.panels[name].restore)
            shell.panels[name].invalidate()
        saved.report(shell)
        if (front := saved.sections.get("front")) in PANELS and self._is_central(front) and not self._panel_was_named:
            shell.show_panel(front)
        self._panel_was_named = False

    def _is_central(self, name: str) -> bool:
        return name in self._shell.panels and self._shell.panels[name].place is Place.CENTRE

    def _note_panel(self, name: str) -> None:
        """One that is asked for before anything is open, as by --panel, stays in front of the view's own."""
        self._panel_was_named = self._is_central(name) and not self._workspace.roots
