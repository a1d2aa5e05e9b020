from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from msgspec import Struct
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QPushButton, QSlider, QVBoxLayout, QWidget

from ....core.base.progress import Progress
from ....core.base.saved_state import Int32
from ....core.episodes.comparison import (
    MOST_EPISODES,
    ComparedEpisode,
    ComparisonMode,
    EpisodeComparison,
    export_comparison,
)
from ....core.episodes.frame_signals import tracks
from ....core.episodes.open_clip import OpenClip
from ....core.runs import Run
from ...playback.strips import SeekBar
from ...playback.track import Track
from ...playback.transport import TransportBar
from ...shell.commands import Command, Menu, MenuTarget, Need
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.needs import current_run
from ...shell.panel import Panel
from ...shell.theme import SPACE
from ...widgets.bar import Bar
from ...widgets.controls import Choice, command_button
from ...widgets.labels import ElidedLabel, Placeholder
from ...widgets.saving import save_as
from .stage import Stage
from .texts import TextColumns

_MODES = {
    ComparisonMode.SIDE_BY_SIDE: "Side by side",
    ComparisonMode.BLEND: "Blend",
    ComparisonMode.DIFFERENCE: "Difference",
}
_TRACKS = "Reward", "Return so far", "Value estimate", "Counter"
_EMPTY = (
    "Episodes play side by side here, on one frame cursor: those of the shown runs at the training cursor, "
    "or up to nine that you add from the replay."
)


class SideBySideState(Struct):
    pinned: list[ComparedEpisode] = []
    mode: ComparisonMode = ComparisonMode.SIDE_BY_SIDE
    share: Int32 = 50


