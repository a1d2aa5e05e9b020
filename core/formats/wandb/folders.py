"""W&B keeps a folder for each launch of a run."""

import re
from pathlib import Path

from ..fileio.protobuf import DecodeError
from ..internal import Synced
from ..reader import Stamp
from .description import WandbDescription
from .records import RecordLog
from .schema import messages

HOME = "wandb"
RUN_FOLDER = re.compile(r"(?:offline-run|dryrun|run)-(?P<began>\d{8}_\d{6})-(?P<id>.+)")
PEEK_BYTES = 512 << 10


def peek_at_syncing(log: Path, stamp: Stamp) -> list[Synced]:
    """What the start of a log says of event files. A script makes its writer soon after `wandb.init`."""
    description = WandbDescription()
    for batch in RecordLog(log).batches(stamp._replace(size=min(stamp.size, PEEK_BYTES))):
        try:
            description.take(messages.Batch.FromString(batch).merged)
        except DecodeError:
            break
    return description.synced(log.parent)
