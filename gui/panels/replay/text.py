"""A text episode in the replay: its turns stand in place of the picture, and its group in place of the signals."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from PySide6.QtWidgets import QAbstractItemView, QApplication, QWidget

from ....core.base.progress import Progress
from ....core.episodes.highlights import Highlight
from ....core.episodes.text.highlights import MATCHES, turn_highlights
from ....core.episodes.text.labels import group_text, part_name
from ....core.episodes.text.table import Conversation, TextEpisodes
from ....core.formats.samples.rows import ADVANTAGE
from ....core.runs import Floats, Run
from ....core.runs.signals import EpisodeSignals
from ....core.runs.text_episode import TextEpisode, Turn, frames_of_texts
from ....core.workspace.replay.text_view import TextComparison
from ...playback.conversation_card import ConversationCard
from ...shell.commands import Command, Menu, Need
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.theme import SPACE, small_font
from ...widgets.bar import Bar
from ...widgets.labels import Label
from ...widgets.stack import stack
from ...widgets.table import Table, TableColumn


class ShownText(NamedTuple):
    texts: TextEpisodes
    position: int
    conversation: Conversation
    group: list[int]
    across_training: list[int]
    pattern: str
    marks: list[Highlight]


class TextReplay:
    def __init__(self, shell: Shell, on_opened: Callable[[], None]) -> None:
        """`on_opened` is called when another episode has come, or the last has gone."""
        self._shell, self._view, self._on_opened = shell, shell.workspace.text_view, on_opened
        self._runner = LatestJobRunner(shell.jobs)
        self._request: object = None
        self._run: Run | None = None
        self.shown: ShownText | None = None

    def commands(self) -> Iterator[Command]:
        needs = [Need(lambda: self.shown, "Show a text episode in the Replay panel first")]

        def command(name: str, title: str, run: Callable[[], object], key: str, icon: str = "") -> Command:
            return Command(f"text.{name}", title, run, Menu.REPLAY, (key,) if key else (), icon, needs, section="text")

        yield command("group", "Compare this prompt's group", partial(self._compare, TextComparison.GROUP), "")
        yield command(
            "follow", "Follow this prompt across training", partial(self._compare, TextComparison.TRAINING), ""
        )
        yield command("earlier", "Same prompt, earlier step", partial(self._follow_prompt, -1), "Ctrl+Up", "left")
        yield command("later", "Same prompt, later step", partial(self._follow_prompt, 1), "Ctrl+Down", "right")
        yield command("copy", "Copy this episode's text", self._copy, "", "copy")

    def build(self) -> None:
        self.card = ConversationCard(self._shell.theme, self._shell.workspace.playhead)
        self.note = Label(tone="warning", wrap=True)
        self.note.setFont(small_font(self.note.font()))
        self.note.setContentsMargins(SPACE, 0, SPACE, SPACE // 2)
        self.table = Table[int]("The prompt's group", key=int)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.picked.connect(self._choose)
        group, *others = (
            self._shell.commands.action(f"text.{name}") for name in ("group", "earlier", "follow", "later", "copy")
        )
        group.setIconText("Group")
        others[1].setIconText("Across training")
        self.group = stack(QWidget(), Bar(group, None, *others), self.note, self.table, stretched=[self.table])
        self.card.hide()
        self.group.hide()

    def show(self, run: Run | None, episode: TextEpisode | None) -> None:
        table = self._shell.workspace.episodes.tables.last_read(run) if run and episode else None
        texts, self._run = table.episodes.texts if table else None, run
        if (request := (texts, episode, self._view.pattern)) == self._request:
            return
        self._request = request
        self._runner.cancel()
        position = texts.position_of(str(episode.file), episode.offset) if texts and episode else None
        if texts and position is not None:
            self._runner.run(partial(_read, texts, position, self._view.pattern), self._take)
        elif self.shown:
            self.shown = None
            self._on_opened()

    def show_signals(self, signals: EpisodeSignals | None) -> list[list[Turn]]:
        """Shows what an environment rendered or observed as text, and gives it by frame."""
        frames = frames_of_texts(signals.details) if signals else []
        if frames:
            self.card.show_labels()
            self.card.turns.show_frames(frames, "")
        return frames

    def _take(self, shown: ShownText) -> None:
        before, self.shown, conversation = self.shown, shown, shown.conversation
        earlier = before and (before.conversation.episode, before.conversation.turns)
        if is_new := earlier != (conversation.episode, conversation.turns):
            self._on_opened()
        marks, playhead = shown.marks, self._shell.workspace.playhead
        self._shell.workspace.frame_marks.set_marks("found", marks)
        matching = [mark.frame for mark in marks if mark.text == MATCHES and mark.frame >= playhead.frame]
        if is_new and matching and not playhead.is_accompanied:
            with playhead.user_moved.blocked():
                playhead.seek(matching[0])
        self.card.show_conversation(conversation, shown.pattern)
        self.note.setText(group_text(conversation))
        self.note.setVisible(bool(self.note.text()))
        self.table.show_rows(shown.group, _columns(shown.texts))
        self.table.select_keys([shown.position])
        self._shell.commands.refresh()

    def _choose(self, position: int) -> None:
        if self.shown and self._run:
            self._shell.workspace.selection.make_current(self._run.id)
            self._shell.workspace.cursor.choose(self._run, self.shown.texts.episode(position))

    def _follow_prompt(self, direction: int) -> None:
        if shown := self.shown:
            steps = shown.across_training
            if shown.position in steps and 0 <= (at := steps.index(shown.position) + direction) < len(steps):
                self._choose(steps[at])
            else:
                self._shell.notify(f"No {'later' if direction > 0 else 'earlier'} step has this prompt")

    def _compare(self, comparison: TextComparison) -> None:
        self._view.compare(comparison)
        self._shell.workspace.side_by_side.compare([])

    def _copy(self) -> None:
        if self.shown:
            turns = self.shown.conversation.turns
            QApplication.clipboard().setText("\n\n".join(f"{turn.role}:\n{turn.text}" for turn in turns))


def _read(texts: TextEpisodes, position: int, pattern: str, progress: Progress) -> ShownText:
    group, across = texts.group_of(position).tolist(), texts.across_training(position).tolist()
    conversation = texts.conversation(position)
    return ShownText(
        texts, position, conversation, group, across, pattern, turn_highlights(conversation.turns, pattern)
    )


def _columns(texts: TextEpisodes) -> list[TableColumn[int]]:
    def column(title: str, values: Floats) -> TableColumn[int]:
        return TableColumn(
            title, lambda at: None if math.isnan(values[at]) else float(values[at]) + 0.0, "{:.4g}".format
        )

    names = dict.fromkeys([ADVANTAGE, *texts.weights, *texts.numbers])
    titles = {name: name.title() if name == ADVANTAGE else part_name(name) for name in names if name in texts.numbers}
    numbers = {"Reward": texts.rewards, **{title: texts.numbers[name] for name, title in titles.items()}}
    answer = TableColumn[int]("Answer", lambda at: texts.preview(at)[1])
    return [*(column(title, values) for title, values in numbers.items()), answer]