class SideBySidePanel(Panel):
    name, title, order = "side_by_side", "Side by side", 25
    saved_in_views = True

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._selection = self.workspace.side_by_side
        self._selection.changed.connect(self.invalidate)
        self._selection.show_requested.connect(self._come_forward)
        self.workspace.replays.allowed_more.connect(self._load_again)
        self.workspace.text_view.changed.connect(self.invalidate)
        self._texts: TextColumns | None = None
        self._clips = OpenClip(EpisodeComparison)
        self._runner = LatestJobRunner(shell.jobs)
        self._wanted: Sequence[ComparedEpisode] = ()
        self._is_loading = False

    @property
    def comparison(self) -> EpisodeComparison | None:
        return self._selection.comparison

    def commands(self) -> Iterator[Command]:
        command = partial(Command, menu=Menu.ANALYSE)
        yield command(
            "side_by_side.add",
            "Add this episode to the side-by-side",
            self._add,
            keys=("A",),
            icon="plus",
            needs=[
                current_run(self.workspace),
                Need(self._selection.at_cursor, "Choose a run that has episodes, or roll one out"),
            ],
            subjects=(MenuTarget.RUN, MenuTarget.CURVE),
        )
        clear = partial(self._selection.pin, [])
        yield command(
            "side_by_side.clear",
            "Clear the side-by-side",
            clear,
            needs=[Need(self._selection.picked, "It is empty until you add an episode with A")],
        )
        yield command(
            "side_by_side.export",
            "Export the side-by-side as mp4 or GIF…",
            self._ask_to_export,
            icon="film",
            needs=[Need(lambda: self.comparison, "Show episodes in the Side by side panel first")],
        )

    def build(self) -> None:
        theme, action, playhead = self.shell.theme, self.shell.commands.action, self.workspace.playhead
        self.mode = Choice("View of two episodes", _MODES, lambda _: self.invalidate())
        self.share = QSlider(Qt.Orientation.Horizontal)
        self.share.setAccessibleName("Share of the second episode")
        self.share.setFixedWidth(110)
        self.share.setRange(0, 100)
        self.share.setValue(50)
        self.share.valueChanged.connect(self.invalidate)
        self.counter = Choice[str]("Counter to overlay", {}, lambda _: self.invalidate())
        self.summary = ElidedLabel(tone="muted")
        self.summary.setContentsMargins(SPACE, SPACE // 2, SPACE, 0)
        self.values_note = ElidedLabel("The values of a training episode are the nearest checkpoint's.", tone="muted")
        self.values_note.setContentsMargins(SPACE, 0, SPACE, 0)
        buttons = [command_button(action(f"side_by_side.{name}")) for name in ("clear", "export")]
        for button, text in zip(buttons, ("Clear", "Export…"), strict=True):
            button.setText(text)
        adders = action("side_by_side.add"), action("rollout.before_after")
        self.texts = self._texts = TextColumns(self.shell)
        bar = Bar(self.texts.choice, self.mode, self.share, self.counter, None, *adders, *buttons)
        for optional in self.mode, self.share, self.counter:
            optional.hide()
        self.stage = Stage(self.shell, playhead, self._remove)
        self.seek_bar = SeekBar(theme, playhead)
        self.tracks = {title: Track(theme, playhead, title, tallest_plot=64) for title in _TRACKS}
        self.player = QWidget()
        column = QVBoxLayout(self.player)
        column.setContentsMargins(0, 0, 0, SPACE // 2)
        column.setSpacing(0)
        transport = TransportBar(self.shell, playhead, ["side_by_side.export"])
        for part in self.stage, self.summary, self.seek_bar, transport, *self.tracks.values(), self.values_note:
            column.addWidget(part, 5 if part is self.stage else int(isinstance(part, Track)))
        self.player.hide()
        self.placeholder = Placeholder()
        self.play_button = QPushButton("Play")
        self.play_button.setObjectName("primary")
        self.play_button.clicked.connect(self._ask_for_replays)
        self.placeholder.column.addWidget(self.play_button, alignment=Qt.AlignmentFlag.AlignCenter)
        self.placeholder.column.addWidget(
            command_button(action("rollout.before_after")), alignment=Qt.AlignmentFlag.AlignCenter
        )
        self.column.addWidget(bar)
        self.column.addWidget(self.player, 1)
        self.column.addWidget(self.texts, 1)
        self.column.addWidget(self.placeholder, 1)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.workspace.frame_marks.changed.connect(self._show_marks)

    def refresh(self) -> None:
        texts = self._selection.text_entries()
        self.texts.show_entries(texts, bool(self._selection.picked()))
        if texts:
            self._load(())
            for other in self.mode, self.share, self.counter, self.player, self.placeholder:
                other.hide()
            return
        entries = self._selection.entries()
        is_asked_for = self._selection.is_asked_for(entries)
        self._load(entries if is_asked_for else ())
        self.play_button.setVisible(not is_asked_for)
        if not is_asked_for:
            self._set_message("\n".join(entry.title for entry in entries))
            return
        comparison, colours = self.comparison, self._colours()
        is_pair = len(self._wanted) == 2
        self.mode.setVisible(is_pair)
        self.share.setVisible(is_pair and self.mode.chosen is ComparisonMode.BLEND)
        if comparison or not self._wanted:
            self._offer_counters(comparison)
            self._set_message("" if comparison else _EMPTY)
        if not comparison:
            return
        self.stage.show_comparison(comparison, self.mode.chosen, self.share.value() / 100)
        self.stage.set_colours(colours)
        is_estimated = any(each.signals and "values_label" in each.signals.details for each in comparison.episodes)
        self.summary.setText(self._summary(comparison))
        self.values_note.setVisible(is_estimated)
        self.seek_bar.colour = QColor(self.shell.theme.colours.accent)
        plotted = [
            tracks(each.signals, self.counter.value or "") if each.signals else {} for each in comparison.episodes
        ]
        for title, track in self.tracks.items():
            track.show_lines([(each[title], ink) for each, ink in zip(plotted, colours, strict=True) if title in each])
            track.setVisible(bool(track.lines))

    def state(self) -> SideBySideState:
        return SideBySideState(list(self._selection.pinned), self.mode.chosen, self.share.value())

    def restore(self, state: SideBySideState) -> None:
        self.mode.show_value(state.mode)
        self.share.setValue(state.share)
        self._selection.pin(state.pinned)

    def set_in_front(self, in_front: bool) -> None:
        """Out of sight it gives the playhead back, and the memory of its frames."""
        if not in_front and self._wanted:
            self._load(())
        if not in_front and self._texts:
            self._texts.show_entries([], False)
        self.invalidate()
        super().set_in_front(in_front)

    def shut_down(self) -> None:
        self._runner.cancel()
        self._clips.unload(for_good=True)

    def _come_forward(self) -> None:
        self.mode.show_value(ComparisonMode.SIDE_BY_SIDE)
        self.shell.show_panel(self.name)
        self.setFocus()

    def _add(self) -> None:
        if entry := self._selection.at_cursor():
            if refusal := self._selection.add(entry):
                self.shell.notify(refusal, "warning")
            else:
                self.shell.notify(f"Side by side: {len(self._selection.pinned)} of {MOST_EPISODES}, with {entry.title}")

    def _remove(self, number: int) -> None:
        if self.comparison:
            self._selection.pin([entry for entry in self._wanted if entry.item != self.comparison.entries[number].item])
            self.shell.commands.refresh()

    def _load(self, entries: Sequence[ComparedEpisode]) -> None:
        if list(entries) != list(self._wanted):
            self._wanted, self._is_loading = entries, bool(entries)
            self._runner.cancel()
            self.stage.freeze()
            self._selection.begin_loading()
            if entries:
                label = "Replaying episodes" * any(entry.kept for entry in entries)
                work = partial(self._open, entries, {each.run_id: self.workspace.runs[each.run_id] for each in entries})
                self._runner.run(work, self._take, self._fail, label, partial(self._note_end, entries))
                if label and not self.player.isVisible():
                    self._set_message("Replaying the training episodes…")
            else:
                self._runner.run(lambda _: self._clips.unload(), self._take, self._fail)

    def _open(
        self, entries: Sequence[ComparedEpisode], runs: Mapping[str, Run], progress: Progress
    ) -> EpisodeComparison:
        """In a worker."""
        replay = partial(self.workspace.replays.video, progress=progress, values=True)
        return self._clips.load(
            [replace(each, video=replay(runs[each.run_id], each.kept)) if each.kept else each for each in entries]
        )

    def _note_end(self, entries: Sequence[ComparedEpisode]) -> None:
        if entries is self._wanted and self._is_loading:
            self._fail("Their replay was cancelled. Show this panel anew to start it again.")

    def _ask_for_replays(self) -> None:
        self._selection.ask()
        self.invalidate()

    def _load_again(self) -> None:
        if not self.comparison:
            self._wanted = ()
            self.invalidate()

    def _take(self, comparison: EpisodeComparison | None) -> None:
        self._is_loading = False
        self._selection.take_loaded(comparison)
        if self._texts and self._texts.columns:
            self._texts.accompany()
        self.invalidate()

    def _fail(self, message: str) -> None:
        self._take(None)
        self._set_message(f"These episodes cannot be played.\n\n{message}")

    def _set_message(self, text: str) -> None:
        self.placeholder.set_message(text)
        self.player.setVisible(not text)

    def _offer_counters(self, comparison: EpisodeComparison | None) -> None:
        episodes = comparison.episodes if comparison else ()
        names = sorted({name for episode in episodes if episode.signals for name in episode.signals.counters})
        self.counter.offer({name: f"Counter: {name}" for name in names})
        self.counter.setVisible(bool(names))

    def _show_marks(self) -> None:
        self.seek_bar.show_marks(self.workspace.frame_marks.of_comparison)

    def _colours(self) -> list[QColor]:
        entries = self.comparison.entries if self.comparison else ()
        theme = self.shell.theme
        return list(map(theme.run_colour, self._selection.colour_numbers(entries, len(theme.colours.runs))))

    def _summary(self, comparison: EpisodeComparison) -> str:
        if comparison.divergence is not None:
            return f"From the same start, their actions first diverge at step {comparison.divergence:,}."
        if comparison.start_alike:
            return "From the same start, their actions never diverge."
        if self._selection.picked():
            return "Press A to add the episode at the training cursor."
        return "Each shown run's episode at the training cursor. Press A to pick your own."

    def _ask_to_export(self) -> None:
        if not self.comparison:
            return
        self.workspace.playhead.pause()
        export = partial(
            export_comparison,
            self.comparison.entries,
            colours=[colour.name() for colour in self._colours()],
            mode=self.mode.chosen,
            share=self.share.value() / 100,
            frames=self.workspace.playhead.marked,
        )
        kinds = {"mp4": "Video", "gif": "Animated GIF"}
        save_as(self.shell, "Export the side-by-side", "comparison", kinds, export)
