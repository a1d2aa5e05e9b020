"""The scalars of an event file by tag: in the compiled kernel where that was built, and else in plain Python."""

import zlib
from array import array
from collections import defaultdict
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import numpy as np

from ...runs import Floats

KERNEL_SOURCE = Path(__file__).with_name("_kernel.c")
_WITH_UV = "with uv, run `uv cache clean rollscope` first, and add --reinstall"


class Columns:
    """The plain path. `_kernel.c` has a class with the same methods."""

    def __init__(self) -> None:
        self._by_tag: dict[str, tuple[array[int], array[float], array[float]]]
        self._by_tag = defaultdict(lambda: (array("q"), array("d"), array("d")))

    def scan(self, chunk: bytes, position: int, wall_time: float) -> tuple[int, float]:
        """Adds any number of the valid scalar records from `position` on. Gives where they end, and the latest time."""
        return position, wall_time

    def add(self, tag: str, step: int, value: float, wall_time: float) -> None:
        steps, values, wall_times = self._by_tag[tag]
        steps.append(step)
        values.append(value)
        wall_times.append(wall_time)

    def counts(self) -> dict[str, int]:
        """In the order in which the tags came."""
        return {tag: len(steps) for tag, (steps, _, _) in self._by_tag.items()}

    def copy_into(self, block: Floats) -> None:
        """Tag after tag. The block's rows are for the steps, as int64, the values and the wall times."""
        for row, pieces in zip(block, zip(*self._by_tag.values(), strict=True), strict=False):
            np.concatenate(pieces, out=row.view(pieces[0].typecode))


def _compiled() -> tuple[Callable[[], Columns], str | None]:
    try:
        kernel = import_module("._kernel", __package__)
    except ImportError:
        return Columns, f"the kernel was not compiled; install a C compiler, and then Rollscope again ({_WITH_UV})"
    # In an editable install, the source can change under the build. setup.py makes the same digest.
    if KERNEL_SOURCE.exists() and zlib.crc32(KERNEL_SOURCE.read_bytes()) >> 1 != kernel.SOURCE_DIGEST:
        return Columns, "the kernel was compiled from other source; install Rollscope again"
    return kernel.Columns, None


new_columns, why_plain = _compiled()


def path_in_use() -> str:
    return f"Event files are read {f'slowly, since {why_plain}' if why_plain else 'by the compiled kernel'}."
