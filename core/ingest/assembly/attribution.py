"""Which Stable-Baselines3 training wrote a model, a video or an evaluation, where its folder is shared or far away.

The library is given a folder for each kind of file, and each launch of a script writes to the same ones.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from ...formats.reader import Belonging, RunKey
from ...formats.sb3.training_start import TrainingStart
from ..source import Source
from .event_matching import PartKey
from .joining import Member
from .monitor_pairs import MonitorPairs
from .siblings import Parts, above_shared_folders, name_in, project_of_files
from .trainings import EVALUATIONS, Timeline, Training, modified_s
from .verdicts import FileJudge, LooseFile, Verdict

_DEEPEST_LOG = 4
_FARTHEST_MODEL = 3
"""How many folders above its project a model's training is looked for."""


class Attribution:
    """Judges again only the projects in which something has changed."""

    def __init__(self) -> None:
        self._pairs = MonitorPairs()
        self._is_needed = False
        """Not while there are only event files, however many."""
        self._sources: dict[RunKey, set[Source]] = defaultdict(set)
        self._changed: set[RunKey] = set()
        self._trainings: dict[RunKey, Training] = {}
        self._under: dict[Parts, set[RunKey]] = defaultdict(set)
        self._timelines: dict[Parts, Timeline] = {}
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
        self._is_needed |= key.belonging is Belonging.LOOSE or source.reader_class.format == "sb3"
        if key.belonging is Belonging.OWN:
            self._pairs.take(source, key)
            (self._sources[key].add if key in source.parts else self._sources[key].discard)(source)
            self._changed.add(key)

    def join_logs_again(self) -> dict[RunKey, RunKey]:
        """Gives the keys whose host has changed, each with its former one."""
        if not self._is_needed:
            return {}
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
            project = (
                above_shared_folders(home.path.parts) if home and is_at_home else project_of_files(guest[1].path.parts)
            )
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
                self._timelines.pop(folder, None)
        if training:
            self._trainings[key] = training

    def _trainings_under(self, folder: Parts) -> Timeline:
        if folder not in self._timelines:
            self._timelines[folder] = Timeline(self._trainings[key] for key in self._under.get(folder, ()))
        return self._timelines[folder]

    def _file(self, guest: PartKey, home: RunKey | None) -> LooseFile:
        is_at_home = home is not None and _is_at_home(guest[1].path.parts, home)
        return LooseFile(
            guest, (guest[0], guest[0].parts[guest[1]]), self._trainings.get(home) if home else None, is_at_home
        )

    def _training_evaluated_in(self, key: RunKey) -> RunKey | None:
        project = project_of_files(key.path.parts)
        trainings = self._trainings_under(project)
        judge = FileJudge(trainings, [], lambda: False)
        verdicts = [judge.of_file(LooseFile((each[0], key), each, None, False)) for each in self._members(key)]
        hosts = {verdict and verdict.host for verdict in verdicts}
        return hosts.pop() if len(hosts) == 1 else None

    def _judged(
        self, project: Parts, files: list[LooseFile], with_other_runs: Callable[[], set[Parts]]
    ) -> Iterator[tuple[LooseFile, Verdict | None]]:
        trainings = self._trainings_under(project)
        self._seeking.discard(project)
        models = [(file, file.start) for file in files if file.start]
        at_home = _saved_at_home(models)
        savers = {
            file.key: [file.home] if file.home and file.key in at_home else self._savers(project, start, trainings)
            for file, start in models
        }
        judge = FileJudge(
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

    def _savers(self, project: Parts, start: TrainingStart, near: Timeline) -> list[Training]:
        if found := [each for each in near.around(start.time_s) if each.saved(start)]:
            return found
        self._seeking.add(project)
        for depth in range(1, min(_FARTHEST_MODEL + 1, len(project))):
            far = self._trainings_under(project[:-depth]).around(start.time_s)
            named = (each for each in far if start.log_folder is None or start.log_folder in each.folder_names)
            if found := [each for each in named if each.saved(start)]:
                return found
        return []

    def _folders_with_other_runs(self) -> set[Parts]:
        others = (
            key for key in self._sources if self.host_of(key) not in self._trainings and key not in self._evaluated
        )
        return {each for key in others if any(part.buffers for _, part in self._members(key)) for each in _above(key)}


def _above(run: RunKey) -> list[Parts]:
    """The folders that may be its project."""
    parts = run.path.parts
    return [parts[: len(parts) - depth] for depth in range(min(_DEEPEST_LOG + 1, len(parts)))]


def _saved_at_home(models: list[tuple[LooseFile, TrainingStart]]) -> set[PartKey]:
    """Reading a model's episodes is slow, so the last one that fits speaks for the earlier ones of the same start."""
    found: set[PartKey] = set()
    fitting: set[tuple[RunKey, float]] = set()
    for file, start in sorted(
        models, key=lambda model: (model[0].step or 0, model[0].member[0].first_path), reverse=True
    ):
        if (home := file.home) and file.is_at_home:
            training = home.key, start.time_s
            if training in fitting or not home.spans_s or home.saved(start):
                fitting.add(training)
                found.add(file.key)
    return found


def _none_saved(file: LooseFile, start: TrainingStart, timeline: Timeline) -> bool:
    return all(each.did_not_save(start, file.step or 0) for each in timeline.trainings)


def _is_evaluation(member: Member) -> bool:
    return member[0].reader_class.format == "sb3" and all(tag.startswith("eval/") for tag in member[1].buffers)


def _is_at_home(folder: Parts, run: RunKey) -> bool:
    return folder[: len(run.path.parts)] == run.path.parts or name_in(folder) in run.path.parts
