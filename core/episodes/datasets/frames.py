"""A dataset's episode as a clip: its one camera, all its cameras in a grid, or a drawing of its signals."""

import threading
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ...base.errors import UnreadableError, cause_of
from ...formats.datasets.opening import errors_naming_episode, open_store
from ...formats.datasets.store import Array
from ...formats.video.pixels import as_frame
from ...formats.video.source import DEFAULT_FPS, Frame, FrameSource
from ...runs.signals import STORED_AT
from ..montage import camera_grid, plotted
from ..signal_plots import default_plots, named_signals

_MOST_CAMERAS, _MOST_DRAWN_PLOTS = 16, 6


class DatasetFrames(FrameSource):
    def __init__(self, format: str, path: Path, number: int) -> None:
        self.path, self._number, self._lock = path, number, threading.Lock()
        self._store = open_store(format, path, may_fetch=True)
        try:
            with errors_naming_episode(path, number):
                stored = self._store.read(number)
            self._cameras = dict(stored.cameras)
            self.warnings = list(filter(None, map(self._drop_if_unreadable, stored.cameras)))
            details = {**stored.signals.details, STORED_AT: (format, str(path), number), "warnings": self.warnings}
            self.signals = replace(stored.signals, details=details)
            self.height, self.width = self._frame(0).shape[:2]
        except BaseException:
            self._store.close()
            raise

    @property
    def cameras(self) -> list[str]:
        return list(self._cameras)

    def __len__(self) -> int:
        return self.signals.steps + 1

    @property
    def fps(self) -> float:
        return self._store.fps or DEFAULT_FPS

    def picture(self, camera: str, index: int) -> Array:
        """As it is stored."""
        with self._lock, errors_naming_episode(self.path, self._number):
            if camera not in self._cameras:
                raise UnreadableError("it was closed")
            return self._cameras[camera][index]

    def close(self) -> None:
        with self._lock:
            self._cameras = {}
            self._store.close()

    def _drop_if_unreadable(self, camera: str) -> str:
        """A camera that was not downloaded, or is damaged, costs only itself. Says why."""
        try:
            self.picture(camera, 0)
        except UnreadableError as error:
            del self._cameras[camera]
            return f"{camera or 'The picture'} is not shown: {cause_of(error.__cause__ or error, self.path)}."
        return ""

    def _frame(self, index: int) -> Frame:
        if not (cameras := self.cameras[:_MOST_CAMERAS]):
            drawing, places = self._drawing
            drawing = drawing.copy()
            drawing[:, places[index]] = 220
            return drawing
        pictures = [_as_rgb(self.picture(camera, index)) for camera in cameras]
        if len(pictures) == 1:
            return pictures[0]
        names = (camera.removeprefix("observation.images.") for camera in cameras)
        return camera_grid(dict(zip(names, pictures, strict=True)))

    @cached_property
    def _drawing(self) -> tuple[Frame, list[int]]:
        lines = named_signals(self.signals)
        plots = default_plots(list(lines))[:_MOST_DRAWN_PLOTS]
        return plotted([{name: lines[name] for name in plot} for plot in plots], len(self))


def _as_rgb(picture: Array) -> Frame:
    picture = np.atleast_3d(picture)
    return as_frame(picture if picture.shape[2] in (1, 3) else np.moveaxis(picture, 0, 2), 1).copy()
