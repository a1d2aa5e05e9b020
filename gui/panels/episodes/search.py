"""The search through a run's text episodes, and the curve of how often it matches."""

from dataclasses import replace
from typing import NamedTuple

from PySide6.QtCore import QTimer, Signal

from ....core.analysis.curves.plots import Plot
from ....core.base.progress import Progress
from ....core.episodes.table import Episodes
from ....core.episodes.text.blocks import Searched
from ....core.runs import Ints, Run, Series
from ....core.runs.tags import return_tag
from ...shell.context import Shell
from ...widgets.bar import Bar
from ...widgets.controls import Choice, filter_field
from ...widgets.labels import tooltip

TYPING_MS = 200
SHARE_TAG = "share that matches the search"
MEAN_TAG = "mean reward of the episodes"
_HELP = (
    "A regular expression, looked for in every step. Letter case counts once you type a capital.\n"
    r"wait|actually     \\boxed\{\}     sys\.exit\(0\)"
)


class TextQuery(NamedTuple):
    pattern: str = ""
    within: Searched = "answers"


class SearchBar(Bar):
    changed = Signal()

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self.query, self._view = TextQuery(), shell.workspace.text_view
        self._timer = QTimer(self, singleShot=True, interval=TYPING_MS)
        self._timer.timeout.connect(self.apply)
        self.field = filter_field(shell.theme, "Search the text of all steps", lambda _: self._timer.start())
        self.field.setPlaceholderText("Search the text of all steps, and plot how often it matches")
        self.field.setToolTip(tooltip(_HELP))
        places: dict[Searched, str] = {"answers": "In answers", "prompts": "In prompts"}
        self.within = Choice("Where to search", places, self._search_in)
        self.add(self.field, self.within)
        self.hide()

    def apply(self) -> None:
        self.query = self.query._replace(pattern=self.field.text())
        self._view.search(self.query.pattern)
        self.changed.emit()

    def restore(self, query: TextQuery) -> None:
        self.field.setText(query.pattern)
        self.within.show_value(query.within)
        self._search_in(query.within)

    def _search_in(self, within: Searched) -> None:
        self.query = self.query._replace(within=within)
        self.apply()


def searched(run: Run, episodes: Episodes, rows: Ints, query: TextQuery, progress: Progress) -> tuple[Ints, Run]:
    """In a worker. Those of `rows` that match, and the run with the curves that its texts give."""
    if not (texts := episodes.texts):
        return rows, run
    values = {} if return_tag(run) else {MEAN_TAG: texts.rewards}
    if query.pattern:
        found = texts.search(*query, progress)
        rows = rows[rows >= texts.first_row]
        rows, values[SHARE_TAG] = rows[found[rows - texts.first_row]], found.astype(float)
    curves = (Series.of(tag, *texts.mean_by_step(each), step_unit=episodes.unit) for tag, each in values.items())
    return rows, replace(run, series={**run.series, **{curve.tag: curve for curve in curves if len(curve)}})


def plots_of(run: Run) -> tuple[Plot, ...]:
    tags = MEAN_TAG if MEAN_TAG in run.series else return_tag(run), SHARE_TAG
    return tuple(Plot.of_tag(tag) for tag in tags if tag and tag in run.series)
