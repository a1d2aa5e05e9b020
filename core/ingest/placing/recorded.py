"""Puts what `EpisodeRecorder` kept on the steps of the run that it joins, and tells training from evaluation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ...formats.episode_log.batches import EpisodeBatch
from ...formats.episode_log.frames import VIDEO_KEY
from ...formats.episode_log.records import ENDING_BITS, REDUCTIONS_KEY, EpisodeEnding
from ...runs import Floats, Ints, KeptEpisodes, Problem, Restart, Run, Series, StepMap, StepUnit, Video
from ...runs.kept import EVAL_TAG, TRAIN_TAG
from ...runs.stacks import COUNTER_PREFIX, MONITOR, STACKS
from ...runs.system import training_series
from ...runs.tags import is_evaluation
from .launches import VectorLaunch, vector_launches
from .point_matching import matched_points
from .step_fitting import LoggedSteps, extended, fitted_steps

RETURN_TAG, LENGTH_TAG = "episode/return", "episode/length"
FOUND_SHARE = 0.2
"""Of the episodes that are trained on, a curve has at least these. Some scripts log only the first of a step."""
LONGEST_LAG_S = 300.0


@dataclass(eq=False)
class _PlacedLaunch:
    launch: VectorLaunch
    steps: Floats
    in_log: bool | None = None
    """Whether the run's log shows that these were trained on. None where it logged nothing meanwhile."""
    is_evaluation: bool = False
    superseded: NDArray[np.bool_] = field(init=False)

    def __post_init__(self) -> None:
        self.superseded = np.zeros(len(self.steps), bool)


def with_recorded_episodes(run: Run, batches: Sequence[EpisodeBatch]) -> Run:
    every = vector_launches(batches)
    placed = [_PlacedLaunch(launch, launch.counts.astype(np.float64)) for launch in every if len(launch)]
    if not placed:
        return run
    curves = _episode_curves(run)
    if curves:
        _match(placed, *curves)
    is_matched = any(each.in_log for each in placed)
    if not is_matched:
        _fit(run, placed, every)
    _find_evaluations(run, placed)
    training = [each for each in placed if not each.is_evaluation]
    evaluations = [each.launch for each in placed if each.is_evaluation]
    if curves and _sums_frames(*curves, training):
        run = _with_monitor_on_steps(run, training, evaluations, every)
    else:
        _count_on(training, evaluations, every)
    for each in placed:
        if each.is_evaluation:
            each.steps = _steps_of_evaluation(run, each.launch.times, training)
    series, logs = run.series, [log for each in training for log in each.launch.logs]
    counters = {name for log in logs for name in log.counters if COUNTER_PREFIX + name not in series}
    needs_returns = not curves and RETURN_TAG not in series
    if training and (needs_returns or counters):
        series = dict(sorted((_own_curves(training, needs_returns, counters) | dict(series)).items()))
    reductions = [log.header.get(REDUCTIONS_KEY, {}) for log in logs]
    reduced = {name: sorted({each[name] for each in reductions if name in each}) for name in counters}
    by_clock = "its count of steps is not the run's, so its episodes lie by the clock, which is only approximate"
    doubts = [Problem(each.launch.logs[0].file, by_clock) for each in training if each.in_log is False]
    return replace(
        run,
        series=series,
        counter_reductions={**run.counter_reductions, **reduced},
        kept_episodes=tuple(kept for each in placed for kept in _kept(each)),
        videos=run.videos + tuple(video for each in placed for video in _videos(each)),
        problems=run.problems + tuple(doubts),
    )


def _episode_curves(run: Run) -> tuple[Series, Series | None] | None:
    tags = next((stack.episodes for stack in STACKS if stack.episodes and stack.episodes[0] in run.series), None)
    if tags is None:
        return None
    returns, lengths = run.series[tags.return_tag], run.series.get(tags.length_tag)
    if lengths is None or not len(returns) - 1 <= len(lengths) <= len(returns):
        return returns, None
    return returns, lengths


