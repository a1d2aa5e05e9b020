"""The program that the process executor starts for a job."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

from ...base.crashes import record_crashes
from ...base.files import write_text_whole
from .executors import Failure
from .foreground import run_in_foreground
from .job_serialization import unpack


def work(order: Path, failure_file: Path, crash_file: Path) -> int:
    record_crashes("A run's process", crash_file)
    try:
        packed_job = order.read_bytes()
        order.unlink()
        run_in_foreground(unpack(packed_job))
    except Exception as error:
        write_text_whole(failure_file, json.dumps(asdict(Failure.of(error))))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(work(*map(Path, sys.argv[1:])))
