"""What a run was made with: its code, packages and command line."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class ProvenanceFile:
    """Where a run recorded some of that. It is read only when two runs are compared."""

    kind: str
    """Whose layout it has. See `formats.provenance.reading`."""
    file: Path
    values: tuple[tuple[str, str], ...] = ()
    """What the run's reader has taken from it already, where the file is a database."""


@dataclass(frozen=True)
class Repository:
    """A git working tree, as a run found it. None stands for what was not recorded."""

    name: str | None
    """What the run called it, as a rule the name of its folder."""
    commit: str | None
    """The hash of the commit that was checked out."""
    patch: str | None
    """The uncommitted changes. Empty where there were none."""
    left_out: tuple[str, ...] = ()
    """Changed files that are not in the patch."""


@dataclass(frozen=True)
class Provenance:
    """What one launch of a run was made with. None stands for what was not recorded."""

    command: str | None = None
    """The command line that started it."""
    python: str | None = None
    """The version of Python."""
    packages: Mapping[str, str] | None = None
    """The version of each installed package, by name."""
    lists_all_packages: bool = True
    """False where `packages` has only those that the script imports, as with Sacred."""
    repositories: tuple[Repository, ...] = ()
    """The git working trees that its code came from."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """Whole files that were saved with the run, by their paths in the project."""
    slurm_job: str | None = None
    """The id of the SLURM job that it ran in."""
    notes: tuple[str, ...] = ()
    """What could not be recorded or read."""


def package_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