def _logged_steps(run: Run) -> LoggedSteps | None:
    timed = [
        series
        for tag, series in training_series(run).items()
        if series.step_unit is StepUnit.ENV_STEP and not is_evaluation(tag) and np.isfinite(series.wall_times).all()
    ]
    if (series := max(timed, key=len, default=None)) is None:
        return None
    order = np.argsort(series.wall_times, kind="stable")
    return LoggedSteps(series.wall_times[order], series.steps[order].astype(np.float64))


def _fit(run: Run, placed: Sequence[_PlacedLaunch], every: Sequence[VectorLaunch]) -> None:
    if logged := _logged_steps(run):
        starts_s = np.concatenate([launch.start_times for launch in every])
        for each in placed:
            each.steps, each.in_log = fitted_steps(each.launch, logged, starts_s)


def _sums_frames(returns: Series, lengths: Series | None, training: Sequence[_PlacedLaunch]) -> bool:
    """A monitor file's steps add up its lengths. Beneath a frame skip, those are more than the learner took."""
    if returns.tag not in MONITOR.returns or lengths is None or lengths.steps[-1] != lengths.values.sum():
        return False
    return any(each.in_log and each.launch.records["length"].sum() > each.launch.counts[-1] for each in training)


def _with_monitor_on_steps(
    run: Run, training: Sequence[_PlacedLaunch], evaluations: Sequence[VectorLaunch], every: Sequence[VectorLaunch]
) -> Run:
    """Places the episodes by the recorder's count, and moves each of the monitor's points to its episode."""
    assert MONITOR.episodes
    prefix, matched = MONITOR.episodes.prefix, [each for each in training if each.in_log]
    frames, firsts = np.unique(np.concatenate([each.steps for each in matched]), return_index=True)
    for each in training:
        each.steps, each.in_log = each.launch.counts.astype(np.float64), None
    others = {tag: series for tag, series in run.series.items() if not tag.startswith(prefix)}
    _fit(replace(run, series=others), training, every)
    _count_on(training, evaluations, every)
    steps = np.concatenate([each.steps for each in matched])[firsts]

    def moved(sums: Ints | Floats) -> Ints:
        return extended(sums, np.append(0, frames), np.append(0, steps)).round().astype(np.int64)

    series = {
        tag: each if tag in others else replace(each, steps=moved(each.steps), lineage=object())
        for tag, each in run.series.items()
    }
    step_maps = dict(run.step_maps)
    if StepUnit.EPISODE in step_maps:
        ends = series[MONITOR.episodes.return_tag].steps.astype(np.int64)
        step_maps[StepUnit.EPISODE] = StepMap(np.arange(len(ends)), ends)
    return replace(run, series=series, step_maps=step_maps)


def _match(placed: Sequence[_PlacedLaunch], returns: Series, lengths: Series | None) -> None:
    """Gives each episode the step of its point. The others lie between those, by the recorder's count."""
    records = np.concatenate([each.launch.records for each in placed])
    times = np.concatenate([each.launch.times for each in placed])
    if is_timed := bool(np.isfinite(returns.wall_times).all()):
        places, their_places, reach = times - np.spacing(records["time_s"]), returns.wall_times, LONGEST_LAG_S
    else:
        places, their_places, reach = np.concatenate([each.steps for each in placed]), returns.steps * 1.0, 1e18
    own = records["episode_return"], records["length"].astype(np.float64)
    follow = is_timed and returns.tag not in MONITOR.returns  # that wrapper writes on either side of the recorder
    points = matched_points(own[:1], places, [returns.values], their_places, reach, follow)
    if lengths is not None:
        count = len(lengths)
        surer = matched_points(
            own, places, [returns.values[:count], lengths.values], their_places[:count], reach, follow
        )
        # Beneath a frame skip, the recorder counts other lengths.
        points = surer if 2 * (surer >= 0).sum() > (points >= 0).sum() else points
    superseded, last_s = returns.superseded, returns.wall_times.max() if is_timed else np.inf
    for each, found in zip(placed, np.split(points, np.cumsum([len(it.launch) for it in placed])[:-1]), strict=True):
        launch, has = each.launch, found >= 0
        if has.any() and has.sum() >= FOUND_SHARE * (launch.times <= last_s).sum():
            steps = returns.steps[found[has]].astype(np.float64)
            each.in_log, each.steps = True, extended(launch.counts, launch.counts[has], steps)
            each.steps[has] = steps
            each.superseded = superseded[found[has]][(np.cumsum(has) - 1).clip(0)]


