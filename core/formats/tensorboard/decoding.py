"""From the chunks of an event file to what a run is made of."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...base.errors import UnreadableError, cause_of
from ...base.progress import Progress
from ...runs import Histogram, Image, StepUnit, Text
from ..fileio.damage import Damage
from ..fileio.protobuf import DecodeError
from ..huggingface.arguments import text_hparams
from ..internal import InternalUpdate, Purge
from .points import HeldPoints
from .records import HEADER, LARGEST_EVENT_BYTES, event_in, length_at, next_header, record_bytes
from .schema import DT_STRING, SESSION_START, messages
from .summaries import histogram_of, plugin_hparams, plugin_of, scalar_of, table_hparams, text_of

_GIF = b"GIF8"


class EventDecoder:
    def __init__(self, path: Path, known_tags: Iterable[str] = ()) -> None:
        self.damage = Damage(path)
        self.held = HeldPoints(known_tags)
        self.purges: list[Purge] = []
        self.began_s, self.ended_s = math.inf, -math.inf
        self.parsed_count = 0
        """How many events the kernel left to protobuf."""
        self._has_points = False
        self._path = path
        self._plugins: dict[str, str] = {}
        """Some writers name a tag's plugin only the first time."""

    def decode(self, chunk: bytes, offset: int, update: InternalUpdate, progress: Progress) -> int:
        """Adds the scalars to `held` and all else to `update`, and says how many bytes it took."""
        columns, head = self.held.columns, 0
        while True:
            progress.check()
            if self._has_points:  # the first one dates the file
                head, self.ended_s = columns.scan(chunk, head, self.ended_s)
            size = record_bytes(chunk, head)
            if head + (size or HEADER.size) > len(chunk):
                return head
            if size and (record := event_in(chunk, head, size)) is not None:
                self._decode_event(record, offset + head + HEADER.size, update)
                head += size
            else:
                self._note_damage(offset + head, too_long=(length_at(chunk, head) or 0) > LARGEST_EVENT_BYTES)
                head = next_header(chunk, head + 1)  # bytes may be missing, so its length is not trusted

    def _decode_event(self, record: bytes, offset: int, update: InternalUpdate) -> None:
        self.parsed_count += 1
        try:
            event = messages.Event.FromString(record)
            step, wall_time = event.step, event.wall_time if event.HasField("wall_time") else math.nan
            values = [(value, scalar_of(value)) for value in event.summary.value]
            if not math.isnan(wall_time):
                self.ended_s = wall_time
                if not (self._has_points and values and values[0][1] is not None):
                    self.began_s = min(self.began_s, wall_time)
            if event.HasField("session_log") and event.session_log.status == SESSION_START:
                self.held.restart(step)
                self.purges.append(Purge(step, wall_time))
            for value, number in values:
                if number is None:
                    self._decode_value(value, step, record, offset, update)
                else:
                    self.held.columns.add(value.tag, step, number, wall_time)
                    self._has_points = True
        except (DecodeError, UnreadableError):
            self._note_damage(offset)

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
