"""The code that runs recorded, as short texts to group them by."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ...base.progress import Progress
from ...runs import Run

_DIGITS = 7


class _CodeVersion(NamedTuple):
    commits: str
    """Empty where none was recorded."""
    changes: str | None
    """A digest of the uncommitted ones. Empty where there were none, and None where that is not known."""


_known: WeakKeyDictionary[Run, _CodeVersion] = WeakKeyDictionary()


def code_columns(runs: Sequence[Run], progress: Progress) -> Iterator[list[str]]:
    """A text for each run: its commit with its changes, then its commit alone. Only what all of them recorded."""
    if not all(run.provenance_files for run in runs):
        return
    versions = []
    for run in runs:
        progress.check()
        versions.append(_version_of(run))
        if versions[-1] == ("", None):
            return
    has_commits = all(each.commits for each in versions)
    if all(each.changes is not None for each in versions):
        yield ["+".join(filter(None, (each.commits * has_commits, each.changes))) for each in versions]
    if has_commits:
        yield [each.commits for each in versions]


def _version_of(run: Run) -> _CodeVersion:
    from ...formats.provenance.reading import read_provenance  # late: it imports most readers

    if (known := _known.get(run)) is None:
        repositories = read_provenance(run).start.repositories
        commits = ",".join(sorted(each.commit[:_DIGITS] for each in repositories if each.commit))
        patches = sorted(each.patch for each in repositories if each.patch is not None)
        patch = "".join(patches).encode(errors="replace")
        digest = hashlib.sha256(patch).hexdigest()[:_DIGITS] if patch else ""
        known = _known[run] = _CodeVersion(commits, digest if patches and len(patches) == len(repositories) else None)
    return known
