"""Weighs the evidence for whose a file is, among the Stable-Baselines3 trainings of one project."""

import math
import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from ...formats.reader import RunKey
from ...formats.sb3.training_start import TrainingStart
from ..placing.log_clock import AFTER_TRAINING_S
from .event_matching import PartKey
from .joining import Member
from .siblings import name_in
from .trainings import EVALUATIONS, Timeline, Training, modified_s, span_of

_SETTLING_S = 1.0
_UNTRAINED = re.compile(r"random|untrained|before", re.IGNORECASE)

_NOT_LOGGED = "no log here is that of the training which wrote it"
_AT_ONCE = "several trainings ran when it was written; give each a folder of its own"
_NO_TIMES = "it may be of any of several trainings, and a copy has lost the files' times; `cp -a` keeps them"
_BETWEEN = "no training was running when it was written, so it may be of any"


class Verdict(NamedTuple):
    host: RunKey | None
    doubt: str = ""
    """Why it has no host."""


class LooseFile(NamedTuple):
    key: PartKey
    member: Member
    home: Training | None
    """The one that its folder points to."""
    is_at_home: bool
    """Whether that folder is the training's alone."""

    @property
    def start(self) -> TrainingStart | None:
        return self.member[1].metadata.training_start

    @property
    def step(self) -> int | None:
        metadata = self.member[1].metadata
        if evaluations := self.member[1].buffers.get(EVALUATIONS):
            return int(evaluations.series.steps[-1])
        return next((item.step for items in (metadata.checkpoints, metadata.videos) for item in items), None)


class FileJudge:
    """For the files of one project. It takes those without a start in the order of their times."""

    def __init__(self, timeline: Timeline, unlogged_starts_s: list[float], has_other_runs: Callable[[], bool]) -> None:
        self._timeline, self._unlogged_starts_s = timeline, unlogged_starts_s
        self._has_other_runs = has_other_runs
        self._last_seen_s: dict[RunKey, float] = {}
        self._named: dict[str | None, Timeline] = {}

    def of_model(
        self, file: LooseFile, start: TrainingStart, savers: list[Training], proven: Collection[tuple[float, RunKey]]
    ) -> Verdict | None:
        if not savers:
            likeliest = [file.home] if file.home else self._candidates(file).with_curves[:1]
            if any(each.did_not_save(start, file.step or 0) for each in likeliest):
                return Verdict(None, _NOT_LOGGED)
            return self._by_folder(file, _NOT_LOGGED)
        first_end_s = min(each.ended_s for each in savers)
        savers = _narrowed(
            savers,
            lambda each: each.began_s <= first_end_s,
            lambda each: (start.time_s, each.key) in proven,
            lambda each: start.log_folder in each.folder_names,
            lambda each: each is file.home,
            lambda each: each in self._candidates(file).trainings,
        )
        return Verdict(savers[0].key) if len(savers) == 1 else Verdict(None, _AT_ONCE)

    def of_file(self, file: LooseFile) -> Verdict | None:
        time_s = modified_s(file.member)
        if file.home and file.is_at_home and not self._is_from_another_launch(file, file.home, time_s):
            return None
        timeline = self._candidates(file)
        if evaluations := file.member[1].buffers.get(EVALUATIONS):
            logging = [each for each in timeline.trainings if each.logged_evaluations(evaluations.series)]
            if len(logging) == 1:
                return Verdict(logging[0].key)
        if math.isfinite(last_episode_s := span_of(file.member)[1]):  # a monitor file has its own clock
            time_s = last_episode_s
        elif not (timeline := timeline.with_original_times).trainings:
            return self._by_folder(file, _NO_TIMES)
        if running := [each for each in timeline.around(time_s) if each.was_running(time_s)]:
            running = _narrowed(running, lambda each: each is file.home)
            return Verdict(running[0].key) if len(running) == 1 else Verdict(None, _AT_ONCE)
        if (last := timeline.last_before(time_s)) and self._follows(file, last, time_s):
            self._last_seen_s[last.key] = time_s
            return Verdict(last.key)
        if all(self._is_from_another_launch(file, each, time_s) for each in timeline.trainings):
            return Verdict(None, _NOT_LOGGED)
        return self._by_folder(file, _BETWEEN)

    def _candidates(self, file: LooseFile) -> Timeline:
        """A folder that is named after some trainings is for those alone."""
        name = name_in(file.key[1].path.parts)
        if name not in self._named:
            named = [each for each in self._timeline.trainings if name in each.key.path.parts]
            self._named[name] = Timeline(named) if named else self._timeline
        return self._named[name]

    def _follows(self, file: LooseFile, training: Training, time_s: float) -> bool:
        """Whether the training's script went on to write it, as one does that films the trained agent."""
        is_soon = time_s - self._last_seen_s.get(training.key, training.ended_s) <= AFTER_TRAINING_S
        is_untrained = _UNTRAINED.search(file.key[0].first_path.name)
        return is_soon and not is_untrained and not self._is_from_another_launch(file, training, time_s)

    def _is_from_another_launch(self, file: LooseFile, training: Training, time_s: float) -> bool:
        if time_s < training.began_s:  # a script may film its agent before it trains
            is_early = time_s < training.began_s - (_SETTLING_S if file.step else AFTER_TRAINING_S)
            return is_early and file.step is not None and training.has_original_times
        is_overtaken = any(training.ended_s < start_s < time_s for start_s in self._unlogged_starts_s)
        return is_overtaken and training.has_original_times

    def _by_folder(self, file: LooseFile, doubt: str) -> Verdict | None:
        """Where nothing else tells, the only training of a project has the folders that name no other."""
        trainings = self._candidates(file).with_curves
        if file.home or not trainings:
            return None
        if len(trainings) > 1:
            return Verdict(None, doubt)
        name = name_in(file.key[1].path.parts)
        is_its = name is None or name in trainings[0].key.path.parts
        return Verdict(trainings[0].key) if is_its and not self._has_other_runs() else None


def _narrowed(trainings: list[Training], *tests: Callable[[Training], bool]) -> list[Training]:
    """By each test in turn, unless none passes it."""
    for test in tests:
        if len(trainings) > 1:
            trainings = list(filter(test, trainings)) or trainings
    return trainings
