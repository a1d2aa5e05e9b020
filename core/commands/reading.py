"""What the commands that read logs and write a file share."""

import sys
from collections.abc import Sequence
from pathlib import Path

from ..base.errors import InputError
from ..ingest.loading import load
from ..remote.address import shown_path
from ..runs import Run
from .terminal import prints_to_stderr, progress_bar


def read_logs(paths: Sequence[Path], plugins: Sequence[Path], out: Path | None) -> Sequence[Run]:
    """Tells of their problems on standard error, and refuses an `out` that would replace one of them."""
    with prints_to_stderr(), progress_bar("Reading", "B") as progress:
        runs = load(*paths, progress=progress, plugins=plugins)
    for problem in runs.problems:
        print(f"Problem in {shown_path(problem.file)}: {problem.message}", file=sys.stderr)
    if out and out.resolve() in {*paths, *runs.files_read}:
        raise InputError(f"{out} is one of the logs that were read: choose another name")
    return runs
