"""Finds the blocks of a chunk in which one row layout repeats, and soon gives up on a log that has none."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...base.progress import Progress
from ..fileio.byte_views import Bytes
from .records import FRAME_BYTES, HEADER
from .row_layout import RecordLayout, RowLayout
from .scanning import first_record_bytes
from .templates import TAG_AT, template_of

FEWEST_RECORDS = 200
"""A shorter block is decoded sooner with the records around it."""
PATIENCE = 600
"""How many records are looked at one by one. Each block that is found earns an eighth of its own."""
_A_FALSE_START = 60
"""What trying a row layout for nothing costs, in such records."""
_MOST_REMEMBERED = 64
_SHORT_EVENT = re.compile(rb"(?s)(.)\0{7}.{4}\x09.{8}((?:\x10[\x80-\xff]{0,7}[\0-\x7f])?)(?=\x2a[\5-\x7f].{4})")
"""A header with its length, a wall time, and a step, before a summary whose size takes one byte."""

EventShape = tuple[bytes, bytes]
"""The length of an event, and its summary up to the end of its tag."""

_remembered: dict[tuple[EventShape, ...], RowLayout] = {}


class RepeatedRows(NamedTuple):
    layout: RowLayout
    start: int
    rows: Bytes

    @property
    def span(self) -> range:
        return range(self.start, self.start + self.rows.size)


def repeated_rows_in(chunk: bytes, progress: Progress) -> Iterator[RepeatedRows]:
    """Goes from record to record until a tag comes again, and then over all the rows that are like those between."""
    position, patience = 0, PATIENCE
    seen: dict[EventShape, re.Match[bytes]] = {}
    while patience > 0 and position < len(chunk):
        patience -= 1
        if not (event := _SHORT_EVENT.match(chunk, position)):
            position, seen = position + (first_record_bytes(chunk, position) or len(chunk)), {}
            continue
        summary_at = event.end()
        shape = event[1], chunk[summary_at : summary_at + TAG_AT + chunk[summary_at + TAG_AT - 1]]
        if shape in seen:
            progress.check()
            start = seen[shape].start()
            block = _block_from(chunk, start, {key: one for key, one in seen.items() if one.start() >= start})
            seen = {}
            if block and (records := len(block.rows) * len(block.layout.starts)) >= FEWEST_RECORDS:
                yield block
                position, patience = block.span.stop, patience + records // 8
                continue
            patience -= _A_FALSE_START
        seen[shape] = event
        position += ord(event[1]) + FRAME_BYTES


def _block_from(chunk: bytes, start: int, events: dict[EventShape, re.Match[bytes]]) -> RepeatedRows | None:
    data, shapes = np.frombuffer(chunk, np.uint8, offset=start), tuple(events)
    if (known := _remembered.get(shapes)) and len(rows := known.rows_in(data)):
        return RepeatedRows(known, start, rows)
    layouts = list(filter(None, map(_layout_of, events.values())))
    if len(layouts) < len(events):
        return None
    if len(_remembered) >= _MOST_REMEMBERED:
        _remembered.clear()
    learnt = _remembered[shapes] = RowLayout(layouts)
    return RepeatedRows(learnt, start, learnt.rows_in(data))


def _layout_of(event: re.Match[bytes]) -> RecordLayout | None:
    summary = event.string[event.end() : event.start() + HEADER.size + ord(event[1])]
    template = template_of(summary) if len(summary) > TAG_AT and len(summary) == 2 + summary[1] else None
    return template and RecordLayout(len(event[2]), template)
