"""Folders of numbered pictures, which are videos."""

import re
from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import islice

from ...runs import Video
from ..file_names import home_of, video_name
from ..internal import InternalUpdate
from ..loose_files import LooseReader
from ..reader import Belonging, File, Folder, RunKey
from .image_sequence import ImageSequence, Pattern, pattern_of, sequences_among

FEWEST_ALONE = 3
FEWEST_AMONG_OTHERS = 8
"""A few numbered pictures among other files are more often figures."""

_FRAME_WORD = re.compile(r"[-_. ]*((?<![a-z])(frame|image|img|step|t))?[-_. ]*$", re.IGNORECASE)
_FRAME_NAME = re.compile(r"frame|render", re.IGNORECASE)
_PLOTTED = re.compile(r"(?<![a-z])(plot|fig|figure|chart|graph|curve|histogram|loss)(e?s)?(?![a-z])", re.IGNORECASE)
_FILMED = re.compile(
    r"video|movie|clip|frame|render|record|episode|rollout|replay|eval|traj|step|(?<![a-z])ep(?![a-z])", re.IGNORECASE
)


class ImageSequenceReader(LooseReader):
    format = "videos"
    generality = 35
    cacheable = False

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if folder.opened_file or (pattern := pattern_of(name)) is None or pattern not in _clips(folder.files):
            return False
        return not _are_figures(pattern[0], folder.path.name)

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path, pattern_of(name)

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        folder = file.folder
        home = home_of((folder.parent or folder) if _is_one_clip(folder) else folder)
        return RunKey(home, None, Belonging.LOOSE if _is_filmed(file) else Belonging.BESIDE)

    def fill(self, update: InternalUpdate, files: Sequence[File]) -> None:
        folder, by_name = files[0].folder, {file.path.name: file for file in files}
        (((prefix, suffix), names),) = sequences_among(by_name).items()
        pictures = [by_name[name] for name in names]
        path = folder.path if _is_one_clip(folder) else pictures[0].path
        frames = ImageSequence(path, [picture.path for picture in pictures])
        frames.check_ends()
        stem = "" if _is_one_clip(folder) else _FRAME_WORD.sub("", prefix)
        named_in = folder if stem else folder.parent or folder
        name = video_name(named_in.path / f"{stem or folder.path.name}{suffix}", named_in)
        size = len(frames), frames.height, frames.width
        update.videos.append(Video(path, *name, *size, frames.fps, modified_ns=pictures[0].stamp.modified_ns))


@lru_cache(maxsize=16)
def _clips(names: frozenset[str]) -> dict[Pattern, int]:
    """How many frames each has."""
    counts = {pattern: len(pictures) for pattern, pictures in sequences_among(names).items()}
    fewest = FEWEST_ALONE if sum(counts.values()) == len(names) else FEWEST_AMONG_OTHERS
    return {pattern: count for pattern, count in counts.items() if count >= fewest}


def _is_filmed(picture: File) -> bool:
    """Whether it is a video even with no run near. An image dataset's class folders hold numbered pictures too."""
    names = [picture.path.name, *(above.path.name for above in islice(picture.folder.ancestry(), 3))]
    return picture.folder.parent is None or any(map(_FILMED.search, names))


def _are_figures(prefix: str, folder_name: str) -> bool:
    """As `plots/reward_1000.png` is. The pictures' own name counts before their folder's."""
    return bool(_PLOTTED.search(prefix) or (_PLOTTED.search(folder_name) and not _FRAME_NAME.search(prefix)))


def _is_one_clip(folder: Folder) -> bool:
    return list(_clips(folder.files).values()) == [len(folder.files)]
