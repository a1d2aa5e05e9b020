"""The open folders, their runs, the selection and the training cursor."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

from msgspec import Struct, field
from psygnal import Signal

from ..analysis.expressions.formulas import Formula
from ..base.saved_state import Int32
from ..ingest.follower import Follower, LibraryDelta
from ..remote.following import MirrorStatus
from ..runs import FileOption, Problem, Run
from ..runs.distinct_names import with_distinct_names
from ..runs.tags import natural_key
from ..runs.text_episode import has_text_episodes
from .annotations import Annotations
from .background import Post
from .colours import RunColours
from .cursor import CursorState, TrainingCursor
from .derived_curves import Derived, DerivedCurveWorker
from .selection import Selection, SelectionState

if TYPE_CHECKING:
    from ..ingest.library import Loading
    from ..ingest.unread import NamesByFolder

MOST_RECENT_ROOTS = 8


class SharedState(Struct, kw_only=True):
    """What a view holds of the workspace. Each field is a section of its file."""

    selection: SelectionState = field(default_factory=SelectionState)
    cursor: CursorState = field(default_factory=CursorState)
    formulas: dict[str, str] = {}
    colours: dict[str, Int32] = {}
    file_options: dict[str, dict[str, str]] = {}


class WorkspaceState(SharedState):
    """What the settings hold of the workspace."""

    roots: list[Path] = field(default_factory=list)
    recent: list[Path] = field(default_factory=list)


class OpenRuns:
    """Belongs to one thread, which calls `catch_up` to take in what the follower has read. Nothing here waits."""

    runs_changed = Signal()
    """Runs came, went or grew, or the open folders or their problems changed."""
    loading_changed = Signal()
    fetched = Signal()
    """Files that were on another machine may now be here."""

    def __init__(self, on_update: Callable[[], None] = lambda: None, post: Post | None = None) -> None:
        self._posted: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self.post: Post = post or self._posted.put
        """From any thread: makes a call on the workspace's thread, by default in the next `catch_up`."""
        self.runs: dict[str, Run] = {}
        """By id, in the order of their folders and names. Names are the user's, and distinct. Derived curves are in."""
        self.recent: list[Path] = []
        self.selection = Selection()
        self.cursor = TrainingCursor()
        self.colours = RunColours()
        self.formulas: Mapping[str, Formula] = {}
        """Of the derived curves, by their names."""
        self.follower = Follower(on_update)
        self._deriver = DerivedCurveWorker(on_update)
        self._derived: dict[str, Derived] = {}
        self._shown: tuple[int, list[Run], Run | None] | None = None
        self._when_loaded: Callable[[], object] | None = None
        self._delta = LibraryDelta()
        self._as_read: dict[str, Run] = {}
        self._options: dict[Path, dict[str, str]] = {}

    @property
    def roots(self) -> tuple[Path, ...]:
        return self._delta.roots

    @property
    def cancelled_roots(self) -> frozenset[Path]:
        return self._delta.cancelled_roots

    @property
    def problems(self) -> tuple[Problem, ...]:
        """Those that concern no run."""
        return self._delta.problems

    @property
    def unread(self) -> "NamesByFolder":
        """The files that gave nothing, and lie in no run's folder."""
        return self._delta.unread

    @property
    def loading(self) -> "Loading | None":
        return self._delta.loading

    @property
    def mirrors(self) -> tuple[MirrorStatus, ...]:
        """Of the open folders that are remote."""
        return self._delta.mirrors

    @property
    def more_is_coming(self) -> bool:
        """Whether loading goes on now. `loading` is as of the last `catch_up`."""
        return self.follower.is_loading

    @property
    def busy(self) -> bool:
        return self._reading or self._deriver.busy

    @property
    def _reading(self) -> bool:
        return self.loading is not None or self._delta.requests_done < self.follower.requests_made

    @property
    def shown(self) -> list[Run]:
        return list(self._shown_and_default()[0])

    @property
    def compared(self) -> list[Run]:
        """What a table over several runs lists: the highlighted ones if there are several, else all that are shown."""
        highlighted = [run for run in self.runs.values() if run.id in self.selection.highlighted]
        return highlighted if len(highlighted) > 1 else self.shown

    @property
    def current(self) -> Run | None:
        """The run whose episodes and checkpoints are shown. Until the user picks one, the first that has some."""
        if self.selection.current_id in self.runs:
            return self.runs[self.selection.current_id]
        return self._shown_and_default()[1]

    def as_read(self, run: Run) -> Run:
        """The run under its own name, which others may share, and without derived curves."""
        return self._as_read[run.id]

    def open(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self.follower.open(path)

    def open_or_rescan(self, folder: Path) -> None:
        """Opens a new `folder`, unless an open one holds it."""
        if any(folder.is_relative_to(root) for root in set(self.roots) - self.cancelled_roots):
            self.rescan()
        else:
            self.open([folder])

    def open_only(self, roots: Sequence[Path], then: Callable[[], object]) -> None:
        """Closes all other folders, and makes the call once these are read."""
        self.close(root for root in self.roots if root not in roots)
        self.open(roots)
        self.rescan()
        self._when_loaded = then

    def close(self, roots: Iterable[Path]) -> None:
        for root in roots:
            self.follower.close(root)

    def cancel_loading(self) -> None:
        self.follower.cancel()

    def rescan(self) -> None:
        """Checks dormant folders too, now."""
        self.follower.rescan()

    def recolour(self, run_ids: Iterable[str]) -> None:
        for run_id in run_ids:
            self.colours.advance(run_id)
        self.runs_changed.emit()

    def take_annotations(self, annotations: Annotations) -> None:
        names = [
            {key: it.name for key, it in each.items() if it.name} for each in (self.selection.annotations, annotations)
        ]
        with self.selection.changed.paused():
            self.selection.take_annotations(annotations)
            if names[0] != names[1]:
                self._name_runs()
                self.runs_changed.emit()

    def derive(self, formulas: Mapping[str, Formula]) -> None:
        """Takes all formulas. Their curves follow shortly."""
        if list(formulas.items()) != list(self.formulas.items()):
            self.formulas = dict(formulas)
            self._ask_to_derive(self._as_read.values())

    def answer(self, option: FileOption, value: str) -> None:
        self._set_options({option.file: self._options.get(option.file, {}) | {option.key: value}})

    def catch_up(self) -> None:
        while not self._posted.empty():
            self._posted.get()()
        before, delta = self._delta, self.follower.take()
        self._delta = replace(delta, runs={})
        opened = [root for root in delta.roots if root not in before.roots]
        self.recent = list(dict.fromkeys([*reversed(opened), *self.recent]))[:MOST_RECENT_ROOTS]
        derived = {run_id: series for run_id, series in self._deriver.take().items() if run_id in self._as_read}
        self._derived |= derived
        for run_id in derived:
            self._replace_run(self._as_read[run_id])
        if changed := delta.runs:
            self._take_runs(changed)
        if (
            changed
            or derived
            or replace(before, loading=delta.loading, requests_done=delta.requests_done) != self._delta
        ):
            self.runs_changed.emit()
        if (delta.loading, delta.mirrors) != (before.loading, before.mirrors):
            self.loading_changed.emit()
        if self._when_loaded and not self._reading:
            then, self._when_loaded = self._when_loaded, None
            then()

    def stop(self) -> None:
        self.follower.stop()
        self._deriver.stop()

    def state(self) -> WorkspaceState:
        """A folder whose loading was cancelled does not come back."""
        return WorkspaceState(
            roots=[root for root in self.roots if root not in self.cancelled_roots],
            recent=list(self.recent),
            selection=self.selection.state(),
            cursor=self.cursor.state(),
            formulas={name: formula.text for name, formula in self.formulas.items()},
            colours=dict(self.colours.numbers),
            file_options={str(path): answers for path, answers in self._options.items()},
        )

    def shareable_state(self) -> SharedState:
        """It says nothing of any folder or run that is not open."""
        state = self.state()

        def is_open(path: str) -> bool:
            return any(map(Path(path).is_relative_to, self.roots))

        unnamed = [replace(run, name=self.as_read(run).name) for run in self.runs.values()]
        return SharedState(
            selection=self.selection.shareable_state(self.runs.values(), unnamed),
            cursor=CursorState(
                state.cursor.moment,
                {kind: file for kind, file in state.cursor.chosen.items() if is_open(file)},
                {run_id: factors for run_id, factors in state.cursor.factors.items() if run_id in self.runs},
                state.cursor.kind,
                point if (point := state.cursor.point) and point.run_id in self.runs else None,
            ),
            formulas=state.formulas,
            colours={run_id: self.colours.numbers[run_id] for run_id in self.runs},
            file_options={path: answers for path, answers in state.file_options.items() if is_open(path)},
        )

    def restore(self, state: WorkspaceState) -> None:
        self.recent = state.recent
        self.restore_shared(state)
        self.open(state.roots)

    def restore_shared(self, state: SharedState) -> None:
        self.colours.numbers |= state.colours
        self._add_formulas(state.formulas)
        self.selection.restore(state.selection)
        self.selection.take_aliases(self.runs.values())
        self.cursor.restore(state.cursor)
        if state.file_options:
            self._set_options({Path(path): answers for path, answers in state.file_options.items()})

    def _add_formulas(self, texts: Mapping[str, str]) -> None:
        """One that would be replaced is kept under another name."""
        added = {name: Formula.parsed(text) for name, text in texts.items()}
        replaced = {f"{name} ({old.text})": old for name, old in self.formulas.items() if added.get(name, old) != old}
        self.derive({**self.formulas, **added, **replaced})

    def _shown_and_default(self) -> tuple[list[Run], Run | None]:
        """The shown runs and the likeliest of them. Kept, since every command asks after every change."""
        if not self._shown or self._shown[0] != self.selection.revision:
            shown = [run for run in self.selection.matching(self.runs.values()) if run.id not in self.selection.hidden]
            first = max(
                shown,
                key=lambda run: (
                    bool(run.videos or run.kept_episodes or has_text_episodes(run)),
                    bool(run.checkpoints),
                ),
                default=None,
            )
            self._shown = self.selection.revision, shown, first
        return self._shown[1:]

    def _set_options(self, options: Mapping[Path, dict[str, str]]) -> None:
        self._options = {**self._options, **options}
        self.follower.set_options(self._options)

    def _take_runs(self, changed: Mapping[str, Run | None]) -> None:
        same_names = True
        for run_id, run in changed.items():
            known = self._as_read.pop(run_id, None)
            if run:
                self._as_read[run_id] = run
            else:
                self._derived.pop(run_id, None)
            if run and known and (run.name, run.root, run.aliases) == (known.name, known.root, known.aliases):
                self._replace_run(run)
            else:
                same_names = False
        if not same_names:
            self._name_runs()
        if self.formulas:
            self._ask_to_derive(filter(None, changed.values()))

    def _replace_run(self, run: Run) -> None:
        self.runs[run.id], self._shown = self._with_name_and_derived(run, self.runs[run.id].name), None

    def _name_runs(self) -> None:
        """A renamed run keeps its place."""
        rank = {root: position for position, root in enumerate(self.roots)}
        named = with_distinct_names(self._as_read.values())
        named.sort(key=lambda run: (rank.get(run.root, len(rank)), natural_key(run.name), run.id))
        with self.selection.changed.blocked():  # `runs_changed` follows, once the runs are in place
            self.selection.take_aliases(named)
        renamed = (
            self._with_name_and_derived(run, self.selection.annotation(run.id).name or run.name) for run in named
        )
        self.runs, self._shown = {run.id: run for run in with_distinct_names(renamed)}, None
        for run_id, aliases in self.selection.aliases.items():
            self.colours.inherit(run_id, aliases)
        # Of the parts of a former run, the first keeps its colour.
        shared = reversed(list(self.selection.shared_aliases.items()))
        for alias, run_id in {alias: run_id for run_id, aliases in shared for alias in aliases}.items():
            self.colours.inherit(run_id, [alias])
        self.colours.admit(self.runs)

    def _with_name_and_derived(self, run: Run, name: str) -> Run:
        if derived := self._derived.get(run.id):
            return replace(run, name=name, series={**run.series, **derived})
        return run if run.name == name else replace(run, name=name)

    def _ask_to_derive(self, runs: Iterable[Run]) -> None:
        for run in runs:
            self._deriver.ask(run, self.formulas, self._derived.get(run.id, {}))
