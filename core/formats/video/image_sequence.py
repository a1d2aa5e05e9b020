"""Numbered pictures in a folder, as the frames of a clip."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...base.errors import UnreadableError
from ...runs import Image
from .images import read_image
from .source import DEFAULT_FPS, Frame, FrameSource

_NUMBERED = re.compile(r"(.*?)(?<![0-9])([0-9]{1,18})(\.(?:png|jpe?g|bmp|webp))", re.IGNORECASE)

Pattern = tuple[str, str]
"""What stands before and after the number in the names of a clip's pictures."""


def pattern_of(name: str) -> Pattern | None:
    return (found[1], found[3]) if (found := _NUMBERED.fullmatch(name)) else None


def sequences_among(names: Iterable[str]) -> dict[Pattern, list[str]]:
    """The names of each pattern, in the order of their numbers, which need not be padded."""
    numbered = defaultdict(list)
    for found in filter(None, map(_NUMBERED.fullmatch, names)):
        numbered[found[1], found[3]].append((int(found[2]), found[0]))
    return {pattern: [name for _, name in sorted(pairs)] for pattern, pairs in numbered.items()}


def open_sequence(path: Path) -> "ImageSequence":
    """From the folder of a single sequence, or from any picture of one."""
    folder = path if path.is_dir() else path.parent
    sequences = sequences_among(file.name for file in folder.iterdir() if not file.name.startswith("."))
    wanted = [names for names in sequences.values() if path == folder or path.name in names]
    if not wanted:
        raise UnreadableError("it holds no numbered pictures" if path == folder else "it is no longer there")
    if len(wanted) > 1:
        raise UnreadableError(f"it holds several sequences of pictures: give one's first, such as {min(wanted)[0]}")
    return ImageSequence(path, [folder / name for name in wanted[0]])


class ImageSequence(FrameSource):
    def __init__(self, path: Path, pictures: Sequence[Path]) -> None:
        self.path, self._pictures = path, pictures
        self.height, self.width = _read(pictures[0]).shape[:2]

    def __len__(self) -> int:
        return len(self._pictures)

    @property
    def fps(self) -> float:
        return DEFAULT_FPS

    def check_ends(self) -> None:
        """Refuses photographs and figures, which differ in size. A damaged picture costs only its own frame."""
        try:
            last = _read(self._pictures[-1])
        except UnreadableError:
            return
        self._checked(last, -1)

    def _frame(self, index: int) -> Frame:
        return self._checked(_read(self._pictures[index]), index)

    def _checked(self, frame: Frame, index: int) -> Frame:
        height, width = frame.shape[:2]
        if (height, width) != (self.height, self.width):
            first, this = self._pictures[0].name, self._pictures[index].name
            sizes = f"{this} is {width} x {height} and {first} is {self.width} x {self.height}"
            raise UnreadableError(f"{sizes}, but the frames of a video have one size")
        return frame


def _read(picture: Path) -> Frame:
    return read_image(Image(picture, "", None))
