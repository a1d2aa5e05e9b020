"""The commands that belong to no panel."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

from PySide6.QtGui import QKeySequence

from ... import __version__
from ..shell.commands import Command, Menu, Need
from ..shell.context import Shell
from ..shell.needs import open_folder
from ..shell.panel import Panel
from ..shell.theme import ThemeChoice
from ..widgets.dialogs import ask_for_files, ask_for_folder, show_dialog, show_message_box
from .alerts import AlertsDialog, Notifier
from .docks import Docks
from .focus_commands import focus_commands
from .palette import Palette
from .remote import RemoteFolders
from .status import StatusBar

_Standard = QKeySequence.StandardKey


def file_commands(shell: Shell, status: StatusBar, remote: RemoteFolders) -> Iterator[Command]:
    """The File menu. `status` knows which task can be cancelled."""
    window, workspace = shell.window, shell.workspace
    yield Command(
        "file.open_folder",
        "Open folder…",
        lambda: ask_for_folder(window, "Open a log folder", lambda folder: shell.open_paths([folder])),
        Menu.FILE,
        (_Standard.Open,),
        "folder",
    )
    yield Command(
        "file.open_files",
        "Open files…",
        lambda: ask_for_files(window, "Open log files", shell.open_paths),
        Menu.FILE,
        ("Ctrl+Shift+O",),
    )
    yield from remote.commands()
    yield Command(
        "folders.look",
        "Look for changes now",
        workspace.rescan,
        Menu.FILE,
        ("F5",),
        "refresh",
        needs=[open_folder(workspace)],
    )
    yield Command(
        "folders.cancel",
        "Cancel the running task",
        status.cancel,
        Menu.FILE,
        ("Ctrl+.",),
        needs=[Need(lambda: status.can_cancel, "It needs a task whose progress shows in the status bar")],
    )
    yield Command(
        "folders.close_all",
        "Close all folders",
        lambda: workspace.close(workspace.roots),
        Menu.FILE,
        needs=[open_folder(workspace)],
    )
    yield Command("quit.quit", "Quit", window.close, Menu.FILE, ("Ctrl+Q",))


def sharing_commands(shell: Shell, notifier: Notifier) -> Iterator[Command]:
    """For those who are not looking at the window: a colleague, or the user."""

    def export_report() -> None:
        from .report import ReportDialog  # slow to import

        show_dialog(ReportDialog(shell))

    shown = Need(lambda: shell.workspace.shown, "It needs a run that is shown. Open a folder, or tick a run")
    yield Command("report.export", "Export report…", export_report, Menu.FILE, needs=[shown], section="figure")
    yield Command("alerts.choose", "Alerts…", lambda: show_dialog(AlertsDialog(shell, notifier)), Menu.RUNS)


def view_commands(
    shell: Shell, docks: Docks, palette: Palette, panels: Mapping[str, Panel], focus_panel: Callable[[str], object]
) -> Iterator[Command]:
    """The View menu, with an entry for each of `panels` that calls `focus_panel` with its name."""
    focus_next = partial(_focus_next_panel, panels.values())
    yield Command("palette.open", "Command palette…", palette.open, Menu.VIEW, ("Ctrl+K", "Ctrl+Shift+P"))
    for number, panel in enumerate(sorted(panels.values(), key=lambda panel: panel.key), 1):
        keys = (panel.key or (f"Ctrl+{number}" if number < 10 else f"Alt+{number - 9}"),)
        if panel.in_view_menu:
            yield Command(f"panel.{panel.name}", panel.title, partial(focus_panel, panel.name), Menu.VIEW, keys)
    command = partial(Command, menu=Menu.VIEW, section="panel")
    yield command("layout.next_panel", "Next panel", partial(focus_next, 1), keys=("F6",))
    yield command("layout.previous_panel", "Previous panel", partial(focus_next, -1), keys=("Shift+F6",))
    yield command("layout.reset", "Reset the layout", lambda: docks.reset())
    yield from focus_commands(shell, docks)
    themes: dict[ThemeChoice, str] = {"light": "Light theme", "dark": "Dark theme", "system": "Theme of the system"}
    for choice, title in themes.items():
        yield Command(
            f"theme.{choice}",
            title,
            partial(shell.theme.choose, choice),
            Menu.VIEW,
            checked=partial(lambda choice: shell.theme.choice == choice, choice),
        )


def help_commands(shell: Shell, palette: Palette) -> Iterator[Command]:
    """The Help menu. `palette` lists the keys."""
    yield Command("help.keys", "Commands and their keys…", palette.open, Menu.HELP, ("F1",))
    yield Command(
        "help.about",
        "About Rollscope",
        lambda: show_message_box(
            shell.window,
            f"Rollscope {__version__}",
            "From a dip in the curve, to the frame that explains it, to a forked run that fixes it.",
        ),
        Menu.HELP,
    )


def _focus_next_panel(panels: Iterable[Panel], direction: int) -> None:
    shown = [panel for panel in panels if panel.is_shown][::direction]
    after = next((number for number, panel in enumerate(shown, 1) if panel.holds_focus), 0)
    if shown:
        shown[after % len(shown)].take_focus()
