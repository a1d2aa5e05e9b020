"""Video files: TorchRL's, Stable-Baselines3's, gymnasium's, MLflow's artifacts, or anyone's."""

from collections.abc import Hashable, Sequence

from ...runs import FileOption
from ..file_names import is_under_videos
from ..internal import InternalUpdate
from ..loose_files import SIGNALS_SUFFIX, LooseReader, add_saved_file, add_video
from ..reader import File, Folder
from .arrays import LAYOUT_HINT

SUFFIXES = (".mp4", ".webm", ".gif", ".mkv", ".mov", ".m4v", ".avi", ".memmap")
_LAYOUT_OPTION = "layout"


class VideoReader(LooseReader):
    format = "videos"

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return _clip_of(name, folder) is not None

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path / (_clip_of(name, folder) or name)

    def fill(self, update: InternalUpdate, files: Sequence[File]) -> None:
        match files[0].path.suffix.lower():
            case ".pt":
                add_saved_file(update, files)
            case ".memmap":
                layout = self.options.get(_LAYOUT_OPTION, "").strip()
                update.options.append(FileOption(files[0].path, _LAYOUT_OPTION, "Shape", layout, hint=LAYOUT_HINT))
                add_video(update, files, layout or None)
            case _:
                add_video(update, files)


def _clip_of(name: str, folder: Folder) -> str | None:
    """The name of the clip that this file is, or goes with."""
    if name.lower().endswith(SUFFIXES) or (name.endswith(".pt") and is_under_videos(folder)):
        return name
    if name.endswith(".memmap.json"):
        clips = [name.removesuffix(".json")]
    elif name.endswith(SIGNALS_SUFFIX):
        clips = [name.removesuffix(SIGNALS_SUFFIX) + suffix for suffix in SUFFIXES]
    else:
        return None
    return next((clip for clip in clips if clip in folder.files), None)
