"""Gathers a run's episodes from wherever it tells of them: its own rows, curves with a point an episode, videos."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.curves.axes import axis_steps, step_axis_unit
from ..base.errors import InputError
from ..base.numbers import counted
from ..base.progress import Progress
from ..formats.episode_log.frames import FRAMES_SUFFIX
from ..formats.fileio.tail import Tail
from ..formats.reader import Stamp
from ..formats.rollscope.layout import EPISODE_ROWS, episode_log_name, superseded_folders
from ..formats.rollscope.signals_file import read_signals
from ..ingest.placing.placer import films_evaluation
from ..runs import Floats, Ints, Run, Series, StepUnit, Video
from ..runs.kept import EVAL_TAG, EVALUATION, TRAIN_TAG
from ..runs.series import unwrapped
from ..runs.signals import without_rounding_error
from ..runs.stack import EpisodeTags
from ..runs.tags import return_tag
from .alignment import place
from .datasets.listing import listed
from .points import PER_EPISODE_TAGS, paired, same_numbers
from .table import ENDED, LENGTH, RETURN, STEP, SUPERSEDED, Episodes
from .text.finding import TextFinder
from .text.listing import with_texts

_LOG, _OFFSET = "log", "offset"
"""Columns while the table is put together, which become its `records`."""
_MOST_LAUNCHES = 100_000
_CHUNK_BYTES = 1 << 18
_Row = tuple[dict[str, float], dict[str, float]]
"""Its columns, and its counters."""


class EpisodeFinder:
    """Reads only what is new since it was last asked about the same run. For one thread at a time."""

    def __init__(self) -> None:
        self._own: dict[Path, _OwnRows] = {}
        self._recorded: dict[Video, _Row] = {}
        self._texts = TextFinder()

    def episodes(self, run: Run, video_factor: float | None, progress: Progress) -> Episodes:
        if run.dataset:
            return listed(run.dataset, progress)
        is_ours, path = "rollscope" in run.formats, run.path / EPISODE_ROWS
        set_aside = [folder / EPISODE_ROWS for folder in superseded_folders(run.path)] if is_ours else []
        files = [file for file in (*set_aside, path) if is_ours and file.is_file() and file.stat().st_size]
        self._own = {file: self._own.get(file) or _OwnRows(file) for file in files}
        if files:
            series = run.series.get("episode/return")
            parts = [
                rows.read(progress) if file == path else _superseded(rows.read(progress), _resume_of(file))
                for file, rows in self._own.items()
            ]
            logged = replace(
                Episodes.joined(parts) if len(parts) > 1 else parts[0],
                unit=step_axis_unit(run, series) if series else StepUnit.ENV_STEP,
                problem=next((part.problem for part in parts if part.problem), ""),
            )
        else:
            logged = _from_curves(run)
        logs = _own_logs(run, logged)
        if run.kept_episodes:
            logged = _with_kept(run, logged, logs)
        unit = logged.unit if len(logged) else _unit_of_videos(run)

        known, self._recorded = self._recorded, {}
        every_video = run.superseded_videos + run.videos
        for video in progress.over(every_video):
            self._recorded[video] = known.get(video) or _recorded_row(video)
        videos: dict[int, Video] = {}
        rows: list[_Row] = []
        for mark in place(run, every_video, unit, video_factor):
            step = mark.step if mark.aligned and mark.step is not None else np.nan
            row = None if mark.item.superseded else _row_of(run, mark.item, step, logged)
            if row is None or row in videos:
                row = len(logged) + len(rows)
                columns, counters = self._recorded[mark.item]
                resume = {SUPERSEDED: _resume_of(mark.item.file.parent)} if mark.item.superseded else {}
                rows.append((columns | {STEP: step} | resume, counters))
            videos[row] = mark.item
        every = Episodes.joined([logged, _table(rows)])
        tidied = {**every.columns, RETURN: without_rounding_error(every.columns[RETURN])}
        places = [tidied.pop(name, np.full(len(every), np.nan)) for name in (_LOG, _OFFSET)]
        records = np.nan_to_num(np.column_stack(places), nan=-1).astype(np.int64)
        trained = len(logged) - int(np.nansum(tidied.get(EVALUATION, 0)))
        table = Episodes(tidied, every.counters, videos, unit, logged.problem, trained, logs, records)
        return with_texts(table, *self._texts.episodes(run, unit, progress))


class _OwnRows:
    def __init__(self, path: Path) -> None:
        self.path, self._tail = path, Tail(path)
        self._episodes, self._damaged = Episodes.blank(0), 0

    def read(self, progress: Progress) -> Episodes:
        stamp = Stamp.of(self.path.stat())
        if self._tail.rewound(stamp):
            self._episodes, self._damaged = Episodes.blank(0), 0
        parts = [self._episodes]
        try:
            for block in self._tail.lines(stamp, _CHUNK_BYTES):
                rows = [_own_row(line) for line in block.splitlines() if line.strip()]
                self._damaged += rows.count(None)
                parts.append(_table(filter(None, rows)))
                progress.report(self._tail.offset, stamp.size)
        finally:  # what the tail has passed must be kept, also after a cancel
            self._episodes = Episodes.joined(parts)
        problem = f"Skipped {counted(self._damaged, 'damaged line')} of {self.path}" if self._damaged else ""
        return replace(self._episodes, problem=problem)


def _own_logs(run: Run, logged: Episodes) -> list[Path]:
    count = int(np.nanmax(logged.columns[_LOG])) + 1 if _LOG in logged.columns else 0
    return [run.path / episode_log_name(number) for number in range(count)]


def _with_kept(run: Run, logged: Episodes, logs: list[Path]) -> Episodes:
    """What a recorder kept, each in the row that the run's own log has for it, or in a new one. Adds to `logs`."""
    batches = run.kept_episodes
    numbers = {file: len(logs) + at for at, file in enumerate(dict.fromkeys(batch.file for batch in batches))}
    logs += numbers
    fields = {STEP: "steps", RETURN: "returns", LENGTH: "lengths", ENDED: "terminated", _OFFSET: "offsets"}
    kept = {
        name: np.concatenate([getattr(each, key) for each in batches]).astype(float) for name, key in fields.items()
    }
    kept[_LOG] = np.repeat([float(numbers[batch.file]) for batch in batches], list(map(len, batches)))
    kept[SUPERSEDED] = np.where(np.concatenate([batch.superseded for batch in batches]), 1, np.nan)
    kept[EVALUATION] = np.repeat([1 if batch.evaluation else np.nan for batch in batches], list(map(len, batches)))
    kept[_LOG][np.repeat([not batch.repeats for batch in batches], list(map(len, batches)))] = np.nan
    current = np.isnan(kept[SUPERSEDED]) & np.isnan(kept[EVALUATION])
    kept = {name: column for name, column in kept.items() if not np.isnan(column).all() or name == RETURN}
    rows = np.full(len(current), -1, np.int64)
    # Beneath a frame skip, a recorder counts other lengths than the run's log.
    for keys in [STEP, LENGTH], [STEP]:
        own, free = np.flatnonzero(current & (rows < 0)), np.setdiff1d(np.arange(len(logged)), rows)
        at = _rows_of_kept(_some(kept, own), _some(logged.columns, free), keys)
        rows[own[at >= 0]] = free[at[at >= 0]]
    found = rows >= 0
    columns = {name: column.copy() for name, column in logged.columns.items()}
    for name, column in kept.items():
        columns.setdefault(name, np.full(len(logged), np.nan))[rows[found]] = column[found]
    rest = np.flatnonzero(~found)
    is_evaluation = kept[EVALUATION][rest] == 1 if EVALUATION in kept else np.zeros(len(rest))
    rest = rest[np.lexsort((kept[STEP][rest], is_evaluation))]
    parts = [Episodes(columns, logged.counters), Episodes(_some(kept, rest))]
    return replace(Episodes.joined(parts), unit=logged.unit or StepUnit.ENV_STEP, problem=logged.problem)


