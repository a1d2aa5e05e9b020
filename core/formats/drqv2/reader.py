"""DrQ-v2's tables count `frame`s and, fewer by the action repeat, `step`s. Its events and videos go by the frame."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from ...runs import StepUnit
from ..fileio.text import first_lines, text_of
from ..internal import InternalUpdate
from ..reader import Change, Clear, File, Folder
from ..step_maps import StepMapBuffer, as_steps
from ..tables.names import plain
from ..tables.reader import DelimitedReader
from ..tensorboard.run_assignment import has_event_files
from ..video.reader import VideoReader

_TRAIN_FILE, _EVAL_FILE = "train.csv", "eval.csv"
_COLUMNS = frozenset({"frame", "step", "episode", "episodereward"})
_VIDEO_TAGS = {"train_video": "train", "eval_video": "eval"}
_VIDEO = re.compile(r"[0-9]{1,18}\.mp4")


class DrqTableReader(DelimitedReader):
    format = "drq-v2"
    generality = 15

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._episodes = StepMapBuffer()

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name in (_TRAIN_FILE, _EVAL_FILE) and bool(_frame_column(name, folder))

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return super().source_of(name, folder), _has_events(folder)

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        frames = _frame_column(files[0].path.name, files[0].folder) or "frame"
        self.options = {"step": frames, **self.options}
        for change in super().read(files):
            if change == Clear():
                self._episodes = StepMapBuffer()
            elif isinstance(change, InternalUpdate) and change.series and self.options["step"] == frames:
                change.step_unit = StepUnit.ENV_STEP
                if files[0].path.name == _TRAIN_FILE:
                    self._map_episodes(change)
                if _has_events(files[0].folder):
                    change.series = [replace(it, tag=_event_tag(it.tag, files[0].path.stem)) for it in change.series]
            yield change

    def _map_episodes(self, update: InternalUpdate) -> None:
        """A snapshot says after which episode it was saved."""
        for series in update.series:
            if plain(series.tag) in ("episode", "episodetrain"):
                self._episodes.extend(as_steps(series.values), series.steps.astype(float))
                update.step_maps[StepUnit.EPISODE] = self._episodes.map


class DrqVideoReader(VideoReader):
    generality = 9

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if folder.path.name not in _VIDEO_TAGS or not _VIDEO.fullmatch(name) or not (run := folder.parent):
            return False
        return any(_frame_column(table, run) for table in (_TRAIN_FILE, _EVAL_FILE) if table in run.files)

    def fill(self, update: InternalUpdate, files: Sequence[File]) -> None:
        super().fill(update, files)
        tag, frame = _VIDEO_TAGS[files[0].folder.path.name], int(files[0].path.stem)
        update.videos = [replace(video, tag=tag, step=frame, step_unit=StepUnit.ENV_STEP) for video in update.videos]


def _has_events(folder: Folder) -> bool:
    return "tb" in folder.subfolders or has_event_files(folder)


def _event_tag(tag: str, table: str) -> str:
    """The events hold the same curves. Under one name, each is shown once."""
    return f"{table}/{tag.removesuffix(f'/{table}')}"


def _frame_column(table: str, folder: Folder) -> str | None:
    """Its name, if the table is DrQ-v2's. A spreadsheet may have put lines above the header."""
    for line in first_lines(folder.path / table, 10, 4096):
        names: dict[str, str] = {plain(name): name.strip() for name in re.findall(r"[\w ]+", text_of(line))}
        if names.keys() >= _COLUMNS:
            return names["frame"]
    return None
