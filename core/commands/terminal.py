"""What commands share: one-line errors, paths, progress bars and strict JSON."""

import argparse
import json
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, NoReturn

from ..base.errors import InputError
from ..base.progress import Progress
from ..remote.address import parse_address
from ..remote.opening import local_checkpoint, local_path


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {' '.join(message.splitlines())}\n")


def existing_path(text: str) -> Path:
    path = Path(text).expanduser()
    if not path.exists():
        raise argparse.ArgumentTypeError(f"no such file or folder: {text}")
    return path.resolve()


def local_or_remote(text: str) -> Path:
    """For what follows folders, and so makes their mirrors itself."""
    with _as_argument_error():
        return address.local if (address := parse_address(text)) else existing_path(text)


def log_path(text: str) -> Path:
    """A remote one is mirrored first."""
    with _as_argument_error():
        return _mirrored(text, local_path) if parse_address(text) else existing_path(text)


def checkpoint_path(text: str) -> Path:
    with _as_argument_error():
        return _mirrored(text, local_checkpoint) if parse_address(text) else existing_path(text)


def _mirrored(text: str, mirror: Callable[[str, Progress], Path]) -> Path:
    with progress_bar("Fetching", "B") as progress:
        return mirror(text, progress)


@contextmanager
def _as_argument_error() -> Iterator[None]:
    """argparse would put words of its own in place of a `ValueError`'s."""
    try:
        yield
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def add_plugin_argument(parser: argparse.ArgumentParser, purpose: str = "to read your own log format") -> None:
    parser.add_argument(
        "--plugin",
        type=existing_path,
        action="append",
        default=[],
        dest="plugins",
        metavar="FILE.py",
        help=f"run this file first, {purpose}; may repeat",
    )


@contextmanager
def progress_bar(label: str, unit: str = "it") -> Iterator[Progress]:
    """Shows on standard error, and only when that is a terminal."""
    from tqdm import tqdm

    with tqdm(desc=label, unit=unit, unit_scale=True, disable=None, leave=False, delay=0.3) as bar:

        def show(done: float, total: float) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield Progress(show)


def prints_to_stderr() -> AbstractContextManager[object]:
    """While the user's code runs, so that what it prints stays out of the command's output."""
    return redirect_stdout(sys.stderr)


def print_json(report: object) -> None:
    """Non-finite numbers become the strings "nan", "inf" and "-inf"."""
    print(json.dumps(_strict(report), allow_nan=False))


def _strict(value: object) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return str(float(value))
        case None | str() | int() | float():
            return value
        case Mapping():
            return {str(key): _strict(item) for key, item in value.items()}
        case list() | tuple():
            return [_strict(item) for item in value]
    return _strict(value.tolist()) if hasattr(value, "tolist") else str(value)