def _find_evaluations(run: Run, placed: Sequence[_PlacedLaunch]) -> None:
    """An environment is one if the same program trained on another: as the log shows, or before and after it."""
    unnamed = []
    for each in placed:
        folder, told = each.launch.logs[0].file.parent, each.launch.header.get("evaluation")
        is_named = not run.path.is_relative_to(folder) and is_evaluation(folder.name)
        each.is_evaluation = bool(told) if told is not None else (is_named and not each.in_log)
        unnamed += [each] if told is None and not each.is_evaluation else []
    trained = [each for each in placed if each.in_log] or [each for each in placed if each.in_log is False][:1]
    trainers = {pid for each in trained for pid in each.launch.pids}
    until_s: dict[int, float] = {}
    for each in placed:
        launch, pid = each.launch, next(iter(each.launch.header.get("pids", ())), 0)
        if each in unnamed and each not in trained:
            each.is_evaluation = bool(trainers & launch.pids) or launch.times[0] < until_s.get(pid, 0)
        if not each.is_evaluation:
            until_s |= dict.fromkeys(launch.pids, float(launch.times[-1]))


def _count_on(
    training: Sequence[_PlacedLaunch], evaluations: Sequence[VectorLaunch], every: Sequence[VectorLaunch]
) -> None:
    """Where no log says otherwise, a step counts all that were taken in this run until then."""
    launches = [launch for launch in every if launch not in evaluations and not launch.header.get("evaluation")]
    known = [each for each in training if each.in_log is not None]
    if len(launches) > 1 and not known:
        times = np.concatenate([launch.progress[0] for launch in launches])
        order = np.argsort(times, kind="stable")
        gains = np.concatenate([np.diff(launch.progress[1], prepend=0) for launch in launches])
        times, totals = times[order], np.append(0, np.cumsum(gains[order]))
        for each in training:
            own_times, own_counts = each.launch.progress
            ended_s = own_times[own_counts.searchsorted(each.launch.counts)]
            own = np.append(0, own_counts)[own_times.searchsorted(ended_s)]
            each.steps = each.steps + totals[times.searchsorted(ended_s)] - own
    for each in training:
        if each.in_log is None and (first_step := each.launch.header.get("first_step")) is not None:
            each.steps = each.launch.counts.astype(np.float64) + first_step
        elif each.in_log is None and (earlier := [it for it in known if it.launch.began_s < each.launch.began_s]):
            each.steps = each.launch.counts.astype(np.float64) + float(earlier[-1].steps[-1])


def _steps_of_evaluation(run: Run, times: Floats, training: Sequence[_PlacedLaunch]) -> Floats:
    """That of the evaluation's point, where one lies between the training episodes before and after."""
    known_s = np.concatenate([[-np.inf], *(each.launch.times for each in training), [np.inf]])
    known = np.concatenate([[0], *(each.steps for each in training), [np.inf]])
    order = np.argsort(known_s, kind="stable")
    known_s, known = known_s[order], known[order]
    after = known_s.searchsorted(times)
    steps = known[after - 1]
    if logged := _logged_steps(run):
        reached = np.append(0, logged.steps)[logged.times.searchsorted(times)]
        steps = np.where(reached <= known[after], np.maximum(steps, reached), steps)
    for tag, series in run.series.items():
        if is_evaluation(tag) and series.step_unit is StepUnit.ENV_STEP:
            if np.isfinite(series.wall_times).all():
                at = series.wall_times.searchsorted(times).clip(max=len(series) - 1)
                fits = (times <= series.wall_times[at]) & (series.wall_times[at] <= known_s[after])
            else:
                at = series.steps.searchsorted(steps).clip(max=len(series) - 1)
                fits = (steps <= series.steps[at]) & (series.steps[at] <= known[after])
            return np.where(fits, series.steps[at], steps)
    return steps


