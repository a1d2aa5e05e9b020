"""From the chunks of an event file to what a run is made of."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import UnreadableError, describe
from ...base.gate import paint_gate
from ...runs import Histogram, Image, Ints, Series, Text
from ..damage import Damage
from ..protobuf import DecodeError
from ..reader import Update
from .scalars import Points, decode_scalars
from .scanning import LARGEST_EVENT_BYTES, Scan, is_too_long, scan
from .schema import DT_STRING, messages
from .summaries import histogram_of, plugin_hparams, plugin_of, scalar_of, table_hparams, text_of

_GIF = b"GIF8"
_NO_PLACES = np.empty(0, np.int64)


class EventDecoder:
    """Scalars are held back until `take_series`, so that many chunks make few, long arrays."""

    def __init__(self, path: Path) -> None:
        self.damage = Damage(path)
        self.scalar_tags: set[str] = set()
        self._path = path
        self._held: dict[str, list[Points]] = defaultdict(list)
        self._plugins: dict[str, str] = {}
        """Some writers name a tag's plugin only the first time."""

    def decode(self, chunk: bytes, offset: int, update: Update) -> int:
        """Adds all but the scalars to `update`, and says how many bytes it took."""
        records = scan(chunk)
        if records.first_damage is not None:
            self._note_damage(offset + records.first_damage, is_too_long(chunk, records.first_damage))
        found, others = decode_scalars(records)
        if len(others):
            found += self._decode_singly(chunk, offset, records, others, update)
        by_tag = defaultdict(list)
        for tag, points in found:
            by_tag[tag].append(points)
        for tag, pieces in by_tag.items():
            self._held[tag].append(Points(_NO_PLACES, *_in_order(pieces)[1:]))
        self.scalar_tags.update(by_tag)
        return records.taken

    def take_series(self, suffix: str) -> list[Series]:
        series = []
        while self._held:
            tag, pieces = self._held.popitem()
            points = _joined(pieces)
            series.append(Series(tag + suffix, points.steps, points.values, points.wall_times, rewinds=True))
        return series

    def _decode_singly(
        self, chunk: bytes, offset: int, records: Scan, places: Ints, update: Update
    ) -> list[tuple[str, Points]]:
        scalars = defaultdict(list)
        starts, lengths = records.starts[places].tolist(), records.lengths[places].tolist()
        for place, start, length in zip(places.tolist(), starts, lengths, strict=True):
            paint_gate.wait()
            record = chunk[start : start + length]
            try:
                event = messages.Event.FromString(record)
                step, wall_time = event.step, event.wall_time if event.HasField("wall_time") else np.nan
                for value in event.summary.value:
                    if (number := scalar_of(value)) is not None:
                        scalars[value.tag].append((place, step, number, wall_time))
                    else:
                        self._decode_value(value, step, record, offset + start, update)
            except (DecodeError, UnreadableError):
                self._note_damage(offset + start)
        types = np.int64, np.int64, np.float64, np.float64
        return [(tag, Points._make(map(np.array, zip(*rows, strict=True), types))) for tag, rows in scalars.items()]

    def _decode_value(self, value: Any, step: int, record: bytes, offset: int, update: Update) -> None:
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
            text = text_of(value)
            update.texts.append(Text(tag.removesuffix("/text_summary"), step, text))
            update.hparams |= table_hparams(text)

    def _add_picture(self, picture: bytes, tag: str, step: int, record: bytes, offset: int, update: Update) -> None:
        start = offset + record.find(picture)
        span = start, start + len(picture)
        if picture.startswith(_GIF):
            from ..video.opening import probe_video

            try:
                update.videos.append(probe_video(self._path, tag, step, byte_range=span))
            except UnreadableError as error:
                cause = describe(error).removeprefix(f"{self._path}: ")
                self.damage.note("video", f"the video {tag!r} at step {step:,} was skipped: {cause}; the rest was read")
        elif picture:
            update.images.append(Image(self._path, tag, step, byte_range=span))

    def _note_damage(self, offset: int, too_long: bool = False) -> None:
        fault = f"longer than {LARGEST_EVENT_BYTES >> 20} MB" if too_long else "damaged"
        cause = f"the record at byte {offset:,} is {fault}"
        self.damage.note("record", f"{cause}; such records were skipped, and the rest was read")


def _joined(pieces: list[Points]) -> Points:
    return pieces[0] if len(pieces) == 1 else Points(*map(np.concatenate, zip(*pieces, strict=True)))


def _in_order(pieces: list[Points]) -> Points:
    points = _joined(pieces)
    if len(pieces) == 1:
        return points
    order = np.argsort(points.places, kind="stable")
    return Points._make(column[order] for column in points)
