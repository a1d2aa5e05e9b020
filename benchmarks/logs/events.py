"""Event files. TensorBoard's own messages give the bytes of each kind of record, and numpy repeats them."""

import io
from functools import cache
from pathlib import Path

import google_crc32c
import numpy as np
from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event

from rollscope.core.formats.tensorboard.records import MASK_DELTA, framed, header_of

from .points import START_TIME, TAGS, digest_of_curves, make_finished, noisy_curves, wall_times

FILE_NAME = f"events.out.tfevents.{START_TIME}.host.1.0"
MIXED_TAGS = tuple(f"{'layers/block_' * (number % 7)}m{number}" for number in range(40))
TENSOR_TAGS = frozenset(MIXED_TAGS[::2])
STEPS_A_HISTOGRAM, STEPS_AN_IMAGE = 100, 1000
ORDERS = 4

_MARK = np.float32(1234.567)
_TIME_AT, _STEP_AT = 1, 10


def write_runs(folder: Path, runs, steps, tags=TAGS):
    """Scalars, as torch's SummaryWriter writes them. Gives their digest."""
    return _write(folder, runs, steps, tags, lambda steps, curves: [scalar_records(steps, curves)])


def write_irregular_runs(folder: Path, runs, steps):
    """The same, but each step logs its tags in an order picked at random, so that no round repeats for long."""
    return _write(folder, runs, steps, TAGS, _irregular_records)


def write_mixed_runs(folder: Path, runs, steps):
    """Tags of 2 to 81 letters, half of them tensors as TensorFlow writes them, between histograms and images."""
    others = steps // STEPS_A_HISTOGRAM + steps // STEPS_AN_IMAGE
    return runs * others + _write(folder, runs, steps, MIXED_TAGS, _mixed_records)


def scalar_records(steps, curves):
    """Step by step, a record for each tag."""
    return b"".join(block.tobytes() for block in _blocks(steps, curves))


def _write(folder, runs, count, tags, records):
    digest, steps = 0, np.arange(1, count + 1)
    for number in range(runs):
        curves = noisy_curves(number, tags, count)
        (folder / f"run{number}").mkdir(parents=True)
        with (folder / f"run{number}" / FILE_NAME).open("wb") as file:
            file.write(framed(Event(wall_time=START_TIME, file_version="brain.Event:2").SerializeToString()))
            file.writelines(records(steps, curves))
        digest += digest_of_curves(steps, curves)
    make_finished(folder)
    return digest


def _irregular_records(steps, curves):
    random = np.random.default_rng(0)
    orders = [{tag: curves[tag] for tag in random.permutation(TAGS).tolist()} for _ in range(ORDERS)]
    for blocks in zip(*(_blocks(steps, order) for order in orders), strict=True):
        rows = np.arange(len(blocks[0]))
        yield np.stack(blocks)[random.integers(ORDERS, size=len(rows)), rows].tobytes()


def _mixed_records(steps, curves):
    random = np.random.default_rng(0)
    picture = io.BytesIO()
    Image.fromarray(random.integers(0, 256, (64, 64, 3), np.uint8)).save(picture, "PNG")
    image = {"height": 64, "width": 64, "colorspace": 3, "encoded_image_string": picture.getvalue()}
    counts, edges = np.histogram(random.normal(size=10_000), 64)
    histogram = {"min": edges[0], "max": edges[-1], "num": counts.sum(), "bucket_limit": edges[1:], "bucket": counts}
    rows = (row for block in _blocks(steps, curves) for row in block)
    for step, row in zip(steps.tolist(), rows, strict=True):
        yield row
        if step % STEPS_A_HISTOGRAM == 0:
            yield framed(_event(step, {"tag": "weights", "histo": histogram}))
        if step % STEPS_AN_IMAGE == 0:
            yield framed(_event(step, {"tag": "view", "image": image}))


def _blocks(steps, curves):
    """Bytes with a row for each step. Steps that take as many bytes to write share a block."""
    for width in range(1, 6):
        chosen = (steps >= 128 ** (width - 1)) & (steps < 128**width)
        if chosen.any():
            varints = (steps[chosen, None] >> 7 * np.arange(width) & 0x7F | 0x80).astype(np.uint8)
            varints[:, -1] &= 0x7F
            times = _bytes_of(wall_times(steps[chosen]), "<f8")
            yield np.hstack([_records(tag, varints, times, values[chosen]) for tag, values in curves.items()])


def _records(tag, varints, times, values):
    template = _template(tag, varints.shape[1])
    header, value_at = header_of(len(template)), template.rindex(_MARK.tobytes())
    records = np.tile(np.frombuffer(header + template + bytes(4), np.uint8), (len(values), 1))
    events = records[:, len(header) : -4]
    for start, columns in (_TIME_AT, times), (_STEP_AT, varints), (value_at, _bytes_of(values, "<f4")):
        events[:, start : start + columns.shape[1]] = columns
    crcs = np.fromiter(map(google_crc32c.value, events.view(f"V{len(template)}")[:, 0].tolist()), np.uint32)
    records[:, -4:] = _bytes_of((crcs >> 15 | crcs << 17) + np.uint32(MASK_DELTA), "<u4")
    return records


@cache
def _template(tag, step_bytes):
    value = {"simple_value": _MARK}
    if tag in TENSOR_TAGS:
        tensor = {"dtype": "DT_FLOAT", "tensor_shape": {}, "tensor_content": _MARK.tobytes()}
        value = {"tensor": tensor, "metadata": {"plugin_data": {"plugin_name": "scalars"}}}
    return _event(128 ** (step_bytes - 1), {"tag": tag, **value})


def _event(step, value):
    return Event(wall_time=wall_times(step), step=step, summary={"value": [value]}).SerializeToString()


def _bytes_of(numbers, dtype):
    return numbers.astype(dtype)[:, None].view(np.uint8)
