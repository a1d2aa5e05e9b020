"""Reads the files of samples that a run lists, and joins them with what its curves and settings say of them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...base.errors import InputError, describe
from ...base.progress import Progress
from ...formats.fileio.damage import errors_naming
from ...formats.reader import Stamp
from ...formats.samples.reading import SampleFile
from ...formats.samples.rows import ADVANTAGE, sample_of
from ...formats.samples.sniffing import WANDB_TABLE
from ...formats.tables.rows import check_width
from ...remote.fetching import fetch_files
from ...runs import Floats, Ints, Run, StepUnit, Text
from ...runs.tags import is_evaluation, return_tag
from ...runs.text_episode import sample_files
from .attempts import superseded_by
from .blocks import MOST_ROWS, SampleBlock
from .cut_off import cut_by_length
from .table import ListedBlock, TextEpisodes

_PART = "rewards/"
_TRAINING_CUT_SHARES = ("train/completions/clipped_ratio", "completions/clipped_ratio", "response_length/clip_ratio")
_EVALUATION_CUT_SHARES = ("eval/completions/clipped_ratio", "eval_completions/clipped_ratio")
_TRL_EVALUATIONS = ("eval/reward", "eval_reward")
_TRL_TAG = "completions"


class TextFinder:
    """Reads only what is new since it was last asked about the same run."""

    def __init__(self) -> None:
        self._files: dict[Path, _FollowedSamples] = {}

    def episodes(self, run: Run, unit: StepUnit | None, progress: Progress) -> tuple[TextEpisodes | None, list[str]]:
        """With steps in `unit`, and what could not be read."""
        listed = {text.samples_file: text for text in sample_files(run) if text.samples_file}
        self._files = {path: self._files.get(path) or _FollowedSamples(path) for path in listed}
        if listed:
            fetch_files(list(listed), progress)
        tag = return_tag(run)
        main_unit = run.series[tag].step_unit if tag else unit
        read = [(listed[path], file.read(progress)) for path, file in progress.over(list(self._files.items()))]
        blocks = [
            ListedBlock(text, text.step_unit or main_unit, block)
            for (text, some), following in zip_longest(read, read[1:])
            if not (following and _is_logged_again(text, some, *following))
            for block in some
        ]
        problems = [problem for file in self._files.values() for problem in file.problems]
        return _joined(run, blocks, unit) if blocks else None, problems


class _FollowedSamples:
    def __init__(self, path: Path) -> None:
        self._start(path)

    def _start(self, path: Path) -> None:
        self._file, self._rows_read = SampleFile(path), 0
        self._blocks: list[SampleBlock] = []
        self._names: set[str] = set()
        self._failure = ""
        self._textless: list[int] = []

    @property
    def problems(self) -> list[str]:
        found = [*self._file.problems, *filter(None, [self._failure])]
        if rows := self._textless:
            more = f", nor have {len(rows) - 1:,} more" * (len(rows) > 1)
            found.append(f"{self._file.path}: row {rows[0] + 1:,} has no prompt, answer or messages{more}")
        return found

    def read(self, progress: Progress) -> list[SampleBlock]:
        path = self._file.path
        try:
            if self._file.is_current(stamp := Stamp.of(path.stat())):
                return self._blocks
            if self._failure or self._file.was_rewritten(stamp):
                self._start(path)
            for rows in self._file.new_rows(stamp, progress):
                for start in range(0, len(rows), MOST_ROWS):
                    self._add(rows[start : start + MOST_ROWS])
                    progress.check()
        except (InputError, OSError) as error:
            self._failure = describe(error)
        except BaseException:  # after a cancel, rows that were read would be missing
            self._start(path)
            raise
        return self._blocks

    def _add(self, rows: Sequence[Mapping[str, object]]) -> None:
        samples = dict(enumerate(map(sample_of, rows), self._rows_read))
        self._rows_read += len(rows)
        self._textless += [offset for offset, sample in samples.items() if sample is None]
        if valid := {offset: sample for offset, sample in samples.items() if sample}:
            self._names.update(name for sample in valid.values() for name in sample.numbers)
            with errors_naming(self._file.path):
                check_width(len(self._names))
            self._blocks.append(SampleBlock.of(list(valid), list(valid.values())))


def _is_logged_again(text: Text, blocks: list[SampleBlock], later: Text, later_blocks: list[SampleBlock]) -> bool:
    """A script may log one W&B table again and again as it grows, and TRL logs its last twice."""
    if not (
        str(text.samples_file).endswith(WANDB_TABLE) and text.tag == later.tag and len(blocks) <= len(later_blocks)
    ):
        return False
    return all(
        np.array_equal(own.steps, other.steps[: len(own)], equal_nan=True)
        and own.previews == other.previews[: len(own)]
        for own, other in zip(blocks, later_blocks, strict=False)
    )


def _written_steps(listed: Text, block: SampleBlock) -> Floats:
    """A row's own, or else its file's. A W&B run's curves may count its calls, of which a row knows nothing."""
    of_file = np.full(len(block), np.nan if listed.step is None else listed.step, float)
    if listed.step_unit is StepUnit.INDEX and len(np.unique(block.steps)) == 1:
        return of_file
    return np.where(np.isnan(block.steps), of_file, block.steps)


