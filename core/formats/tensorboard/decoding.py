"""From the chunks of an event file to what a run is made of."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import UnreadableError, cause_of
from ...base.progress import Progress
from ...runs import Histogram, Image, Ints, StepUnit, Text
from ..fileio.damage import Damage
from ..fileio.protobuf import DecodeError
from ..huggingface.arguments import text_hparams
from ..internal import InternalUpdate, Purge
from .bulk import BulkDecoder, Events
from .points import NO_TAG, HeldPoints, Points, TagNumbers
from .scanning import LARGEST_EVENT_BYTES, is_too_long
from .schema import DT_STRING, SESSION_START, messages
from .summaries import histogram_of, plugin_hparams, plugin_of, scalar_of, table_hparams, text_of

_GIF = b"GIF8"


class EventDecoder:
    def __init__(self, path: Path) -> None:
        self.damage = Damage(path)
        self.numbers = TagNumbers()
        self.held = HeldPoints(self.numbers)
        self.purges: list[Purge] = []
        self.began_s, self.ended_s = math.inf, -math.inf
        self._has_points = False
        self._path = path
        self._bulk = BulkDecoder(self.numbers)
        self._plugins: dict[str, str] = {}
        """Some writers name a tag's plugin only the first time."""

    def decode(self, chunk: bytes, offset: int, update: InternalUpdate, progress: Progress) -> int:
        """Adds the scalars to `held` and all else to `update`, and says how many bytes it took."""
        events = self._bulk.decode(chunk, progress)
        self._add(events, chunk, offset, update, progress)
        return events.taken

    def adopt(
        self, events: Events, numbers: TagNumbers, file: bytes, update: InternalUpdate, progress: Progress
    ) -> None:
        """As `decode`, for a whole file that was decoded together with others."""
        self._add(events._replace(points=self.numbers.adopted(events.points, numbers)), file, 0, update, progress)

    def _add(self, events: Events, chunk: bytes, offset: int, update: InternalUpdate, progress: Progress) -> None:
        if events.first_damage is not None:
            self._note_damage(offset + events.first_damage, is_too_long(chunk, events.first_damage))
        points = events.points
        (others,) = (points.tags == NO_TAG).nonzero()
        scalars, restarts = self._decode_singly(chunk, offset, events, others, update, progress)
        if len(points.tags) and points.tags[-1] != NO_TAG and not math.isnan(points.wall_times[-1]):
            self.ended_s = float(points.wall_times[-1])
        places: Sequence[int] = ()
        if scalars:
            places, *columns = zip(*scalars, strict=True)
            in_bulk: tuple[np.ndarray, ...] = points
            points = Points._make(np.insert(old, places, new) for old, new in zip(in_bulk, columns, strict=True))
        if not self._has_points and len(points.tags) > len(others):
            first = (points.tags != NO_TAG).argmax()
            self._has_points, self.began_s = True, min(self.began_s, float(points.wall_times[first]))
        start = 0
        for place, step in restarts:
            end = place + bisect_left(places, place)
            self.held.add(Points._make(np.asarray(column)[start:end] for column in points))
            self.held.restart(step)
            start = end
        self.held.add(Points._make(np.asarray(column)[start:] for column in points) if start else points)

    def _decode_singly(
        self, chunk: bytes, offset: int, events: Events, places: Ints, update: InternalUpdate, progress: Progress
    ) -> tuple[list[tuple[int, int, int, float, float]], list[tuple[int, int]]]:
        """Gives the scalars and the restarts among them: each one's place, then the fields of `Points` or the step."""
        scalars, restarts = [], []
        starts, lengths = events.starts[places].tolist(), events.lengths[places].tolist()
        for place, start, length in zip(places.tolist(), starts, lengths, strict=True):
            progress.check()
            record = chunk[start : start + length]
            try:
                event = messages.Event.FromString(record)
                step, wall_time = event.step, event.wall_time if event.HasField("wall_time") else np.nan
                if not math.isnan(wall_time):
                    self.began_s, self.ended_s = min(self.began_s, wall_time), wall_time
                if event.session_log.status == SESSION_START:
                    restarts.append((place, step))
                    self.purges.append(Purge(step, wall_time))
                for value in event.summary.value:
                    if (number := scalar_of(value)) is not None:
                        scalars.append((place, self.numbers.of(value.tag), step, number, wall_time))
                    else:
                        self._decode_value(value, step, record, offset + start, update)
            except (DecodeError, UnreadableError):
                self._note_damage(offset + start)
        return scalars, restarts

    def _decode_value(self, value: Any, step: int, record: bytes, offset: int, update: InternalUpdate) -> None:
        tag = value.tag
        if plugin_of(value):
            self._plugins[tag] = plugin_of(value)
        plugin = self._plugins.get(tag)
        if plugin == "hparams":
            update.hparams |= plugin_hparams(value)
        elif value.HasField("histo") or plugin == "histograms":
            if bins := histogram_of(value):
                update.histograms.append(Histogram(tag, step, *bins))
        elif value.HasField("image"):
            self._add_picture(value.image.encoded_image_string, tag, step, record, offset, update)
        elif plugin == "images":
            pictures = value.tensor.string_val[2:]  # after the width and the height
            for number, picture in enumerate(pictures):
                self._add_picture(picture, f"{tag}/{number}" if number else tag, step, record, offset, update)
        elif plugin == "text" and value.tensor.dtype == DT_STRING:
            name, text = tag.removesuffix("/text_summary"), text_of(value)
            update.texts.append(Text(name, step, text))
            if trainers := text_hparams(name, text):
                update.step_unit = StepUnit.ITERATION
            update.hparams |= trainers or table_hparams(text)

    def _add_picture(
        self, picture: bytes, tag: str, step: int, record: bytes, offset: int, update: InternalUpdate
    ) -> None:
        start = offset + record.find(picture)
        span = start, start + len(picture)
        if picture.startswith(_GIF):
            from ..video.opening import probe_video

            try:
                update.videos.append(probe_video(self._path, tag, step, byte_range=span))
            except UnreadableError as error:
                cause = cause_of(error, self._path)
                self.damage.note("video", f"the video {tag!r} at step {step:,} was skipped: {cause}; the rest was read")
        elif picture:
            update.images.append(Image(self._path, tag, step, byte_range=span))

    def _note_damage(self, offset: int, too_long: bool = False) -> None:
        fault = f"longer than {LARGEST_EVENT_BYTES >> 20} MB" if too_long else "damaged"
        cause = f"the record at byte {offset:,} is {fault}"
        self.damage.note("record", f"{cause}; such records were skipped, and the rest was read")
