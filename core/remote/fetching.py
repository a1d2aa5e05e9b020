"""Fetching what a mirror left on the host, once it is wanted."""

import os
import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.errors import InputError, describe
from ..base.files import written_whole
from ..base.numbers import counted, size_text
from ..base.progress import Progress
from .address import Address, address_of
from .kinds import FileKind, kind_of
from .opening import local_path
from .placeholders import keeping_time, size_on_host
from .transport import Span, UnreachableError

if TYPE_CHECKING:
    from ..runs import Checkpoint, Video

ATTEMPTS = 3

_locks: dict[Path, threading.Lock] = {}

Display = Callable[[str], AbstractContextManager[Progress]]
displays: list[Display] = [lambda _: nullcontext(Progress())]
"""The last shows each fetch under its label, with Cancel, whichever code came to need the file."""


def fetch(item: "Video | Checkpoint | str | os.PathLike[str]") -> Path:
    """Fetches a video, a checkpoint or another large file of a remote run, for your own code to open.

    Until then its `file` is only a placeholder. Rollscope's own functions fetch what they need.

    :param item: One of a run's `videos` or `checkpoints`, the path of a file or folder, or an address such as
        `"host:runs/ppo/model.zip"`. Of a folder, everything but replay buffers is fetched.
    :return: The local path. For what is not remote, that is all it does.
    :raises InputError: If the host cannot be reached, or the mirrors' size limit leaves no room.
    """
    path = local_path(item if isinstance(item, str | os.PathLike) else item.file)
    fetch_files([path])
    return path


def unfetched(paths: Iterable[Path | None]) -> dict[Path, int]:
    """The size of each file that is still on its host. A replay buffer counts only if it is named itself."""
    sizes = {}
    for path in paths:
        if path and address_of(path):
            for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                is_wanted = file == path or kind_of(file.as_posix()) is not FileKind.BUFFER
                if is_wanted and (size := size_on_host(file)):
                    sizes[file.resolve()] = size
    return sizes


def fetch_files(paths: Iterable[Path | None], progress: Progress | None = None) -> None:
    """Replaces the placeholders among these files and folders. It does nothing, quickly, for local ones."""
    if not (sizes := unfetched(paths)):
        return
    from .size_limit import make_room, over_limit

    done, total = 0, sum(sizes.values())
    if make_room(total, keep=sizes) < total:
        raise InputError(f"{address_of(next(iter(sizes)))}: {over_limit(total)}")
    name = next(iter(sizes)).name if len(sizes) == 1 else counted(len(sizes), "file")
    with displays[-1](f"Fetching {name} ({size_text(total)})") as shown:

        def report(fetched: float, _: float) -> None:
            if progress:
                progress.check()
            if shown.cancelled:
                raise InputError(f"fetching {name} was cancelled")
            shown.report(done + fetched, total)

        for file, size in sizes.items():
            try:
                with _locks.setdefault(file, threading.Lock()):  # two panels may want it at once
                    if (address := address_of(file)) and size_on_host(file):
                        _fetch(address, Progress(report))
            except UnreachableError as error:
                raise UnreachableError(f"{file.name} has not been fetched, and {error}") from error
            except OSError as error:
                raise InputError(f"{address_of(file)}: {describe(error)}") from error
            done += size


def _fetch(address: Address, progress: Progress) -> None:
    from .connections import HostConnection, connection_to

    connection, path = connection_to(address), address.path
    # In the window, only Reconnect brings up a question.
    connection.connect(progress, may_ask=HostConnection.asker is None)
    with keeping_time(address.local.parent), written_whole(address.local) as draft:
        for _ in range(ATTEMPTS):
            if not (entry := connection.call(lambda transport: transport.look([path])).get(path)):
                raise InputError(f"{address} is no longer there")
            with draft.open("wb") as file:
                for _, data in connection.read([Span(path, 0, entry.size, is_last=True)], progress):
                    if isinstance(data, OSError):
                        raise data
                    file.write(data)
                    progress.report(file.tell(), entry.size)
            if entry == connection.call(lambda transport: transport.look([path])).get(path):
                os.utime(draft, ns=(entry.modified_ns, entry.modified_ns))
                return
        raise InputError(f"{address} kept changing while it was being fetched: try again when it has been written")
