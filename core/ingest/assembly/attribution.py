"""Which Stable-Baselines3 training wrote a model, a video or an evaluation, where its folder is shared or far away.

The library is given a folder for each kind of file, and each launch of a script writes to the same ones.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from ...formats.reader import Belonging, RunKey
from ...formats.sb3.training_start import TrainingStart
from ..placing.log_clock import AFTER_TRAINING_S
from ..source import Source
from .event_matching import PartKey
from .joining import Member
from .monitor_pairs import MonitorPairs
from .siblings import EVALUATION_ENDING, Parts, above_shared_folders, is_shared_folder
from .trainings import EVALUATIONS, Training, modified_s, span_of

_DEEPEST_LOG = 4
_FARTHEST_MODEL = 3
"""How many folders above its project a model's training is looked for."""
_SETTLING_S = 1.0
_UNTRAINED = re.compile(r"random|untrained|before", re.IGNORECASE)

_NOT_LOGGED = "no log here is that of the training which wrote it"
_AT_ONCE = "several trainings ran when it was written; give each a folder of its own"
_NO_TIMES = "it may be of any of several trainings, and a copy has lost the files' times; `cp -a` keeps them"
_LATER = "it was written long after the trainings, and may show any of them"


class Verdict(NamedTuple):
    host: RunKey | None
    doubt: str = ""
    """Why it has no host."""


class _File(NamedTuple):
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


