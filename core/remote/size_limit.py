"""Which mirrors there are, and keeping them all within one size by dropping what was used longest ago."""

import hashlib
import os
import shutil
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from uuid import uuid4

import msgspec

from ..base.errors import InputError
from ..base.files import written_whole
from ..base.numbers import size_text
from .address import Address, address_of, mirrors_folder, store_folder
from .kinds import stays_on_host
from .placeholders import forget_blocks, keeping_time, write_placeholder

LIMIT_VARIABLE = "ROLLSCOPE_MIRROR_GB"
DEFAULT_LIMIT_GB = 20.0

_lock = threading.Lock()
_used_bytes: dict[Path, int] = {}
"""By store. It errs on the high side, and is measured again when it nears the limit."""


class MirrorRecord(msgspec.Struct):
    root: str
    """Its path under the mirrors' folder."""
    synced_at: float | None = None
    """Unix seconds, when it was last the same as the host's folder."""
    host_time: float | None = None
    """The same moment on the host's clock."""


def read_record(address: Address) -> MirrorRecord | None:
    return _read(_record_file(address.local))


def write_record(address: Address, synced_at: float | None, host_time: float | None) -> None:
    root = os.fsencode(address.local.relative_to(mirrors_folder())).decode("latin-1")
    store_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    with written_whole(_record_file(address.local)) as draft:
        draft.write_bytes(msgspec.json.encode(MirrorRecord(root, synced_at, host_time)))


@contextmanager
def in_use(address: Address) -> Iterator[None]:
    """Meanwhile no process drops this mirror."""
    from filelock import FileLock

    store_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    file = _record_file(address.local).with_suffix(f".{uuid4().hex[:8]}.lock")
    file.parent.mkdir(exist_ok=True)
    try:
        with FileLock(file, thread_local=False):
            yield
    finally:
        file.unlink(missing_ok=True)


def limit_bytes() -> int:
    try:
        return int(float(os.environ.get(LIMIT_VARIABLE) or DEFAULT_LIMIT_GB) * 1e9)
    except (ValueError, OverflowError):
        raise InputError(f"{LIMIT_VARIABLE} must be a number of gigabytes") from None


def over_limit(size: int) -> str:
    limit = f"the mirrors' limit of {size_text(limit_bytes())}"
    return f"{size_text(size)} would not fit within {limit}: raise {LIMIT_VARIABLE}, or open a smaller folder"


def make_room(needed: int, keep: Collection[Path] = ()) -> int:
    """Gives how many of these bytes may be written, and counts them. Paths in `keep` stay, with all under them."""
    store, limit = store_folder(), limit_bytes()
    with _lock:
        if needed and (store not in _used_bytes or _used_bytes[store] + needed > limit):
            sizes = dict(_files_under(store))
            used = sum(stat.st_size for stat in sizes.values())
            if used + needed > limit:
                for _, drop in sorted(_droppable(sizes, keep), key=lambda pair: pair[0]):
                    with suppress(OSError):
                        used -= drop()
                    if used + needed <= limit:
                        break
            _used_bytes[store] = used
        granted = max(min(needed, limit - _used_bytes.get(store, 0)), 0)
        if granted:
            _used_bytes[store] += granted
        return granted


def _droppable(sizes: dict[Path, os.stat_result], keep: Collection[Path]) -> Iterator[tuple[float, Callable[[], int]]]:
    """When each thing was last used, and what drops it and gives the bytes that are freed."""
    records = {file: record for file in store_folder().glob("records/*.json") if (record := _read(file))}
    roots = {file: mirrors_folder() / os.fsdecode(record.root.encode("latin-1")) for file, record in records.items()}
    open_roots = [root for file, root in roots.items() if _is_in_use(file)]
    for file, root in roots.items():
        if address_of(root) and not any(_overlap(root, other) for other in [*open_roots, *keep]):
            overlapping = [each for each, other in roots.items() if _overlap(root, other)]
            yield records[file].synced_at or 0, partial(_drop_mirror, root, {it: roots[it] for it in overlapping})
    for file, stat in sizes.items():
        is_kept = file in open_roots or any(map(file.is_relative_to, keep))
        if stat.st_size > 1024 and not is_kept and (it := address_of(file)) and stays_on_host(it.path, stat.st_size):
            yield stat.st_ctime, partial(_drop_fetched, file)


def _drop_mirror(root: Path, overlapping: dict[Path, Path]) -> int:
    """The mirrors that hold it, or that it holds, are no longer whole."""
    for record, other in overlapping.items():
        if other.is_relative_to(root):
            record.unlink(missing_ok=True)
        elif address := address_of(other):
            write_record(address, None, None)
    files = dict(_files_under(root)) if root.is_dir() else {root: root.stat()}
    for file in files:
        forget_blocks(file)
    shutil.rmtree(root) if root.is_dir() else root.unlink()
    return sum(stat.st_size for stat in files.values())


def _drop_fetched(file: Path) -> int:
    stat = file.stat()
    with keeping_time(file.parent):
        write_placeholder(file, stat.st_size, stat.st_mtime_ns)
    return stat.st_size


def _is_in_use(record: Path) -> bool:
    from filelock import FileLock, Timeout

    for file in record.parent.glob(f"{record.stem}.*.lock"):
        try:
            with FileLock(file, timeout=0):
                pass
        except Timeout:
            return True
        file.unlink(missing_ok=True)
    return False


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def _files_under(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for above, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                yield (file := Path(above, name)), file.lstat()


def _record_file(root: Path) -> Path:
    return store_folder() / "records" / f"{hashlib.sha256(os.fsencode(root)).hexdigest()[:16]}.json"


def _read(file: Path) -> MirrorRecord | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(file.read_bytes(), type=MirrorRecord)
    return None
