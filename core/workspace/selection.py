"""Which runs the user is looking at."""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import filterfalse
from weakref import WeakKeyDictionary

from msgspec import Struct
from psygnal import Signal

from ..analysis.diagnosis.health import Health
from ..analysis.expressions.conditions import Condition
from ..analysis.seeds.config_fingerprint import fingerprint_of
from ..analysis.seeds.short_names import setting_label
from ..base.matching import matcher
from ..runs import Run
from .annotations import Aliases, Annotation, Annotations, annotation_of

_FILTERS = {"query", "condition", "annotations", "aliases", "shared_aliases", "lists_hidden", "attention_only"}


class SelectionState(Struct):
    query: str = ""
    condition: str = ""
    hidden: list[str] = []
    highlighted: list[str] = []
    current: str | None = None
    attention_only: bool = False


class Selection:
    """Runs are shown unless hidden or filtered out. Of those, some are highlighted, and one is the current run."""

    changed = Signal()

    def __init__(self) -> None:
        self.query = ""
        """Words or regular expressions to find in a run's name, status, tags or note, and settings such as lr=1e-3."""
        self.condition: Condition | None = None
        self.annotations: Annotations = {}
        self.aliases: Aliases = {}
        self.shared_aliases: Aliases = {}
        """By a run's id, those of former runs that have become several."""
        self.lists_hidden = False
        """Whether the runs that an annotation hides are listed all the same."""
        self.attention_only = False
        """Whether only the runs whose health needs attention are listed."""
        self.hidden: frozenset[str] = frozenset()
        """Listed, but not ticked."""
        self.highlighted: frozenset[str] = frozenset()
        self.current_id: str | None = None
        self.revision = 0
        """Counts the changes."""
        self._health: Mapping[str, Health] = {}
        self._verdicts: WeakKeyDictionary[Run, bool] = WeakKeyDictionary()

    def annotation(self, run_id: str) -> Annotation:
        return annotation_of(
            self.annotations, run_id, self.aliases.get(run_id, ()), self.shared_aliases.get(run_id, ())
        )

    def matching(self, runs: Iterable[Run]) -> list[Run]:
        if not (self.query or self.condition or self.annotations or self.attention_only):
            return list(runs)
        return [run for run in runs if self._matches(run)]

    def filter(self, query: str) -> None:
        self._set(query=query)

    def require(self, condition: Condition | None) -> None:
        self._set(condition=condition)

    def list_hidden(self, listed: bool) -> None:
        self._set(lists_hidden=listed)

    def list_attention_only(self, only: bool) -> None:
        self._set(attention_only=only)

    def take_health(self, health: Mapping[str, Health]) -> None:
        """By run id. It is a change only to the filters that ask about it."""
        self._health = health
        if self.attention_only or self.query:
            self._verdicts.clear()
            self.revision += 1
            self.changed.emit()

    def take_annotations(self, annotations: Annotations) -> None:
        self._set(annotations=annotations)

    def take_aliases(self, runs: Collection[Run]) -> None:
        """Takes all open runs. The id of one of them says nothing of another."""
        heirs: dict[str, list[str]] = {}
        open_ids = {run.id for run in runs}
        for run in runs:
            for alias in filterfalse(open_ids.__contains__, run.aliases):
                heirs.setdefault(alias, []).append(run.id)
        aliases: dict[str, list[str]] = {}
        shared: dict[str, list[str]] = {}
        for alias, run_ids in heirs.items():
            for run_id in run_ids:
                (shared if run_ids[1:] else aliases).setdefault(run_id, []).append(alias)
        split = {alias for alias in self.hidden if len(heirs.get(alias, ())) > 1}
        self._set(
            aliases=aliases,
            shared_aliases=shared,
            hidden=(self.hidden - split).union(*(heirs[alias] for alias in split)),
            highlighted=frozenset(heir for run_id in self.highlighted for heir in heirs.get(run_id, [run_id])),
            current_id=heirs[self.current_id][0] if self.current_id in heirs else self.current_id,
        )

    def reveal(self, run: Run) -> None:
        """Ticks the run, and drops whichever filter leaves it out."""
        self._set(
            query=self.query if self._has_words(run) else "",
            condition=self.condition if self._meets_condition(run) else None,
            attention_only=self.attention_only and self._needs_attention(run),
            lists_hidden=self.lists_hidden or self.annotation(run.id).hidden,
            hidden=self.hidden - {run.id},
        )

    def show(self, run_ids: Iterable[str], shown: bool = True) -> None:
        self._set(hidden=self.hidden.difference(run_ids) if shown else self.hidden.union(run_ids))

    def highlight(self, run_ids: Iterable[str], current_id: str | None = None) -> None:
        self._set(highlighted=frozenset(run_ids), current_id=current_id or self.current_id)

    def make_current(self, run_id: str) -> None:
        """A highlight that does not include the run would point elsewhere, so it goes."""
        self._set(current_id=run_id, highlighted=self.highlighted if run_id in self.highlighted else frozenset())

    def forget(self, run_ids: Collection[str]) -> None:
        """They are no longer highlighted or current."""
        current_id = None if self.current_id in run_ids else self.current_id
        self._set(highlighted=self.highlighted.difference(run_ids), current_id=current_id)

    def shareable_state(self, runs: Collection[Run], as_read: Collection[Run]) -> SelectionState:
        """Shows the same runs to someone without our annotations: a filter that needs them becomes unticked runs."""
        ours, theirs = {run.id for run in self.matching(runs)}, Selection()
        theirs.take_health(self._health)
        theirs.restore(self.state())
        if not ours <= {run.id for run in theirs.matching(as_read)}:
            theirs.filter("")
        if not ours <= {run.id for run in theirs.matching(as_read)}:
            theirs.require(None)
        open_ids = {run.id for run in runs}
        hidden = self.hidden & open_ids | {run.id for run in theirs.matching(as_read)} - ours
        theirs._set(hidden=hidden, highlighted=self.highlighted & open_ids)
        return theirs.state()

    def state(self) -> SelectionState:
        condition = self.condition.text if self.condition else ""
        hidden, highlighted = sorted(self.hidden), sorted(self.highlighted)
        return SelectionState(self.query, condition, hidden, highlighted, self.current_id, self.attention_only)

    def restore(self, state: SelectionState) -> None:
        self._set(
            query=state.query,
            condition=Condition.parsed(state.condition) if state.condition else None,
            hidden=frozenset(state.hidden),
            highlighted=frozenset(state.highlighted),
            current_id=state.current or None,
            attention_only=state.attention_only,
        )

    def _matches(self, run: Run) -> bool:
        if (verdict := self._verdicts.get(run)) is None:
            listed = self.lists_hidden or not self.annotation(run.id).hidden
            listed = listed and (not self.attention_only or self._needs_attention(run))
            verdict = self._verdicts[run] = listed and self._has_words(run) and self._meets_condition(run)
        return verdict

    def _needs_attention(self, run: Run) -> bool:
        return run.id in self._health and self._health[run.id].needs_attention

    def _has_words(self, run: Run) -> bool:
        annotation = self.annotation(run.id)
        words = [f"{run.root.name}/{run.name}", run.status or "", annotation.note, annotation.tag_line]
        words += [run.name, run.name.rpartition("/")[2], *[run.path.name] * bool(annotation.name)]
        if health := self._health.get(run.id):
            words += [health.state, "non-finite" * bool(health.non_finite)]
        # What a short name shows can be typed too.
        if re.search(r"\bs\d", self.query) and (seed := fingerprint_of(run).seed):
            words.append(f"s{seed}")
        if "=" in self.query:
            settings = fingerprint_of(run).settings.items()
            words += [f"{key}={value}\n{setting_label(key, value)}" for key, value in settings]
        return matcher(self.query)("\n".join(words))

    def _meets_condition(self, run: Run) -> bool:
        annotation = self.annotation(run.id)
        return not self.condition or self.condition.holds(run, annotation.tags, annotation.note)

    def _set(self, **fields: object) -> None:
        if changed := {name for name, value in fields.items() if getattr(self, name) != value}:
            vars(self).update(fields, revision=self.revision + 1)
            if changed & _FILTERS:
                self._verdicts.clear()
            self.changed.emit()
