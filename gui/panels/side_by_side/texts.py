"""Text episodes in columns: a prompt's group, one prompt across training, or those that the user added."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QScrollArea, QSizePolicy, QSplitter, QWidget

from ....core.base.numbers import counted
from ....core.base.progress import Progress
from ....core.episodes.comparison import ComparedEpisode
from ....core.episodes.step_labels import step_text
from ....core.episodes.text.labels import group_text, rank_text
from ....core.episodes.text.table import Conversation
from ....core.runs import Run
from ....core.workspace.replay.episode_tables import EpisodeTables
from ....core.workspace.replay.text_view import TextComparison
from ...playback.conversation_card import ConversationCard
from ...playback.turns import TURN_SECONDS, TurnsView
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.theme import SPACE
from ...widgets.controls import Choice
from ...widgets.labels import Label
from ...widgets.stack import stack

MOST_COLUMNS = 16
NARROWEST_COLUMN = 224
_COMPARISONS = {TextComparison.GROUP: "The prompt's group", TextComparison.TRAINING: "The prompt across training"}


class _Column(NamedTuple):
    run: Run
    title: str
    conversation: Conversation


class _Columns(NamedTuple):
    columns: list[_Column]
    summary: str


class TextColumns(QWidget):
    """A prompt that all share stands once, above them."""

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell, self._workspace, self._view = shell, shell.workspace, shell.workspace.text_view
        self._runner = LatestJobRunner(shell.jobs)
        self._request: object = None
        self.columns: list[_Column] = []
        self.cards: list[tuple[QWidget, QPushButton, ConversationCard]] = []
        self.choice = Choice("What to compare", _COMPARISONS, self._view.compare)
        self.prompt = TurnsView(shell.theme, self._workspace.playhead, "Prompt")
        self.summary = Label(tone="muted", wrap=True)
        self.summary.setContentsMargins(SPACE, SPACE // 2, SPACE, SPACE // 2)
        self.scroller = QScrollArea(widgetResizable=True)
        self.scroller.setWidget(row := QWidget())
        self._row = QHBoxLayout(row)
        self._row.setContentsMargins(0, SPACE // 2, 0, 0)
        self._row.setSpacing(SPACE // 2)
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(self.prompt)
        splitter.addWidget(self.scroller)
        splitter.setSizes([2200, 7800])
        stack(self, splitter, self.summary, stretched=[splitter])

    def show_entries(self, entries: Sequence[ComparedEpisode], are_pinned: bool) -> None:
        """Unless they are pinned, the first is the one at the cursor, with which others are compared."""
        tables, comparison = self._workspace.episodes.tables, None if are_pinned else self._view.comparison
        runs = [self._workspace.runs[entry.run_id] for entry in entries]
        self.setVisible(bool(entries))
        self.choice.setVisible(bool(entries) and not are_pinned)
        self.choice.show_value(self._view.comparison)
        if (request := (list(entries), runs, comparison, self._view.pattern)) == self._request:
            return
        self._request = request
        self._runner.cancel()
        if entries:
            factors = [self._workspace.cursor.factor(run, "videos") for run in runs]
            self._runner.run(
                partial(_read, tables, list(zip(entries, runs, factors, strict=True)), comparison), self._take
            )
        elif self.columns:
            self.columns = []
            self.accompany()

    def accompany(self) -> None:
        turns = max((len(column.conversation.turns) for column in self.columns), default=0)
        self._workspace.side_by_side.take_turns([TURN_SECONDS] * turns)

    def _take(self, read: _Columns) -> None:
        self.columns, pattern = read.columns, self._view.pattern
        conversations = [column.conversation for column in read.columns]
        shares_prompt = bool(conversations) and all(each.prompt == conversations[0].prompt for each in conversations)
        self.accompany()
        self.prompt.setVisible(shares_prompt)
        self.prompt.show_frames([[turn] for turn in conversations[0].prompt] if shares_prompt else [], pattern)
        self.summary.setText(read.summary)
        while len(self.cards) < len(read.columns):
            self._add_card()
        mark = self._workspace.current and self._workspace.episodes.mark(self._workspace.current)
        for number, (holder, button, card) in enumerate(self.cards):
            holder.setVisible(number < len(read.columns))
            if number < len(read.columns):
                column = read.columns[number]
                button.setText(column.title.replace("&", "&&"))
                button.setChecked(bool(mark and mark.item == column.conversation.episode))
                card.show_conversation(column.conversation, pattern, with_prompt=not shares_prompt, with_rank=False)
        QTimer.singleShot(0, self, self._scroll_to_chosen)  # once the cards are laid out

    def _scroll_to_chosen(self) -> None:
        for holder, button, _ in self.cards:
            if button.isChecked() and holder.isVisible() and self._view.comparison is TextComparison.TRAINING:
                self.scroller.ensureWidgetVisible(holder, 0, 0)

    def _add_card(self) -> None:
        button = QPushButton()
        button.setCheckable(True)
        button.setToolTip("Show this one in the replay")
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        button.clicked.connect(partial(self._choose, len(self.cards)))
        card = ConversationCard(self._shell.theme, self._workspace.playhead)
        holder = stack(QWidget(), button, card, stretched=[card])
        holder.setMinimumWidth(NARROWEST_COLUMN)
        self._row.addWidget(holder, 1)
        self.cards.append((holder, button, card))

    def _choose(self, chosen: int, _: bool = False) -> None:
        for number, (_holder, button, _card) in enumerate(self.cards):
            button.setChecked(number == chosen)
        run, _title, conversation = self.columns[chosen]
        self._workspace.selection.make_current(run.id)
        self._workspace.cursor.choose(run, conversation.episode)


def _read(
    tables: EpisodeTables,
    entries: Sequence[tuple[ComparedEpisode, Run, float | None]],
    comparison: TextComparison | None,
    progress: Progress,
) -> _Columns:
    columns, summary = [], "Press A to add the episode at the training cursor."
    for entry, run, factor in entries:
        texts, episode = tables.read(run, factor, progress).texts, entry.text
        if not (texts and episode) or (at := texts.position_of(str(episode.file), episode.offset)) is None:
            summary = f"{entry.title} is no longer in its file."
        elif comparison is None:
            columns.append(_Column(run, entry.title, texts.conversation(at)))
        else:
            is_group = comparison is TextComparison.GROUP
            every = texts.group_of(at) if is_group else texts.across_training(at)
            spread = np.unique(np.linspace(0, len(every) - 1, MOST_COLUMNS).round().astype(int))
            for place in spread.tolist():
                conversation = texts.conversation(int(every[place]))
                when = step_text(conversation.episode) + " · evaluation" * conversation.episode.evaluation
                columns.append(
                    _Column(run, (rank_text(conversation) or f"Answer {place + 1}") if is_group else when, conversation)
                )
            some = f"{len(spread)} of " * (len(spread) < len(every))
            if is_group:
                summary = f"{step_text(episode)}: {some}{counted(len(every), 'answer')}, the best first. "
                summary += group_text(texts.conversation(at))
            else:
                summary = f"{some}{counted(len(every), 'step')} with this prompt. Of other steps, the median answer."
    return _Columns(columns, summary)