def _own_curves(training: Sequence[_PlacedLaunch], with_returns: bool, counters: Iterable[str]) -> dict[str, Series]:
    """With returns, it also marks what was superseded when a launch went back to an earlier step."""
    times = np.concatenate([np.maximum.accumulate(each.launch.times) for each in training])
    order = np.argsort(times, kind="stable")
    steps = np.concatenate([each.steps for each in training]).round()[order]
    records = np.concatenate([each.launch.records for each in training])[order]
    firsts = np.argsort(order)[np.cumsum([0, *(len(each.steps) for each in training[:-1])])]
    restarts = [
        Restart(float(steps[first] - each.launch.counts[0] + 1), int(first))
        for each, first in zip(training, firsts, strict=True)
        if first and steps[first] - each.launch.counts[0] > 0 and steps[first] < steps[first - 1]
    ]
    curves = {}
    for counter in counters:
        columns = zip(*(each.launch.counter(counter) for each in training), strict=True)
        tag, (values, has) = COUNTER_PREFIX + counter, (np.concatenate(parts)[order] for parts in columns)
        own = [each._replace(end=int(has[: each.end].sum())) for each in restarts]
        if has.any():
            curves[tag] = Series.of(tag, steps[has], values[has], times[order][has], StepUnit.ENV_STEP, own)
    if not with_returns:
        return curves
    curves |= {
        tag: Series.of(tag, steps, records[name], times[order], StepUnit.ENV_STEP, restarts)
        for tag, name in ((RETURN_TAG, "episode_return"), (LENGTH_TAG, "length"))
    }
    lost = curves[RETURN_TAG].superseded[np.argsort(order)]
    for each, part in zip(training, np.split(lost, np.cumsum([len(it.steps) for it in training])[:-1]), strict=True):
        each.superseded = part
    return curves


def _kept(placed: _PlacedLaunch) -> Iterator[KeptEpisodes]:
    launch = placed.launch
    repeats = all(log.header.get("repeats") is not False for log in launch.logs)
    for number, log in enumerate(launch.logs):
        if (own := launch.log_numbers == number).any():
            records = launch.records[own]
            yield KeptEpisodes(
                log.file,
                launch.offsets[own],
                steps=placed.steps[own].round().astype(np.int64),
                lengths=records["length"].astype(np.int64),
                returns=records["episode_return"].astype(np.float64),
                terminated=records["flags"] & ENDING_BITS == EpisodeEnding.TERMINATED,
                superseded=placed.superseded[own],
                evaluation=placed.is_evaluation,
                repeats=repeats,
            )


def _videos(placed: _PlacedLaunch) -> Iterator[Video]:
    launch, tag = placed.launch, EVAL_TAG if placed.is_evaluation else TRAIN_TAG
    for number, log in enumerate(launch.logs):
        for key, told in log.header.items():
            if key.startswith(VIDEO_KEY):
                file, size = log.file.with_name(told["file"]), (told["frames"], told["height"], told["width"])
                is_it = (launch.log_numbers == number) & (launch.offsets == int(key.removeprefix(VIDEO_KEY)))
                for row in np.flatnonzero(is_it):
                    step, earned = round(placed.steps[row]), float(launch.records["episode_return"][row])
                    yield Video(file, tag, step, StepUnit.ENV_STEP, *size, told["fps"], episode_return=earned)
