"""The console output among the records of a `.wandb` file."""

from collections.abc import Iterator
from contextlib import suppress

from ..fileio.protobuf import DecodeError, MessageClasses
from ..reader import Stamp
from .records import RecordLog
from .schema import messages

_messages = MessageClasses(
    "rollscope.wandb.console",
    {"Record": {4: "Output output", 13: "Output raw_output"}, "Output": {3: "bytes line"}},
)


def printed(log: RecordLog, stamp: Stamp) -> Iterator[bytes]:
    """What both streams got since the last call, in the order of writing."""
    for batch in log.batches(stamp):
        pieces = []
        for data in messages.BatchApart.FromString(batch).records:
            with suppress(DecodeError):  # the run's reader reports it
                record = _messages.Record.FromString(data)
                pieces.append(record.raw_output.line or record.output.line)
        yield b"".join(pieces)
