"""Finds out what a run is started with: the user's code, the packages and the command line."""

import os
import platform
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..base.redaction import command_text
from ..runs.provenance import Provenance, package_name
from .working_tree import GitError, read_working_tree, repository_around

SWITCH = "ROLLSCOPE_RECORD_CODE"
"""Set to 0, it leaves out the code and the command line."""

_OWN_CODE = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Invocation:
    """How the user started this program. A worker process cannot tell by itself."""

    command: str | None
    folder: Path | None
    """Of the user's script, or else the working folder."""

    @classmethod
    def current(cls) -> Self:
        main = getattr(sys.modules.get("__main__"), "__file__", None)
        script = Path(main).resolve() if main else None
        if script and _is_users(script):
            return cls(command_text(sys.argv), script.parent)
        if "PySide6.QtWidgets" in sys.modules:
            # The window's arguments and working folder say nothing about a run, and may be someone else's logs.
            return cls(None, None)
        folder = None
        with suppress(OSError):
            folder = Path.cwd()
        # Without a script, as in a notebook, the arguments are the kernel's.
        return cls(command_text([_program(script), *sys.argv[1:]]) if script else None, folder)


def take_provenance(invocation: Invocation | None = None, code_files: Iterable[str] = ()) -> Provenance:
    """`code_files` are those that the run has loaded, such as plugins."""
    invocation = Invocation(None, None) if os.environ.get(SWITCH) == "0" else invocation or Invocation.current()
    files = [] if os.environ.get(SWITCH) == "0" else [Path(file).resolve() for file in code_files]
    folders = [invocation.folder, *(file.parent for file in files if _is_users(file))]
    repositories, notes = [], []
    for top in dict.fromkeys(filter(None, map(repository_around, filter(None, folders)))):
        try:
            repositories.append(read_working_tree(top))
        except GitError as error:
            notes.append(f"the state of the repository {top.name} was not recorded: {error}")
    return Provenance(
        command=invocation.command,
        python=platform.python_version(),
        packages=installed_packages(),
        repositories=tuple(repositories),
        slurm_job=os.environ.get("SLURM_JOB_ID"),
        notes=tuple(notes),
    )


def installed_packages() -> dict[str, str]:
    """From the names of their folders, which is many times quicker than `importlib.metadata`, and holds no URL."""
    versions: dict[str, str] = {}
    for folder in filter(None, sys.path):
        with suppress(OSError):
            for entry in sorted(os.listdir(folder)):  # noqa: PTH208 - no Path for each of a thousand names
                stem, _, suffix = entry.rpartition(".")
                if suffix in ("dist-info", "egg-info") and "-" in stem:
                    name, version, *_ = stem.split("-")
                    versions.setdefault(package_name(name), version)
    return dict(sorted(versions.items()))


def _is_users(file: Path) -> bool:
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts) or file.suffix != ".py"
    is_python = file.is_relative_to(Path(os.__file__).resolve().parent)
    is_ours = file == _OWN_CODE / "main.py" or file.is_relative_to(_OWN_CODE / "core")
    return not (is_installed or is_python or is_ours)


def _program(script: Path) -> str:
    return script.parent.name if script.stem in ("main", "__main__") else script.name