class Attribution:
    """Judges again only the projects in which something has changed."""

    def __init__(self) -> None:
        self._pairs = MonitorPairs()
        self._sources: dict[RunKey, set[Source]] = defaultdict(set)
        self._changed: set[RunKey] = set()
        self._trainings: dict[RunKey, Training] = {}
        self._under: dict[Parts, set[RunKey]] = defaultdict(set)
        self._evaluated: dict[RunKey, RunKey | None] = {}
        """The folders that hold only evaluations, with the trainings that those are of."""
        self._guests: dict[Parts, dict[PartKey, RunKey | None]] = defaultdict(dict)
        """By project, with the runs that their folders point to."""
        self._projects: dict[PartKey, Parts] = {}
        self._outdated: set[Parts] = set()
        self._seeking: set[Parts] = set()
        """The projects with a model that none of their own trainings saved."""
        self._verdicts: dict[PartKey, Verdict] = {}

    def host_of(self, key: RunKey) -> RunKey:
        """The run that the logs with this key belong to."""
        return (self._evaluated and self._evaluated.get(key)) or self._pairs.host_of(key)

    def verdict_on(self, guest: PartKey) -> Verdict | None:
        """None where its folder decides."""
        return self._verdicts.get(guest)

    def take(self, source: Source, key: RunKey) -> None:
        if key.belonging is Belonging.OWN:
            self._pairs.take(source, key)
            (self._sources[key].add if key in source.parts else self._sources[key].discard)(source)
            self._changed.add(key)

    def join_logs_again(self) -> dict[RunKey, RunKey]:
        """Gives the keys whose host has changed, each with its former one."""
        moved = self._pairs.pair_again()
        changed = {*self._changed, *moved, *moved.values(), *map(self._pairs.host_of, [*self._changed, *moved])}
        self._changed = set()
        if not changed:
            return moved
        before = {key: self.host_of(key) for key in self._evaluated}
        monitors = self._pairs.by_host()
        for key in changed:
            was_training = key in self._trainings
            self._note_training(key, monitors.get(key))
            if was_training != (key in self._trainings):  # the files in its folder are to be noted again
                moved.setdefault(key, self.host_of(key))
        for key in self._evaluated:
            self._evaluated[key] = self._training_evaluated_in(key)
        hosts = {key: key for key in self._evaluated} | before
        return moved | {key: host for key, host in hosts.items() if host != self.host_of(key)}

    def note_guest(self, guest: PartKey, home: RunKey | None) -> None:
        """Takes a loose part that came, changed or went, and the run that its folder points to."""
        if (project := self._projects.pop(guest, None)) is not None:
            del self._guests[project][guest]
            self._outdated.add(project)
        self._verdicts.pop(guest, None)
        part = guest[0].parts.get(guest[1])
        if part is None or (home is not None and home not in self._trainings):
            return
        if part.metadata.videos or part.metadata.checkpoints or EVALUATIONS in part.buffers:
            is_at_home = home is not None and _is_at_home(guest[1].path.parts, home)
            project = above_shared_folders(home.path.parts) if home and is_at_home else _project_of(guest[1].path.parts)
            self._projects[guest], self._guests[project][guest] = project, home
            self._outdated.add(project)

    def judge_again(self) -> list[PartKey]:
        """Gives the guests whose verdict has changed."""
        changed = []
        outdated, self._outdated = self._outdated & self._guests.keys(), set()
        with_other_runs = cache(self._folders_with_other_runs)
        for project in outdated:
            files = [self._file(guest, home) for guest, home in self._guests[project].items()]
            for file, verdict in self._judged(project, files, with_other_runs):
                if verdict and file.home and verdict.host == file.home.key:
                    verdict = None
                if self._verdicts.pop(file.key, None) != verdict:
                    changed.append(file.key)
                if verdict:
                    self._verdicts[file.key] = verdict
            if not files:
                del self._guests[project]
        return changed

    def _members(self, key: RunKey) -> list[Member]:
        return [(source, source.parts[key]) for source in self._sources.get(key, ()) if key in source.parts]

    def _note_training(self, key: RunKey, monitors: RunKey | None) -> None:
        members = self._members(key) if self._pairs.host_of(key) == key else []
        training = Training.of(key, members + (self._members(monitors) if monitors else []))
        if members and not training and all(map(_is_evaluation, members)):
            self._evaluated.setdefault(key, None)
        else:
            self._evaluated.pop(key, None)
        if not self._sources.get(key):
            self._sources.pop(key, None)
        if self._trainings.pop(key, None) or training:
            folders = _above(key)
            self._outdated.update(folders, self._seeking)
            for folder in folders:
                (self._under[folder].add if training else self._under[folder].discard)(key)
        if training:
            self._trainings[key] = training

    def _trainings_under(self, folder: Parts) -> list[Training]:
        return [self._trainings[key] for key in self._under.get(folder, ())]

    def _file(self, guest: PartKey, home: RunKey | None) -> _File:
        is_at_home = home is not None and _is_at_home(guest[1].path.parts, home)
        return _File(
            guest, (guest[0], guest[0].parts[guest[1]]), self._trainings.get(home) if home else None, is_at_home
        )

    def _training_evaluated_in(self, key: RunKey) -> RunKey | None:
        project = _project_of(key.path.parts)
        trainings = self._trainings_under(project)
        judge = _Judge(trainings, [], lambda: False)
        verdicts = [judge.of_file(_File((each[0], key), each, None, False)) for each in self._members(key)]
        hosts = {verdict and verdict.host for verdict in verdicts}
        return hosts.pop() if len(hosts) == 1 else None

    def _judged(
        self, project: Parts, files: list[_File], with_other_runs: Callable[[], set[Parts]]
    ) -> Iterator[tuple[_File, Verdict | None]]:
        trainings = self._trainings_under(project)
        self._seeking.discard(project)
        savers = {file.key: self._savers(project, file, file.start, trainings) for file in files if file.start}
        models = [(file, file.start) for file in files if file.start]
        judge = _Judge(
            trainings,
            [start.time_s for file, start in models if not savers[file.key] and _none_saved(file, start, trainings)],
            lambda: project in with_other_runs(),
        )
        # The last model of a training has the mean return of its last point, and the same start as the others.
        proven = {
            (start.time_s, training.key)
            for file, start in models
            for training in savers[file.key]
            if len(savers[file.key]) > 1 and training.logged_mean_of(start, file.step or 0)
        }
        for file, start in models:
            yield file, judge.of_model(file, start, savers[file.key], proven)
        for file in sorted((file for file in files if not file.start), key=lambda file: modified_s(file.member)):
            yield file, judge.of_file(file)

    def _savers(self, project: Parts, file: _File, start: TrainingStart, near: list[Training]) -> list[Training]:
        if file.home and file.is_at_home and (not file.home.spans_s or file.home.saved(start)):
            return [file.home]
        if found := [each for each in near if not start.time_s > each.ended_s and each.saved(start)]:
            return found
        self._seeking.add(project)
        for depth in range(1, min(_FARTHEST_MODEL + 1, len(project))):
            far = (each for each in self._trainings_under(project[:-depth]) if start.time_s <= each.ended_s)
            named = (each for each in far if start.log_folder is None or start.log_folder in each.folder_names)
            if found := [each for each in named if each.saved(start)]:
                return found
        return []

    def _folders_with_other_runs(self) -> set[Parts]:
        others = (
            key for key in self._sources if self.host_of(key) not in self._trainings and key not in self._evaluated
        )
        return {each for key in others if any(part.buffers for _, part in self._members(key)) for each in _above(key)}


