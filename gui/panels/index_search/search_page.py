"""A search's findings over the inspector, with a slider that goes back through its iterations."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHBoxLayout, QSlider, QSplitter, QStackedWidget, QVBoxLayout, QWidget

from ....core.episodes.alignment import Moment
from ....core.index_search.config import NAME, SearchConfig
from ....core.index_search.datasets.store import Dataset
from ....core.index_search.datasets.tiles import split_tiles
from ....core.index_search.expressions.tree import Expression, bands_in, normalised_difference, tokens_of
from ....core.index_search.scoring.scorer import AUC
from ....core.runs import Status, StepUnit
from ...shell.context import Shell
from ...shell.theme import SPACE
from ...widgets.labels import Label, Placeholder
from .inspector import InspectedExpression, Inspector
from .results import SearchResults
from .searches import Searches


class SearchPage(QSplitter):
    def __init__(self, shell: Shell, searches: Searches) -> None:
        super().__init__(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._shell, self._searches = shell, searches
        self.picked: Expression | None = None
        """Without one, the inspector follows the best."""
        self._inputs: tuple[Dataset | None, Mapping[str, Any]] = None, {}
        self._listed: object = None
        self.findings, self.placeholder, self.inspector = SearchResults(), Placeholder(), Inspector(shell)
        self.findings.picked.connect(self._pick)
        self.findings.tree.chosen.connect(self.inspector.enter)
        self.inspector.typed.connect(self._pick)
        self._top = QStackedWidget()
        self._top.addWidget(self.placeholder)
        self._top.addWidget(self.findings)
        self._top.setMinimumHeight(self.findings.fitting_height)
        self.status = Label(tone="muted")
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName("Iteration")
        self.slider.setToolTip("Go back to an earlier iteration. At the right end, it follows the search.")
        self.slider.valueChanged.connect(self._go_to)
        history = QHBoxLayout()
        history.setContentsMargins(SPACE, SPACE // 2, SPACE, 0)
        history.addWidget(self.status, 500)
        history.addWidget(self.slider, 270)
        self.status.setMinimumWidth(1)
        upper = QWidget()
        column = QVBoxLayout(upper)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self._top)
        column.addLayout(history)
        self.addWidget(upper)
        self.addWidget(self.inspector)
        self.setStretchFactor(1, 1)
        self.setSizes([1, 1000])

    def show_search(self, dataset: Dataset | None, settings: Mapping[str, object]) -> None:
        """Without its dataset, a search still shows its list and its tree."""
        searches, before = self._searches, self._inputs[0]
        if not (before and dataset and before.folder == dataset.folder):
            self.picked = None
        self._inputs = dataset, settings
        report, config = searches.report, searches.config or SearchConfig.of(settings)
        names = dataset.band_names if dataset else ()
        if report and (report, names) != self._listed:
            self._listed = report, names
            self.findings.show_report(report, names, by_reward=config.measure != AUC)
        self.placeholder.label.setText(self._empty_reason())
        self._top.setCurrentWidget(self.findings if report else self.placeholder)
        self._show_history(dataset)
        self.inspector.setVisible(dataset is not None)
        if dataset:
            tree = self.picked
            if tree is None:
                tree = report.best[0].tree if report else normalised_difference(1, 0) if dataset.bands > 1 else 0
            self.findings.mark(tokens_of(tree))
            if max(bands_in(tree)) < dataset.bands:
                self.inspector.inspect(InspectedExpression(dataset, split_tiles(dataset, config.set_aside_every), tree))

    def _empty_reason(self) -> str:
        shown = self._searches.shown
        if shown is None:
            return "Start a search to see the best expressions and the search tree.\nOr type one of your own below."
        problem = self._searches.problem or (shown.failure and shown.failure.message)
        return problem or (
            "Starting the search…" if shown.is_active else "This search ended before its first iteration."
        )

    def _show_history(self, dataset: Dataset | None) -> None:
        shown, report, span = self._searches.shown, self._searches.report, self._searches.span
        self.slider.setVisible(report is not None)
        if not (shown and report):
            self.status.setText("")
            return
        words = [f"Iteration {report.iteration:,}" + f" of {span[-1]:,}" * (report.iteration < span[-1])]
        words.append(f"{report.scored:,} expressions")
        if shown.state is not Status.RUNNING:
            words.append(shown.activity)
        if dataset is None and shown.recipe:
            words.append(f"Import {shown.recipe.config.get(NAME)} to see more")
        self.status.setText(" · ".join(words))
        if not self.slider.isSliderDown():
            moment = self._shell.workspace.cursor.moment
            with QSignalBlocker(self.slider):
                self.slider.setRange(span[0], span[-1])
                goes_back = moment and moment.unit is StepUnit.ITERATION
                self.slider.setValue(round(min(moment.step, span[-1])) if moment and goes_back else span[-1])

    def _go_to(self, iteration: int) -> None:
        at_end = iteration == self.slider.maximum()
        self._shell.workspace.cursor.move(None if at_end else Moment(iteration, StepUnit.ITERATION))

    def _pick(self, tree: Expression | None) -> None:
        self.picked = tree
        self.show_search(*self._inputs)