def _joined(run: Run, blocks: Sequence[ListedBlock], unit: StepUnit | None) -> TextEpisodes:
    sizes = [len(each.block) for each in blocks]

    def column(name: str) -> NDArray[np.generic]:
        return np.concatenate([getattr(each.block, name) for each in blocks])

    def by_file(values: Iterable[object]) -> Floats:
        return np.repeat(np.array(list(values), float), sizes)

    written = np.concatenate([_written_steps(each.listed, each.block) for each in blocks])
    numbers = {
        name: np.concatenate([each.block.numbers.get(name, np.full(len(each.block), np.nan)) for each in blocks])
        for name in dict.fromkeys(name for each in blocks for name in each.block.numbers)
    }
    rewards: Floats = column("rewards").astype(float)
    weights: dict[str, float | None] = {name: None for name in numbers if name.startswith(_PART)}
    is_trl = (by_file(each.listed.tag == _TRL_TAG for each in blocks) == 1) & ("num_generations" in run.hparams)
    totals_names = {name for each in blocks for name in each.block.reward_names if not _is_trl_function(run, name)}
    numbers = {name: values for name, values in numbers.items() if name not in totals_names}
    rewards[is_trl & (by_file(each.block.reward_names.isdisjoint(totals_names - {""}) for each in blocks) == 1)] = (
        np.nan
    )
    if (is_trl & np.isnan(rewards)).any() and (functions := _trl_weights(run, list(numbers))):
        parts = np.array([numbers[name] * weight for name, weight in functions.items()])
        totals = np.where(np.isnan(parts).all(axis=0), np.nan, np.nansum(parts, axis=0))
        rewards, weights = np.where(is_trl & np.isnan(rewards), totals, rewards), {**weights, **functions}
    evaluation = by_file(is_evaluation(each.listed.tag) for each in blocks) == 1
    last_files = {(each.listed.tag, each.listed.step): each.listed for each in blocks}
    is_last = by_file(last_files[each.listed.tag, each.listed.step] is each.listed for each in blocks) == 1
    evaluation |= _trl_evaluations(run, written, rewards, is_trl & is_last)
    tags = {tag: number for number, tag in enumerate(run.texts)}
    batches = _numbered(by_file(tags[each.listed.tag] for each in blocks), np.nan_to_num(written, nan=-1), evaluation)
    resumes = np.full(len(written), np.nan)
    if (tag := return_tag(run)) and (curve := run.series[tag]).restarts:
        files = _numbered(np.repeat([hash(each.listed.samples_file) for each in blocks], sizes))
        is_on_curve = by_file(each.unit == curve.step_unit for each in blocks) == 1
        resumes = superseded_by(curve, np.where(is_on_curve, written, np.nan), batches, files)
    groups = _numbered(batches, np.nan_to_num(resumes), column("group_keys"))
    if is_trl.any():
        groups = _numbered(groups, _trl_repeats(run, groups, evaluation) * is_trl)
    cut_share = np.where(
        evaluation, _values_at(run, _EVALUATION_CUT_SHARES, written), _values_at(run, _TRAINING_CUT_SHARES, written)
    )
    cut_share[~np.isnan(resumes)] = np.nan
    cut_off: Floats = column("cut_off").astype(float)
    cut_off = np.where(np.isnan(cut_off), cut_by_length(numbers, run.hparams, len(cut_off)), cut_off)
    cut_off = np.where(np.isnan(cut_off) & np.isin(cut_share, (0, 1)), cut_share, cut_off)
    steps = np.concatenate(
        [
            _converted(run, some, each.unit, unit)
            for each, some in zip(blocks, np.split(written, np.cumsum(sizes)[:-1]), strict=True)
        ]
    )
    prompts = _numbered(column("prompt_keys"))
    return TextEpisodes(
        blocks, written, steps, rewards, numbers, weights, groups, prompts, evaluation, cut_off, cut_share, resumes
    )


