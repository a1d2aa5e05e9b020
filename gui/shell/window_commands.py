"""The commands that belong to no panel."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QKeySequence

from ... import __version__
from ..widgets.dialogs import ask_for_files, ask_for_folder, tell
from .commands import Command, Menu
from .focus_commands import focus_commands

if TYPE_CHECKING:
    from .window import Window

_Standard = QKeySequence.StandardKey


def window_commands(window: "Window") -> Iterator[Command]:
    shell, workspace = window.shell, window.shell.workspace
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
    yield Command(
        "folders.look",
        "Look for changes now",
        workspace.look_everywhere,
        Menu.FILE,
        ("F5",),
        "refresh",
        enabled=lambda: workspace.roots,
    )
    yield Command(
        "folders.cancel",
        "Cancel the running task",
        window.status.cancel,
        Menu.FILE,
        ("Ctrl+.",),
        enabled=lambda: window.status.can_cancel,
    )
    yield Command(
        "folders.close_all",
        "Close all folders",
        lambda: workspace.close(workspace.roots),
        Menu.FILE,
        enabled=lambda: workspace.roots,
    )
    yield Command("quit.quit", "Quit", window.close, Menu.FILE, ("Ctrl+Q",))

    yield Command(
        "palette.open", "Command palette…", window.command_palette.open, Menu.VIEW, ("Ctrl+K", "Ctrl+Shift+P")
    )
    for number, panel in enumerate(shell.panels.values(), 1):
        keys = (f"Ctrl+{number}" if number < 10 else f"Alt+{number - 9}",)
        yield Command(f"panel.{panel.name}", panel.title, partial(window.focus_panel, panel.name), Menu.VIEW, keys)
    yield Command("layout.next_panel", "Next panel", partial(window.focus_next_panel, 1), Menu.VIEW, ("F6",))
    yield Command(
        "layout.previous_panel", "Previous panel", partial(window.focus_next_panel, -1), Menu.VIEW, ("Shift+F6",)
    )
    yield Command("layout.reset", "Reset the layout", lambda: window.docks.reset(), Menu.VIEW)
    yield from focus_commands(shell, window.docks)
    for choice, title in ("light", "Light theme"), ("dark", "Dark theme"), ("system", "Theme of the system"):
        yield Command(
            f"theme.{choice}",
            title,
            partial(shell.theme.choose, choice),
            Menu.VIEW,
            checked=partial(lambda choice: shell.theme.choice == choice, choice),
        )

    yield Command("help.keys", "Commands and their keys…", window.command_palette.open, Menu.HELP, ("F1",))
    yield Command(
        "help.about",
        "About Rollscope",
        lambda: tell(
            window,
            f"Rollscope {__version__}",
            "From a dip in the curve, to the frame that explains it, to a forked run that fixes it.",
        ),
        Menu.HELP,
    )