class _Judge:
    """For the files of one project. It takes those without a start in the order of their times."""

    def __init__(
        self, trainings: list[Training], unlogged_starts_s: list[float], has_other_runs: Callable[[], bool]
    ) -> None:
        self._trainings, self._unlogged_starts_s = trainings, unlogged_starts_s
        self._has_other_runs = has_other_runs
        self._last_seen_s: dict[RunKey, float] = {}
        self._named: dict[Parts, list[Training]] = {}

    def of_model(
        self, file: _File, start: TrainingStart, savers: list[Training], proven: Collection[tuple[float, RunKey]]
    ) -> Verdict | None:
        if not savers:
            possible = [each for each in self._candidates(file) if not each.did_not_save(start, file.step or 0)]
            if file.home and file.home.did_not_save(start, file.step or 0):
                return Verdict(None, _NOT_LOGGED)
            is_plain = file.home or len(possible) == len(self._candidates(file)) <= 1
            return self._by_folder(file, _NOT_LOGGED) if is_plain else Verdict(None, _NOT_LOGGED)
        first_end_s = min(each.ended_s for each in savers)
        savers = _narrowed(
            savers,
            lambda each: each.began_s <= first_end_s,
            lambda each: (start.time_s, each.key) in proven,
            lambda each: start.log_folder in each.folder_names,
            lambda each: each is file.home,
            lambda each: each in self._candidates(file),
        )
        return Verdict(savers[0].key) if len(savers) == 1 else Verdict(None, _AT_ONCE)

    def of_file(self, file: _File) -> Verdict | None:
        time_s, trainings = modified_s(file.member), self._candidates(file)
        if file.home and file.is_at_home and not self._is_from_another_launch(file, file.home, time_s):
            return None
        if evaluations := file.member[1].buffers.get(EVALUATIONS):
            trainings = [each for each in trainings if each.logged_evaluations(evaluations.series)] or trainings
            if len(trainings) == 1 and trainings[0].logged_evaluations(evaluations.series):
                return Verdict(trainings[0].key)
        if math.isfinite(last_episode_s := span_of(file.member)[1]):  # a monitor file has its own clock
            time_s = last_episode_s
        elif not (trainings := [each for each in trainings if each.has_original_times]):
            return self._by_folder(file, _NO_TIMES)
        if running := [each for each in trainings if each.was_running(time_s)]:
            running = _narrowed(running, lambda each: each is file.home)
            return Verdict(running[0].key) if len(running) == 1 else Verdict(None, _AT_ONCE)
        if followed := self._followed(file, trainings, time_s):
            return Verdict(followed.key)
        if all(self._is_from_another_launch(file, each, time_s) for each in trainings):
            return Verdict(None, _NOT_LOGGED)
        return self._by_folder(file, _LATER)

    def _candidates(self, file: _File) -> list[Training]:
        """A folder that is named after some trainings is for those alone."""
        folder = file.key[1].path.parts
        if folder not in self._named:
            name = _name_in(folder)
            self._named[folder] = [each for each in self._trainings if name in each.key.path.parts] or self._trainings
        return self._named[folder]

    def _followed(self, file: _File, trainings: list[Training], time_s: float) -> Training | None:
        """The training whose script went on to write it, as one does that films the trained agent."""
        ended = [each for each in trainings if each.ended_s < time_s and each.has_curves]
        if not ended or _UNTRAINED.search(file.key[0].first_path.name):
            return None
        last = max(ended, key=lambda each: each.ended_s)
        ran_beside = any(each is not last and each.ended_s > last.began_s for each in ended)
        is_soon = time_s - self._last_seen_s.get(last.key, last.ended_s) <= AFTER_TRAINING_S
        if ran_beside or not is_soon or self._is_from_another_launch(file, last, time_s):
            return None
        self._last_seen_s[last.key] = time_s
        return last

    def _is_from_another_launch(self, file: _File, training: Training, time_s: float) -> bool:
        if time_s < training.began_s:  # a script may film its agent before it trains
            is_early = time_s < training.began_s - (_SETTLING_S if file.step else AFTER_TRAINING_S)
            return is_early and file.step is not None and training.has_original_times
        is_overtaken = any(training.ended_s < start_s < time_s for start_s in self._unlogged_starts_s)
        return is_overtaken and training.has_original_times

    def _by_folder(self, file: _File, doubt: str) -> Verdict | None:
        """Where nothing else tells, the only training of a project has the folders that name no other."""
        trainings = [each for each in self._candidates(file) if each.has_curves]
        if file.home or not trainings:
            return None
        if len(trainings) > 1:
            return Verdict(None, doubt)
        name = _name_in(file.key[1].path.parts)
        is_its = name is None or name in trainings[0].key.path.parts
        return Verdict(trainings[0].key) if is_its and not self._has_other_runs() else None


def _above(run: RunKey) -> list[Parts]:
    """The folders that may be its project."""
    parts = run.path.parts
    return [parts[: len(parts) - depth] for depth in range(min(_DEEPEST_LOG + 1, len(parts)))]


def _narrowed(trainings: list[Training], *tests: Callable[[Training], bool]) -> list[Training]:
    """By each test in turn, unless none passes it."""
    for test in tests:
        if len(trainings) > 1:
            trainings = list(filter(test, trainings)) or trainings
    return trainings


def _none_saved(file: _File, start: TrainingStart, trainings: Iterable[Training]) -> bool:
    return all(each.did_not_save(start, file.step or 0) for each in trainings)


def _is_evaluation(member: Member) -> bool:
    return member[0].reader_class.format == "sb3" and all(tag.startswith("eval/") for tag in member[1].buffers)


def _name_in(folder: Parts) -> str | None:
    """The `X` of `videos/X` or `logs/X/videos`."""
    above = above_shared_folders(folder)
    return above[-1].removesuffix(EVALUATION_ENDING) if len(above) > 1 and is_shared_folder(above[-2]) else None


def _project_of(folder: Parts) -> Parts:
    above = above_shared_folders(folder)
    return above_shared_folders(above[:-1]) if _name_in(folder) else above


def _is_at_home(folder: Parts, run: RunKey) -> bool:
    return folder[: len(run.path.parts)] == run.path.parts or _name_in(folder) in run.path.parts