def _some(columns: Mapping[str, Floats], rows: Ints) -> dict[str, Floats]:
    return {name: column[rows] for name, column in columns.items()}


def _rows_of_kept(kept: Mapping[str, Floats], logged: Mapping[str, Floats], keys: list[str]) -> Ints:
    """By these columns and by return; -1 where there is no such row."""
    # In order of return, so that those which end together pair up whichever was written first.
    own, theirs = (np.argsort(each[RETURN], kind="stable") for each in (kept, logged))
    at = paired(
        np.column_stack([kept[name][own] for name in keys]),
        np.column_stack([logged[name][theirs] for name in keys]),
    )
    own, theirs = own[at >= 0], theirs[at[at >= 0]]
    agree = same_numbers(kept[RETURN][own], logged[RETURN][theirs])
    rows = np.full(len(kept[STEP]), -1, np.int64)
    rows[own[agree]] = theirs[agree]
    return rows


def _resume_of(entry: Path) -> float:
    """Of an entry in one of the `superseded_folders`."""
    return float(entry.parent.name) if entry.parent.name.isdecimal() else 0.0


def _superseded(episodes: Episodes, resume: float) -> Episodes:
    return replace(episodes, columns={**episodes.columns, SUPERSEDED: np.full(len(episodes), resume)})


def _own_row(line: bytes) -> _Row | None:
    try:
        stored = json.loads(line)
        columns = {STEP: stored["step"], RETURN: stored["return"], LENGTH: stored["length"]}
        if "kept" in stored:
            log, offset = map(int, stored["kept"])
            columns |= {_LOG: log, _OFFSET: offset} if 0 <= log < _MOST_LAUNCHES and 0 <= offset < 2**53 else {}
        return _numbers(columns | {ENDED: stored.get("terminated")}), _numbers(stored.get("counters", {}))
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError, RecursionError):
        return None


