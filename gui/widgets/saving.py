"""Asking for a file's name, and writing it in the background."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from ...core.base.progress import Progress
from ...core.base.safe_names import safe_file_name
from ..shell.context import Shell
from .dialogs import ask_where_to_save


def save_as(
    shell: Shell, title: str, name: str, kinds: Mapping[str, str], write: Callable[[Path, Progress], object]
) -> None:
    """`name` may be any text. `kinds` are as in `ask_where_to_save`, and a worker calls `write`."""

    def start(path: Path) -> None:
        shell.jobs.run(
            partial(write, path), lambda _: shell.notify(f"Saved {path}", "good"), label=f"Saving {path.name}"
        )

    ask_where_to_save(shell.window, title, safe_file_name(name), kinds, start)
