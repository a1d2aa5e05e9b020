"""One writer a folder."""

import logging
import os
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self
from uuid import uuid4

from filelock import FileLock, Timeout

from ..base.errors import InputError
from ..base.followed_folder import FolderLostError, FollowedFolder
from ..base.home import unpacked_folder
from ..formats.rollscope import writer_file
from ..formats.rollscope.documents import document_text
from ..formats.rollscope.layout import LOCK_FILE, WRITER_FILE
from ..formats.rollscope.writer_file import (
    WriterRecord,
    check_writer,
    is_locked,
    process_start,
    read_writer,
    this_machine,
)
from ..remote.address import refuse_mirror

LOCK_WAIT_S = 0.5
"""A reader that probes the lock holds it for an instant."""
WATCHED_TOUCHES = 6
"""A writer on another machine that misses this many is dead. Watching for them does not depend on its clock."""
CLOCKS_AGREE_WITHIN_S = 600.0

log = logging.getLogger(__name__)


class RunLock:
    """Taken when made, and free again when the process dies."""

    def __init__(self, folder: Path) -> None:
        if folder.resolve().is_relative_to(unpacked_folder()):  # what is written there would be lost with the cache
            raise InputError(f"{folder.name} lies in an archive: unpack that, and open the folder to go on training")
        refuse_mirror(folder.resolve(), "train on that machine, or into a folder on this one")
        self.folder = FollowedFolder(folder)
        self._token = uuid4().hex
        self._pid = os.getpid()
        self._released = threading.Event()
        taken = InputError(f"another trainer is writing {folder}: stop it first")
        with ExitStack() as held:
            with suppress(FileExistsError):  # a resume that is refused changes nothing
                (folder / LOCK_FILE).touch(exist_ok=False)
            if has_lock := is_locked(folder) is not None:
                try:
                    held.enter_context(FileLock(folder / LOCK_FILE, thread_local=False).acquire(timeout=LOCK_WAIT_S))
                except Timeout:
                    raise taken from None
            if _other_writer_lives(folder, has_lock) or not self._sign(has_lock):
                raise taken
            held.callback(self._unsign)
            toucher = threading.Thread(target=self._keep_touching, name="rollscope-lock", daemon=True)
            toucher.start()
            held.callback(toucher.join)
            self._held = held.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def release(self) -> None:
        if os.getpid() == self._pid:  # a forked child only has a copy of this object
            self._released.set()
            self._held.close()

    def check(self) -> None:
        """Raises if the folder is gone, or if another machine gave this writer up for dead."""
        folder = self.folder.find()
        if self._is_taken_over():
            raise FolderLostError(folder, "was taken over by another trainer")

    def _is_taken_over(self) -> bool:
        writer = read_writer(self.folder.for_writing)
        return writer is not None and writer.token != self._token

    def _sign(self, has_lock: bool) -> bool:
        path = self.folder.for_writing / WRITER_FILE
        if replaces := path.exists():
            path.unlink(missing_ok=True)
        try:
            with path.open("x", encoding="utf-8") as file:
                record = WriterRecord(
                    token=self._token,
                    machine=this_machine(),
                    pid=self._pid,
                    started=process_start(self._pid),
                    has_lock=has_lock,
                    inode=os.fstat(file.fileno()).st_ino,
                )
                file.write(document_text(record))
        except FileExistsError:
            return False
        except OSError:
            path.unlink(missing_ok=True)
            raise
        if replaces and not has_lock:
            time.sleep(LOCK_WAIT_S)  # of two that replace a dead writer at once, the later wins
        return not self._is_taken_over()

    def _unsign(self) -> None:
        with suppress(OSError, FolderLostError):
            if not self._is_taken_over():
                (self.folder.for_writing / WRITER_FILE).unlink()

    def _keep_touching(self) -> None:
        while not self._released.wait(writer_file.TOUCH_EVERY_S):
            with suppress(OSError, FolderLostError):
                os.utime(self.folder.for_writing / WRITER_FILE)


def _other_writer_lives(folder: Path, has_lock: bool) -> bool:
    """Even a lock that was won may count on this machine only."""
    locked = False if has_lock else None
    first = check_writer(folder, locked)
    if first.is_alive is not None or first.stamp is None or first.stamp.age_s > CLOCKS_AGREE_WITHIN_S:
        return bool(first.is_alive)
    wait_s = WATCHED_TOUCHES * writer_file.TOUCH_EVERY_S
    log.warning("%s: waiting up to %.0f s to see whether another machine still writes it", folder, wait_s)
    deadline = time.monotonic() + wait_s
    while time.monotonic() < deadline:
        time.sleep(writer_file.TOUCH_EVERY_S / 10)
        if (seen := check_writer(folder, locked)) != first:
            return seen.is_alive is not False
    return False
