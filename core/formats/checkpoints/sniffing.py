"""Checkpoints under any name, found without opening every file of a large folder."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from .files import seems_checkpoint

MOST_SAMPLES = 32

_OTHER_SUFFIXES = re.compile(
    r"txt|md|rst|log|out|err|jsonl?|ya?ml|toml|ini|cfg|xml|csv|tsv|html|css|js|py|pyc|ipynb|sh|c|h|cpp|so|diff|patch"
    r"|png|jpe?g|gif|bmp|webp|svg|pdf|mp4|avi|wav|np[yz]|parquet|gz|urdf|stl|obj"
    # A save or a download that is not done yet, and will get another name.
    r"|tmp|temp|part|partial|crdownload|incomplete|lock",
    re.IGNORECASE,
)
_DIGITS = re.compile("[0-9]+")


def may_be_checkpoint(name: str) -> bool:
    _, dot, suffix = name.rpartition(".")
    return not (dot and _OTHER_SUFFIXES.fullmatch(suffix))


def is_worth_opening(name: str, folder: Path, names: frozenset[str]) -> bool:
    """Whether a file may be a checkpoint. Of many with one suffix, none is if a sample of them holds none."""
    return may_be_checkpoint(name) and (
        len(names) <= MOST_SAMPLES or _suffix(name) not in _suffixes_without_checkpoints(folder, names)
    )


@lru_cache(maxsize=16)
def _suffixes_without_checkpoints(folder: Path, names: frozenset[str]) -> frozenset[str]:
    by_suffix = defaultdict(list)
    for name in filter(may_be_checkpoint, names):
        by_suffix[_suffix(name)].append(name)
    return frozenset(
        suffix
        for suffix, alike in by_suffix.items()
        if len(alike) > MOST_SAMPLES and not any(_seems_one(folder / name) for name in _sample(alike))
    )


def _sample(names: list[str]) -> list[str]:
    """The rarest patterns of name come first, so that `model` is found among `shard_0001` and its like."""
    by_pattern = defaultdict(list)
    for name in sorted(names):
        by_pattern[_DIGITS.sub("0", name)].append(name)
    return [alike[0] for alike in sorted(by_pattern.values(), key=len)[:MOST_SAMPLES]] + [max(names)]


def _seems_one(file: Path) -> bool:
    with suppress(OSError):
        return seems_checkpoint(file)
    return False


def _suffix(name: str) -> str:
    _, dot, suffix = name.rpartition(".")
    return _DIGITS.sub("0", suffix) if dot else ""