def _numbered(*keys: NDArray[np.generic]) -> Ints:
    """A number for each distinct combination, in the order in which they first appear."""
    codes = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        own = np.unique(key, return_inverse=True)[1]
        _, firsts, codes = np.unique(codes * len(own) + own, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[codes]


def _converted(run: Run, steps: Floats, unit: StepUnit | None, to_unit: StepUnit | None) -> Floats:
    if unit == to_unit or to_unit is None:
        return steps
    distinct, codes = np.unique(steps, return_inverse=True)
    return np.array([run.convert_step(step, unit, to_unit) for step in distinct.tolist()], float)[codes]


def _values_at(run: Run, tags: Sequence[str], steps: Floats) -> Floats:
    """Of the first of these curves that the run has. NaN where it has no point at the step."""
    series = next((run.series[tag] for tag in tags if tag in run.series), None)
    if series is None:
        return np.full(len(steps), np.nan)
    kept = series.current_positions()
    values = dict(zip(series.steps[kept].tolist(), series.values[kept].tolist(), strict=True))
    distinct, codes = np.unique(steps, return_inverse=True)
    return np.array([values.get(step, np.nan) for step in distinct.tolist()])[codes]


def _is_trl_function(run: Run, name: str) -> bool:
    return f"train/rewards/{name}/mean" in run.series or f"rewards/{name}/mean" in run.series


def _trl_weights(run: Run, names: Sequence[str]) -> dict[str, float]:
    """TRL saves no total. Its reward functions' columns come first, then what those logged besides."""
    names = [name for name in names if name != ADVANTAGE]
    logged = [name for name in names if _is_trl_function(run, name)]
    match run.hparams.get("reward_weights", ""):
        case None:
            return dict.fromkeys(logged, 1.0)
        case [*weights] if all(isinstance(weight, int | float) for weight in weights):
            functions = logged or names[: len(weights)]
            return dict(zip(functions, weights, strict=True)) if len(functions) == len(weights) else {}
    return {}


def _trl_evaluations(run: Run, steps: Floats, rewards: Floats, is_trl: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """An evaluation writes its step's file again, or a second W&B table, with the latest batch's worth of answers.

    Where it had fewer, training's come before them, and only its own have the mean reward that it logged.
    """
    logged = _values_at(run, _TRL_EVALUATIONS, steps)
    found = is_trl & ~np.isnan(logged)
    for step in np.unique(steps[found]):
        rows = np.flatnonzero(found & (steps == step))[::-1]
        means = np.cumsum(rewards[rows]) / np.arange(1, len(rows) + 1)
        size = _group_size(run, evaluation=True)
        fitting = np.flatnonzero(np.isclose(means, logged[rows[0]], rtol=1e-5, atol=1e-6)[size - 1 :: size])
        if len(fitting):
            found[rows[(fitting[-1] + 1) * size :]] = False
    return found


def _trl_repeats(run: Run, groups: Ints, evaluation: NDArray[np.bool_]) -> Ints:
    """A prompt that a batch has twice makes two groups. This counts which of them each answer is in."""
    order = np.argsort(groups, kind="stable")
    places = np.empty(len(groups), np.int64)
    places[order] = np.arange(len(groups)) - groups[order].searchsorted(groups[order])
    return places // np.where(evaluation, _group_size(run, evaluation=True), _group_size(run, evaluation=False))


def _group_size(run: Run, evaluation: bool) -> int:
    size = (evaluation and run.hparams.get("num_generations_eval")) or run.hparams.get("num_generations")
    return int(size) if isinstance(size, int | float) and 1 <= size < 2**31 else 2**31
