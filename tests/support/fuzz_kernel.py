"""Holds the compiled kernel against the plain path, on events that are mutated and then given valid checksums.

`make fuzz-kernel` runs this as a script, under AddressSanitizer: `fuzz_kernel.py BUILT_KERNEL [SECONDS [FIRST_SEED]]`.
"""

import ctypes
import math
import random
import struct
import sys
import time
from importlib.util import module_from_spec, spec_from_file_location
from itertools import count
from pathlib import Path
from unittest.mock import patch

from rollscope.core.base.progress import Progress
from rollscope.core.formats.internal import InternalUpdate
from rollscope.core.formats.reader import RunKey
from rollscope.core.formats.tensorboard import points
from rollscope.core.formats.tensorboard.columns import Columns
from rollscope.core.formats.tensorboard.decoding import EventDecoder
from rollscope.core.formats.tensorboard.records import framed
from rollscope.core.formats.tensorboard.schema import DT_DOUBLE, DT_FLOAT, SESSION_START, messages
from support.events import scalar_record

PATH = Path("events.out.tfevents.1")
TAGS = ["", "a", "b", "train/loss", "train/lost", "récompense", "nul\0l", "x" * 130, "y" * 990, "z" * 1100]
STEPS = [None, 0, 1, 127, 128, 2**31, 2**56, 2**63 - 1, -1, -(2**63)]
NUMBERS = [0.0, -0.0, 0.1, 1.7e9, -3.5, math.inf, math.nan]
TELLING_BYTES = b"\x00\x01\x02\x04\x08\x09\x0a\x10\x12\x15\x22\x2a\x32\x42\x4a\x7f\x80\x81\xff"
SCALARS = {"plugin_data": {"plugin_name": "scalars"}}
DESCRIBED = messages.Metadata.FromString(messages.Metadata(**SCALARS).SerializeToString() + b"\x12\1n\x1a\1d\x20\1")


def scalar_forms(number):
    """The ways in which writers put a scalar, all of which the kernel reads."""
    single, double = struct.pack("<f", number), struct.pack("<d", number)
    return [
        {"simple_value": number},
        {"simple_value": number, "exact_value": number},
        {"tensor": {"dtype": DT_FLOAT, "tensor_shape": {}, "tensor_content": single}, "metadata": SCALARS},
        {"tensor": {"dtype": DT_FLOAT, "float_val": [number]}, "metadata": DESCRIBED},
        {"tensor": {"dtype": DT_DOUBLE, "tensor_content": double}},
        {"tensor": {"dtype": DT_DOUBLE, "double_val": [number]}},
    ]


def other_forms(number):
    return [
        {"tensor": {"dtype": 9, "int64_val": [7]}},
        {"tensor": {"dtype": DT_FLOAT, "float_val": [number, 1]}},
        {"tensor": {"dtype": DT_FLOAT, "double_val": [number]}},
        {"tensor": {"dtype": DT_DOUBLE, "tensor_content": bytes(4)}},
        {"tensor": {"dtype": DT_FLOAT, "float_val": [number]}, "metadata": {"plugin_data": {"plugin_name": "scalarz"}}},
        {"histo": {"min": 0, "max": 2, "bucket_limit": [1, 2], "bucket": [3, 4]}},
    ]


def random_event(rng):
    forms = scalar_forms if rng.random() < 0.9 else other_forms
    values = [
        {"tag": rng.choice(TAGS), **rng.choice(forms(rng.choice(NUMBERS)))} for _ in range(1 + (rng.random() < 0.05))
    ]
    return messages.Event(
        wall_time=rng.choice([None, *NUMBERS]) if rng.random() < 0.1 else rng.uniform(0, 2e9),
        step=rng.choice(STEPS),
        summary={"value": values},
        session_log={"status": SESSION_START} if rng.random() < 0.02 else None,
    ).SerializeToString()


def mutated(data, rng, chance):
    data = bytearray(data)
    while data and rng.random() < chance:
        place = rng.randrange(len(data))
        place = rng.choice([place, place % 30, len(data) - 1 - place % 30])
        byte = bytes([rng.choice([rng.choice(TELLING_BYTES), rng.randrange(256), (data[place] + 1) % 256])])
        removed, added = rng.choice([(1, byte)] * 4 + [(0, byte), (1, b""), (len(data), b""), (0, data[place:])])
        data[place : place + removed] = added
    return bytes(data)


def random_file(rng):
    records = [mutated(framed(mutated(random_event(rng), rng, 0.4)), rng, 0.03) for _ in range(rng.randrange(1, 60))]
    if rng.random() < 0.005:  # long enough for the kernel to let go of the GIL
        records.insert(1, scalar_record("a", 1, 2) * 4200)
    return b"".join(records)


def decoded(data, cuts, new_columns):
    """All that a decoder says of a file that grows to each of these sizes."""
    decoder, update, offset, said = EventDecoder(PATH), InternalUpdate(RunKey(PATH)), 0, []
    with patch.object(points, "new_columns", new_columns):
        for cut in cuts:
            offset += decoder.decode(data[offset:cut], offset, update, Progress())
            for one in decoder.held.take_series(""):
                said.append(
                    (one.tag, one.steps.tobytes(), one.values.tobytes(), one.wall_times.tobytes(), one.restarts)
                )
            said.append((offset, decoder.began_s, decoder.ended_s, decoder.damage.new_problems()))
    return said, repr(decoder.purges), repr(update)


def compare(seed, kernel_columns):
    rng = random.Random(seed)
    data = random_file(rng)
    cuts = sorted([len(data), *(rng.randrange(len(data) + 1) for _ in range(rng.randrange(3)))])
    assert decoded(data, cuts, kernel_columns) == decoded(data, cuts, Columns), f"they differ at seed {seed}"


def main(built, seconds=60, first_seed=0):
    kernel = module_from_spec(spec_from_file_location("_kernel", built))

    class Exact(Columns):
        """A `bytes` ends in a zero that is not part of it, which would hide a read one byte too far."""

        def __init__(self):
            self._inner = kernel.Columns()
            self.add, self.counts, self.copy_into = self._inner.add, self._inner.counts, self._inner.copy_into

        def scan(self, chunk, position, wall_time):
            return self._inner.scan((ctypes.c_char * len(chunk)).from_buffer_copy(chunk), position, wall_time)

    deadline = time.monotonic() + float(seconds)
    for seed in count(int(first_seed)):
        compare(seed, Exact)
        if time.monotonic() > deadline:
            print(f"The kernel and the plain path agree on seeds {first_seed} to {seed}")
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
