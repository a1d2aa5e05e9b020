"""Writes TensorBoard event files, with neither torch nor tensorboard."""

import json
import os
import re
import shutil
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..formats.tensorboard.records import framed
from ..formats.tensorboard.schema import DT_STRING, FILE_VERSION, SESSION_START, messages
from ..formats.video.source import Frame
from ..formats.video.writing import encode_gif, encode_png
from ..runs.hparams import flatten

_PREFIX = "events.out.tfevents."
_RGB = 3


class EventWriter:
    """Starts a new event file in a folder. Events wait in a buffer until it is full or flushed. For one thread."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path = _next_file(folder)
        self._file = self.path.open("x+b")
        self._scalar_event = messages.Event()
        self._scalar = self._scalar_event.summary.value.add()
        self._write(file_version=FILE_VERSION)
        self.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def flush(self) -> None:
        self._file.flush()

    def close(self) -> None:
        self._file.close()

    def restore(self, folder: Path) -> None:
        """Writes the file anew after it was deleted, from what is still open. The folder may have moved."""
        self._file.seek(0)
        with self._file as deleted:
            self._file = (folder / self.path.name).open("x+b")
            shutil.copyfileobj(deleted, self._file)
        self.flush()

    def add_scalar(self, tag: str, value: float, step: int, wall_time: float | None = None) -> None:
        """One message serves every scalar: building it anew would take most of the time."""
        event, scalar = self._scalar_event, self._scalar
        event.wall_time, event.step = time.time() if wall_time is None else wall_time, step
        scalar.tag, scalar.simple_value, scalar.exact_value = tag, value, value
        self._file.write(framed(event.SerializeToString()))

    def add_histogram(self, tag: str, edges: ArrayLike, counts: ArrayLike, step: int) -> None:
        """There is one more edge than counts."""
        edges, counts = np.asarray(edges, np.float64), np.asarray(counts, np.float64)
        centres = (edges[:-1] + edges[1:]) / 2
        histogram = {
            "min": edges[0],
            "max": edges[-1],
            "num": counts.sum(),
            "sum": counts @ centres,
            "sum_squares": counts @ centres**2,
            "bucket_limit": edges[1:].tolist(),
            "bucket": counts.tolist(),
        }
        self._write_value(step, tag=tag, histo=histogram)

    def add_image(self, tag: str, image: Frame, step: int) -> None:
        self._write_picture(tag, encode_png(image), step)

    def add_video(self, tag: str, frames: Iterable[Frame], step: int, fps: float) -> None:
        """As a GIF, which is all that TensorBoard plays."""
        self._write_picture(tag, encode_gif(frames, fps), step)

    def add_text(self, tag: str, text: str, step: int) -> None:
        tensor = {"dtype": DT_STRING, "tensor_shape": {"dim": [{"size": 1}]}, "string_val": [text.encode()]}
        self._write_value(step, tag=f"{tag}/text_summary", tensor=tensor, metadata=_plugin("text"))

    def add_hparams(self, hparams: Mapping[str, object]) -> None:
        """The format knows numbers, booleans and text. Any other value is written as JSON text."""
        pairs = [{"key": key, "value": _hparam_value(value)} for key, value in flatten(hparams).items()]
        content = messages.HParamsPluginData(session_start_info={"hparams": pairs}).SerializeToString()
        self._write_value(0, tag="_hparams_/session_start_info", metadata=_plugin("hparams", content))

    def add_restart(self, step: int) -> None:
        """Tells readers that what was logged so far from `step` on is superseded."""
        for _ in range(2):  # TensorBoard takes the first that it sees for the run's beginning
            self._write(step=step, session_log={"status": SESSION_START})
        self.flush()

    def _write_picture(self, tag: str, encoded: bytes, step: int) -> None:
        import imageio.v3 as iio

        height, width = iio.improps(encoded, index=0, plugin="pillow").shape[:2]
        image = {"height": height, "width": width, "colorspace": _RGB, "encoded_image_string": encoded}
        self._write_value(step, tag=tag, image=image)

    def _write_value(self, step: int, **value: object) -> None:
        self._write(step=step, summary={"value": [value]})

    def _write(self, **fields: object) -> None:
        self._file.write(framed(messages.Event(wall_time=time.time(), **fields).SerializeToString()))


def _next_file(folder: Path) -> Path:
    """Readers go by name, so it must sort last even within one second, or after the clock was set back."""
    stamps = (re.match(rf"{re.escape(_PREFIX)}([0-9]{{10}})\.", path.name) for path in folder.iterdir())
    seconds = max([int(time.time()), *(int(stamp[1]) + 1 for stamp in stamps if stamp)])
    return folder / f"{_PREFIX}{seconds:010d}.rollscope.{os.getpid()}"


def _plugin(name: str, content: bytes = b"") -> dict[str, Any]:
    return {"plugin_data": {"plugin_name": name, "content": content}}


def _hparam_value(value: object) -> dict[str, Any]:
    if isinstance(value, bool):
        return {"bool_value": value}
    if isinstance(value, float) or (isinstance(value, int) and abs(value) <= 2**53):
        return {"number_value": value}
    if isinstance(value, str):
        return {"string_value": value}
    return {"string_value": json.dumps(value, default=str), "is_json": True}