def _numbers(values: Mapping[str, Any]) -> dict[str, float]:
    return {name: float(value) for name, value in values.items() if value is not None}


def _table(rows: Iterable[_Row]) -> Episodes:
    rows = list(rows)
    own = dict.fromkeys([*Episodes.blank(0).columns, *(name for columns, _ in rows for name in columns)])
    names = own, dict.fromkeys(name for _, counters in rows for name in counters)
    columns, counters = (
        {name: np.array([row[part].get(name, np.nan) for row in rows], np.float64) for name in names[part]}
        for part in (0, 1)
    )
    return Episodes(columns, counters)


def _recorded_row(video: Video) -> _Row:
    # Damaged signals cost only their cells. The replay says why, when the episode is opened.
    with suppress(InputError, OSError, AttributeError, TypeError, ValueError):
        if video.signals_file:
            signals = read_signals(video.signals_file)
            told = {RETURN: signals.returns[-1], LENGTH: signals.steps, ENDED: signals.terminated}
            return _numbers(told), _numbers(signals.details.get("counters") or {})
    return _numbers({RETURN: video.episode_return}), {}


def _row_of(run: Run, video: Video, step: float, logged: Episodes) -> int | None:
    """A video that is numbered by episode, or filmed in training, is of the logged episode that ended at its step."""
    is_recorders = video.tag == EVAL_TAG and video.file.name.endswith(FRAMES_SUFFIX)
    is_filmed = (video.tag == TRAIN_TAG or is_recorders) and video.episode_return is not None
    if not is_filmed and video.step_unit is not StepUnit.EPISODE:
        return None
    if not is_filmed and EVALUATION in logged.columns and films_evaluation(run, video):
        rows = _evaluations_numbered(video.step or 0, step, logged)
    else:
        rows = np.flatnonzero((logged.columns[STEP] == step) & ~logged.superseded)
    if is_filmed and video.episode_return is not None:
        rows = rows[same_numbers(logged.columns[RETURN][rows], video.episode_return)]
    # An evaluation environment numbers its episodes too, and several may end at one step. Then the lengths differ.
    errors = np.abs(logged.columns[LENGTH][rows] + 1 - video.frames)
    return int(rows[np.nanargmin(errors)]) if (errors <= 2).any() else None


def _evaluations_numbered(number: int, step: float, logged: Episodes) -> Ints:
    """That episode of each evaluation environment that had a recorder, the nearest to `step` first."""
    rows = np.flatnonzero(logged.columns[EVALUATION] == 1)
    rows = rows[logged.columns[_OFFSET][rows].argsort(kind="stable")]
    logs = np.nan_to_num(logged.columns.get(_LOG, np.zeros(len(logged)))[rows], nan=-1)
    rows = np.concatenate([rows[logs == log][number : number + 1] for log in np.unique(logs)])
    return rows[np.abs(logged.columns[STEP][rows] - step).argsort(kind="stable")]


def _unit_of_videos(run: Run) -> StepUnit | None:
    if tag := return_tag(run):
        return step_axis_unit(run, run.series[tag])
    return next((video.step_unit for video in run.videos if video.step_unit), None)


def _from_curves(run: Run) -> Episodes:
    """Means over episodes, which most logs hold, make no rows."""
    tags = next((tags for tags in PER_EPISODE_TAGS if run.series.get(tags.return_tag)), None)
    if tags is None and "factory" in run.formats and run.series:
        tags = EpisodeTags("", "", "")
    if tags is None:
        return Episodes.blank(0)
    return_name, length_name, prefix = tags
    lead = run.series.get(return_name) or max(run.series.values(), key=len)
    kept = lead.current_positions()
    named = {RETURN: return_name, LENGTH: length_name}
    columns = {name: _beside(lead, run.series[tag]) for name, tag in named.items() if tag in run.series}
    counters = {
        tag.removeprefix(prefix): _beside(lead, series)
        for tag, series in run.series.items()
        if tag.startswith(prefix) and tag not in tags and series.step_unit == lead.step_unit and len(series)
    }
    columns = {**Episodes.blank(len(kept)).columns, **columns, STEP: axis_steps(run, lead)[kept]}
    return Episodes(columns, counters, unit=step_axis_unit(run, lead))


def _beside(lead: Series, other: Series) -> Floats:
    """A value for each episode of `lead`. Where several end at one step, only a value for each can be told apart."""
    steps, kept = unwrapped(lead.steps)[lead.current_positions()], other.current_positions()
    other_steps = unwrapped(other.steps)[kept]
    first, own_first = (each.searchsorted(steps) for each in (other_steps, steps))
    paired = other_steps.searchsorted(steps, "right") - first == steps.searchsorted(steps, "right") - own_first
    values = np.full(len(steps), np.nan)
    values[paired] = other.values[kept][(first + np.arange(len(steps)) - own_first)[paired]]
    return values
