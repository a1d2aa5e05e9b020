"""Which console logs are a run's. One that lies outside its folder, as SLURM's do, is taken only on evidence."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ...base.errors import InputError
from ...base.progress import Progress
from ...runs import Run
from ...runs.tags import natural_key
from ..provenance.reading import read_provenance
from .log import ConsoleLog
from .reader import is_console_log
from .terminal_text import shown_text

REACH = 4
"""How many folders above a run its log may lie: `logs/rsl_rl/<experiment>/<date>` is that deep."""
FIRST_BYTES = 256 << 10
"""A script says early on where it logs."""

_LOG_FOLDER = re.compile(r"(?:slurm|sbatch).*|logs?|outs?|job[_-]?logs", re.IGNORECASE)
_JOB_KEY = re.compile(r"job[_.-]?id$", re.IGNORECASE)
_JOB_IN_NAME = re.compile(r"(?:^|[._-])[oe]?([0-9]{4,}(?:_[0-9]+)?)(?:\.out|\.err|\.log)?$")
_DATE = re.compile(r"(?:19|20)[0-9]{2}(?:[0-9]{4}(?:_[0-9]+)?)?")


def open_console(run: Run, among: Iterable[Run] = (), progress: Progress | None = None) -> list[ConsoleLog]:
    """What a run printed: its console logs, the likeliest first. They may be of any size.

    :param run: A run, as `load` gives it.
    :param among: All the runs that `load` gave. If there is only one, it owns any SLURM file in the opened folder.
    :param progress: For Rollscope's own progress bars. It is told how far each file is indexed, and can cancel.
    :return: Logs with a `file` and a `line_count`. `lines(start, stop)` gives lines as a slice would, `search(text)`
        yields each matching line with its index, and `refresh()` takes in what was printed since.
    """
    if not isinstance(run, Run):
        raise InputError("open_console takes a run, as rollscope.load(folder) lists them")
    logs = [ConsoleLog(file, reason) for file, reason in find_logs(run, list(among), progress or Progress()).items()]
    for log in logs:
        log.refresh(progress)
    return logs


def find_logs(run: Run, among: Sequence[Run], progress: Progress) -> dict[Path, str]:
    """Each file, with the evidence for it where it lies outside the run."""
    others = [each for each in among if each.id != run.id]
    taken = {file for each in (run, *others) for file in each.console_logs}
    nearby = [file for file in _nearby(run.path) if file not in run.console_logs]
    # What lies in another run's folder is that run's, unless this one lies there too.
    above = {file for each in others if run.path.is_relative_to(each.path) for file in each.console_logs}
    nearby = [file for file in nearby if file not in taken or file in above]
    found = dict.fromkeys(run.console_logs, "")
    if nearby:
        jobs, names = _jobs_of(run), _names_of(run, others)
        is_alone = bool(among) and not any(each.root == run.root for each in others)
        for file in progress.over(nearby):
            if reason := _evidence(file, run, jobs, names):
                found[file] = reason
        # Where one log names the run, the others are likely of jobs whose runs were deleted.
        for file in nearby if is_alone and not any(found.values()) else ():
            if file.is_relative_to(run.root):
                found[file] = "this is the only run in the opened folder"
    return {file: found[file] for file in sorted(found, key=_order)}


def _nearby(path: Path) -> Iterator[Path]:
    for folder in path.parents[:REACH]:
        for entry in _entries(folder):
            if _is_log(entry):
                yield Path(entry.path)
            elif _LOG_FOLDER.fullmatch(entry.name) and not path.is_relative_to(entry.path):
                yield from (Path(inner.path) for inner in _entries(Path(entry.path)) if _is_log(inner))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []


def _is_log(entry: os.DirEntry[str]) -> bool:
    return is_console_log(entry.name) and entry.name != "debug.log" and os.path.isfile(entry)  # noqa: PTH113


def _evidence(file: Path, run: Run, jobs: set[str], names: re.Pattern[str]) -> str:
    if (job := _JOB_IN_NAME.search(file.name)) and job[1] in jobs:
        return f"it has the run's job id, {job[1]}"
    is_namesake = file.parent == run.path.parent and file.stem in (run.path.name, _table_stem(run))
    if is_namesake or names.search(file.stem):
        return "it is named after the run"
    with suppress(OSError):
        stat = file.stat()
        if named := _first_mention(file, names, min(stat.st_size, FIRST_BYTES), stat.st_ino):
            return f"it mentions {named}"
    return ""


def _table_stem(run: Run) -> str | None:
    return run.path.stem if run.path.is_file() else None


@lru_cache(maxsize=4096)
def _first_mention(file: Path, names: re.Pattern[str], size: int, _inode: int) -> str | None:
    with file.open("rb") as opened:
        match = names.search(shown_text(opened.read(size)))
    return match[0] if match else None


def _jobs_of(run: Run) -> set[str]:
    """As the run recorded them, or as they stand in its folder's name. A year or a date is no job id."""
    launches = read_provenance(run)
    recorded = {each.slurm_job for each in (launches.start, *launches.resumes) if each.slurm_job}
    recorded |= {str(value) for key, value in run.hparams.items() if _JOB_KEY.search(key)}
    in_name = re.findall("[0-9]{5,}_[0-9]+", run.path.name) + re.findall("[0-9]{5,}", run.path.name)
    return recorded | {each for each in in_name if not _DATE.fullmatch(each)}


def _names_of(run: Run, others: Sequence[Run]) -> re.Pattern[str]:
    """The shortest end of its path that neither another run nor a common word has, and its writer's id."""
    parts = run.path.parts
    is_telling = len(parts[-1]) >= 8 and re.search("[0-9]", parts[-1]) and not parts[-1].isdecimal()
    depths = range(1 if is_telling else 2, len(parts))
    depth = next((n for n in depths if all(each.path.parts[-n:] != parts[-n:] for each in others)), None)
    names = [r"[/\\]".join(map(re.escape, parts[-depth:]))] if depth else []
    names += [re.escape(run.id)] if len(run.id) >= 8 and re.search("[0-9]", run.id) else []
    return re.compile(rf"(?<![\w.-])(?:{'|'.join(names) or '(?!)'})(?![\w=-]|\.\w)")


def _order(file: Path) -> tuple[object, ...]:
    """Files with something in them first, plain ones before W&B's records, which come in blocks, and the newest."""
    with suppress(OSError):
        stat = file.stat()
        is_errors = "err" in (file.suffix[1:], file.stem[-3:])
        return not stat.st_size, file.suffix == ".wandb", is_errors, -stat.st_mtime, natural_key(file.name)
    return True, True, True, 0, natural_key(file.name)
