"""Reads what a run recorded of its code, packages and command line. It only reads files: git is never run."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import msgspec

from ...base.errors import InputError, UnreadableError, cause_of
from ...base.redaction import command_text, masked
from ...runs import ProvenanceFile, Run
from ...runs.provenance import Provenance, Repository, package_name
from ...runs.tags import natural_key
from ..configs.parsing import read_config
from ..fileio.text import text_of
from ..mlflow.description import COMMIT_TAG, DIFF_TAG, DIRTY_TAG
from ..rollscope import provenance_file
from ..wandb import environment

LARGEST_BYTES = 16 << 20
LONGEST_MLFLOW_TAG = 5000
"""Some stores cut a value here."""

_REQUIREMENT = re.compile(r"^([A-Za-z0-9][\w.-]*)(?:\[.*?\])?[ \t]*(?:===?)?[ \t]*(.*?)\s*$", re.MULTILINE)
_RSL_RL_COMMIT = re.compile(r"--- git commit ---\s+([0-9a-f]+)")
_RSL_RL_DIFF = "--- git diff ---"


@dataclass(frozen=True)
class Launches:
    start: Provenance
    resumes: tuple[Provenance, ...] = ()


def read_provenance(run: Run) -> Launches:
    """Where several tools recorded the start, each adds what the ones before it lack."""
    starts: list[Provenance] = []
    resumes: list[Provenance] = []
    for kind, read in _READERS.items():
        files = [each for each in run.provenance_files if each.kind == kind]
        if kind == "rollscope":
            files.sort(key=lambda each: natural_key(each.file.stem))
        for number, each in enumerate(files):
            is_resume = each.file.name != provenance_file.FIRST if kind == "rollscope" else kind == "wandb" and number
            try:
                (resumes if is_resume else starts).append(read(each))
            except (InputError, OSError, msgspec.ValidationError) as error:
                starts.append(Provenance(notes=(f"{each.file} could not be read: {cause_of(error, each.file)}",)))
    return Launches(_joined(starts), tuple(resumes))


def _joined(parts: list[Provenance]) -> Provenance:
    repositories: list[Repository] = []
    for each in (each for part in parts for each in part.repositories):
        if not (each.commit and any(each.commit == known.commit for known in repositories)):
            repositories.append(each)
    return Provenance(
        command=next(filter(None, (part.command for part in parts)), None),
        python=next(filter(None, (part.python for part in parts)), None),
        packages=next(filter(None, (part.packages for part in parts)), None),
        lists_all_packages=next((part.lists_all_packages for part in parts if part.packages), True),
        repositories=tuple(repositories),
        sources={name: text for part in reversed(parts) for name, text in part.sources.items()},
        slurm_job=next(filter(None, (part.slurm_job for part in parts)), None),
        notes=tuple(note for part in parts for note in part.notes),
    )


def _rsl_rl(source: ProvenanceFile) -> Provenance:
    """Early versions leave out the commit."""
    head, marker, patch = _text(source.file).partition(_RSL_RL_DIFF)
    if not marker and not head.startswith("diff --git "):
        raise UnreadableError("it holds no git diff")
    commit = _RSL_RL_COMMIT.match(head)
    patch = patch.lstrip("\r\n") if marker else head
    return Provenance(repositories=(Repository(source.file.stem, commit[1] if commit else None, patch),))


def _wandb(source: ProvenanceFile) -> Provenance:
    """Only with `save_code` is there a patch. Without one, saved code shows that the tree was clean."""
    logged, files = environment.read_environment(source.file), source.file.parent / "files"
    code, patch, requirements = (
        files / name for name in (environment.CODE_FOLDER, environment.PATCH, environment.REQUIREMENTS)
    )
    changes = _text(patch) if patch.is_file() else "" if code.is_dir() else None
    commit = (logged.git and logged.git.commit) or None
    program = logged.code_path or logged.program
    saved = _sources(
        ((file.relative_to(code).as_posix(), file) for file in sorted(code.rglob("*"))), source.file.parent
    )
    return replace(
        saved,
        command=command_text([program, *logged.args]) if program else None,
        python=logged.python.removeprefix("CPython ") or None,
        packages=_packages(_text(requirements)) if requirements.is_file() else None,
        repositories=(Repository(None, commit, changes),) if commit or changes else (),
        slurm_job=logged.slurm.get("job_id"),
    )


class _SacredRepository(msgspec.Struct):
    commit: str | None = None
    dirty: bool | None = None


class _SacredExperiment(msgspec.Struct):
    mainfile: str | None = None
    dependencies: list[str] = []
    repositories: list[_SacredRepository] = []
    sources: list[tuple[str, str]] = []


class _SacredMeta(msgspec.Struct):
    options: dict[str, object] = {}


class _SacredHost(msgspec.Struct):
    python_version: str | None = None


class _SacredRun(msgspec.Struct):
    experiment: _SacredExperiment = msgspec.field(default_factory=_SacredExperiment)
    meta: _SacredMeta = msgspec.field(default_factory=_SacredMeta)
    host: _SacredHost = msgspec.field(default_factory=_SacredHost)


def _sacred(source: ProvenanceFile) -> Provenance:
    logged, store = msgspec.convert(read_config(source.file), _SacredRun), source.file.parent.parent
    experiment = logged.experiment
    files = ((PureWindowsPath(name).as_posix(), PureWindowsPath(file).as_posix()) for name, file in experiment.sources)
    states = {each.commit: each.dirty for each in experiment.repositories if each.commit}
    words = _sacred_arguments(logged.meta.options)
    return replace(
        _sources(((name, store / file) for name, file in files), store / "_sources"),
        command=command_text([experiment.mainfile, *words]) if experiment.mainfile and logged.meta.options else None,
        python=logged.host.python_version,
        lists_all_packages=False,
        packages=_packages("\n".join(experiment.dependencies)) or None,
        repositories=tuple(
            Repository(None, commit, "" if dirty is False else None) for commit, dirty in states.items()
        ),
    )


def _sacred_arguments(options: dict[str, object]) -> list[str]:
    """Sacred keeps the command line only as it parsed it."""
    updates = options.get("UPDATE")
    words = [str(options["COMMAND"])] if options.get("COMMAND") else []
    words += ["with", *map(str, updates)] if updates and isinstance(updates, list) else []
    flags = {key: value for key, value in options.items() if key.startswith("--") and value}
    return words + [key if value is True else f"{key}={value}" for key, value in flags.items()]


def _mlflow(source: ProvenanceFile) -> Provenance:
    tags = dict(source.values)
    patch = "" if tags.get(DIRTY_TAG, "").lower() == "false" else tags.get(DIFF_TAG)
    is_whole = patch is not None and len(patch) < LONGEST_MLFLOW_TAG
    return Provenance(repositories=(Repository(None, tags.get(COMMIT_TAG), patch if is_whole else None),))


def _sources(files: Iterable[tuple[str, Path]], within: Path) -> Provenance:
    """A path or link that leads out of the run is not followed."""
    sources, notes = {}, []
    for name, file in files:
        if not file.is_dir():
            try:
                if not file.resolve().is_relative_to(within.resolve()) or not file.is_file():
                    raise UnreadableError("it is not in the run's folder")
                sources[name] = _text(file)
            except (InputError, OSError) as error:
                notes.append(f"the saved copy of {name} could not be read: {cause_of(error, file)}")
    return Provenance(sources=sources, notes=tuple(notes))


def _packages(requirements: str) -> dict[str, str]:
    return {package_name(name): masked(version) for name, version in _REQUIREMENT.findall(requirements)}


def _text(file: Path) -> str:
    if file.stat().st_size > LARGEST_BYTES:
        raise UnreadableError(f"{file.name} is larger than {LARGEST_BYTES >> 20} MB")
    return text_of(file.read_bytes())


_READERS: dict[str, Callable[[ProvenanceFile], Provenance]] = {
    "rollscope": lambda source: provenance_file.read_provenance_file(source.file),
    "git": _rsl_rl,
    "wandb": _wandb,
    "sacred": _sacred,
    "mlflow": _mlflow,
    "command": lambda source: Provenance(command=masked(_text(source.file).strip())),
}
"""By `ProvenanceFile.kind`, the most complete first."""
