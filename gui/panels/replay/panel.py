import textwrap
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from msgspec import Struct
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QPushButton, QSizePolicy, QSplitter, QWidget

from ....core.base.saved_state import Finite, Int32
from ....core.episodes.episode import episode_title, episode_titles
from ....core.episodes.kinds import Playable, kind_of
from ....core.episodes.step_labels import doubt_text, position_text
from ....core.runs import Run, Status, Video
from ....core.runs.text_episode import SCREEN, TextEpisode
from ....core.workspace.cursor import item_key
from ....core.workspace.replay.cursor_episodes import may_keep_episodes
from ....core.workspace.replay.episode_selection import EpisodeSelection
from ...playback.strips import SeekBar
from ...playback.transport import Clock, TransportBar
from ...playback.turns import TURN_SECONDS
from ...shell.commands import Command, Need
from ...shell.context import Shell
from ...shell.panel import Panel, Place
from ...shell.theme import SPACE, small_font
from ...widgets.bar import Bar
from ...widgets.controls import Choice, command_button
from ...widgets.labels import Label, Placeholder, tooltip
from ...widgets.notice import Notice
from ...widgets.picture import ZOOM_STEP, PictureView
from ...widgets.stack import stack
from .commands import playhead_commands, replay_command
from .header import EpisodeHeader
from .mark_commands import MarkCommands
from .policy_commands import PolicyCommands
from .policy_outputs import PolicyOutputsView
from .replayer import Replayer
from .saving import save_clip, save_frame
from .screen import Screen
from .signal_plots import ChosenPlots
from .signals import SignalsView
from .text import TextReplay

_LONGEST_TASK = 300


class ReplayState(Struct):
    speed: Finite = 1.0
    looping: bool = False
    left_at: tuple[str | Int32, ...] = ()
    """The file and the frame, or nothing."""
    plots: tuple[ChosenPlots, ...] = ()


class ReplayPanel(Panel):
    name, title, place, order = "replay", "Replay", Place.RIGHT, 0
    saved_in_views = True

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.playhead = self.workspace.playhead
        self.episode_selection = EpisodeSelection(self.workspace)
        self.playhead.user_moved.connect(self.episode_selection.hold)
        self.screen_view = Screen(shell, self.playhead)
        self.screen_view.opening.connect(self._clear_episode)
        self.screen_view.opened.connect(self._start_episode)
        self.screen_view.signals_changed.connect(self._take_signals)
        self.replayer = Replayer(shell, self.screen_view)
        self.text = TextReplay(shell, self._start_text)
        self.workspace.text_view.changed.connect(self.invalidate)
        self.playhead.changed.connect(self._note_playing)
        self._was_playing = False
        self._clock = Clock(self, self.playhead)
        self.workspace.side_by_side.loaded.connect(self._update_clock)
        self.workspace.cursor.replay_requested.connect(self._come_forward)
        self.mark_commands = MarkCommands(shell)
        self.policy_outputs = PolicyOutputsView(shell.theme, self.playhead, self.workspace.frame_marks)
        self.policy_commands = PolicyCommands(
            shell, self, self.episode_selection, self.screen_view, self.policy_outputs
        )
        self._listed: tuple[Video, ...] = ()
        self._titles: dict[Playable, str] = {}
        self._plays_on = False
        """Whether the last episode was playing when it made way for the one that is being opened."""
        self._left_at: tuple[str | int, ...] = ()
        """The file and the frame that were shown when the window last closed."""

    @property
    def is_empty(self) -> bool:
        """By all open runs, so that it does not come and go as the user picks one or filters."""
        return not any(
            run.videos or run.superseded_videos or may_keep_episodes(run) for run in self.workspace.runs.values()
        )

    def commands(self) -> Iterator[Command]:
        reason = "Show an episode in the Replay panel first: click a curve, or roll out a checkpoint"
        is_asked, has_come = self._readiness(lambda: self.playhead.is_accompanied)
        can_start = [has_come, Need(lambda: self._can_control() or self._offers_play(), reason)]
        yield replay_command(can_start, "play", "play", "Play or pause", self._play, "Space", icon="play")
        can_control = [is_asked, has_come, Need(self._can_control, reason)]
        yield from playhead_commands(self.playhead, can_control)
        yield from self.mark_commands.commands(can_control)
        yield from self.policy_commands.commands(self._readiness())
        focused = partial(self.shell.focus.nearest, PictureView)
        command = partial(replay_command, [Need(lambda: focused() or self._can_play(), reason)], "zoom")

        def zoom_by(factor: float) -> None:
            (focused() or self.screen_view).zoom_by(factor)

        yield command("zoom_in", "Zoom into the picture", partial(zoom_by, ZOOM_STEP), "+", "=")
        yield command("zoom_out", "Zoom out of the picture", partial(zoom_by, 1 / ZOOM_STEP), "-")
        yield command("fit", "Fit the picture", partial(zoom_by, 0), "0", icon="expand")
        command = partial(replay_command, [*self._readiness(), Need(self._can_play, reason)], "save")
        yield command("save_frame", "Save the frame as PNG…", self._save_frame, icon="camera")
        yield command("save_clip", "Save the range as mp4 or GIF…", self._save_clip, icon="film")
        yield self.replayer.command()
        yield from self.text.commands()

    def build(self) -> None:
        theme, action = self.shell.theme, self.shell.commands.action
        self.chooser = Choice[Playable]("Episode", {}, self._choose)
        self.chooser.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.chooser.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.chooser.setMaxVisibleItems(24)
        moves = map(action, ("cursor.next_episode", "cursor.latest"))
        bar = Bar(action("cursor.previous_episode"), self.chooser, *moves, self.policy_commands.button())
        self.unaligned = Notice(action("align.videos"), "Align…")
        self.seek_bar = SeekBar(theme, self.playhead)
        self.transport = TransportBar(self.shell, self.playhead, ("replay.save_frame", "replay.save_clip"))
        self.workspace.frame_marks.changed.connect(self._show_marks)
        self.signals = SignalsView(theme, self.playhead, self.policy_outputs)
        self.signals.agent_chosen.connect(self.policy_commands.choose_agent)
        self.no_signals = Label(tone="muted", wrap=True)
        self.no_signals.setContentsMargins(*[SPACE] * 4)
        self.no_signals.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._build_invitation()
        self.splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        controls = self.seek_bar, self.transport, self.mark_commands.label()
        self.text.build()
        self.text.card.turns.verticalScrollBar().actionTriggered.connect(lambda _: self.episode_selection.hold())
        views = [self.screen_view, self.text.card]
        self.splitter.addWidget(stack(QWidget(), *views, *controls, stretched=views))
        self.splitter.addWidget(self.signals)
        self.splitter.addWidget(self.text.group)
        self.splitter.setSizes([4700, 5300, 3000])
        self.remark = Label(wrap=True)
        self.remark.setFont(small_font(self.font()))
        self.remark.setContentsMargins(SPACE, 0, SPACE, SPACE // 2)
        below = self.no_signals, self.replayer.build_notice()  # they come late, and must not move the controls
        self.task = Label(wrap=True)
        self.task.setAccessibleName("Task")
        self.task.setContentsMargins(SPACE, 0, SPACE, SPACE // 2)
        self.task.hide()
        parts = bar, self._build_header(), self.task, self.remark, self.unaligned, self.splitter, *below
        self.player = stack(QWidget(), *parts, stretched=[self.splitter])
        self.player.hide()
        self.placeholder = Placeholder()
        self.first_offer = command_button(action("rollout.roll_out"), primary=True)
        self.placeholder.column.addWidget(self.first_offer, alignment=Qt.AlignmentFlag.AlignCenter)
        self.column.addWidget(self.player, 1)
        self.column.addWidget(self.placeholder, 1)
        # A click anywhere in the panel takes the arrow keys back from a list that had them.
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setFocusProxy(self.screen_view)

    def refresh(self) -> None:
        selection = self.episode_selection
        has_played = bool(self.screen_view.episode or self.text.shown) and not self.playhead.playing
        selection.catch_up(is_done=has_played or (self.replayer.is_unasked and not selection.is_asked_for))
        run, mark, moment = selection.run, selection.mark, self.workspace.cursor.moment
        text = selection.item if isinstance(selection.item, TextEpisode) else None
        self.text.show(run, text)
        self.replayer.show(run, selection.item, selection.is_asked_for)
        self.invitation.set_message(episode_title(mark.item) if mark and self.replayer.is_unasked else "")
        self.player.setVisible(mark is not None)
        self.placeholder.set_message("" if mark else self._why_empty())
        offer = self.policy_commands.offer()
        for button in self.first_offer, self.offer:
            button.setText(offer)
            button.setVisible(bool(offer))
        if not (run and mark):
            return
        self._offer_episodes(run, mark.item)
        self.header.show_episode(kind_of(run, mark.item), position_text(mark, moment), self.workspace.names.of(run))
        self.header.run_name.setToolTip(tooltip(run.name))
        self.remark.setText(selection.found.remark)
        self.remark.set_tone("warning" if selection.found.is_stand_in else "muted")
        self.remark.setVisible(bool(selection.found.remark))
        self.unaligned.set_message(doubt_text(run, mark, moment, "episode"), with_button=mark.step is not None)
        self.newer.setVisible(self.episode_selection.has_newer)
        self.seek_bar.colour = self.shell.colour_of(run.id)
        self.seek_bar.update()
        self.signals.set_colour(self.seek_bar.colour)
        self.policy_outputs.set_colour(self.seek_bar.colour)

    def state(self) -> ReplayState:
        playhead, item = self.playhead, self.replayer.item
        left_at = (_key_of(item), playhead.frame) if item and self.screen_view.video else self._left_at
        return ReplayState(
            playhead.speed, playhead.looping and not playhead.marked, left_at, self.signals.plots.state()
        )

    def restore(self, state: ReplayState) -> None:
        self.playhead.set_speed(state.speed)
        self.playhead.set_looping(state.looping)
        self._left_at = state.left_at
        self.signals.plots.restore(state.plots)

    def _come_forward(self) -> None:
        if not self.is_empty or self.policy_commands.offer():
            self.shell.show_panel(self.name)

    def set_in_front(self, in_front: bool) -> None:
        super().set_in_front(in_front)
        self._update_clock()

    def shut_down(self) -> None:
        self._clock.set_stopped(True)
        self.replayer.shut_down()
        self.screen_view.shut_down()

    def _build_invitation(self) -> None:
        """It stands in place of the picture of an episode that nobody has asked for."""
        self.invitation = Placeholder()
        self.play_button = QPushButton("Play")
        self.play_button.setObjectName("primary")
        self.play_button.setToolTip("Makes the run's environment, and repeats the episode in it")
        self.play_button.clicked.connect(self._ask_for_replay)
        self.invitation.column.addWidget(self.play_button, alignment=Qt.AlignmentFlag.AlignCenter)
        stack(self.screen_view, self.invitation)

    def _build_header(self) -> QWidget:
        self.newer = command_button(self.shell.commands.action("cursor.latest"))
        self.newer.setText("Newer episode")
        self.offer = command_button(self.shell.commands.action("rollout.roll_out"))
        self.offer.setToolTip("A checkpoint is nearer to the cursor than any recorded episode")
        self.header = EpisodeHeader(self.newer, self.offer)
        return self.header

    def _offer_episodes(self, run: Run, shown: Playable) -> None:
        """The videos, and of the kept episodes, which are too many to list, only the one that is shown."""
        if (listed := run.videos + run.superseded_videos) != self._listed:
            self._listed, self._titles = listed, episode_titles(run)
        self.chooser.offer(self._titles if shown in self._titles else {shown: episode_title(shown)} | self._titles)
        self.chooser.show_value(shown)

    def _readiness(self, is_exempt: Callable[[], bool] = bool) -> tuple[Need, Need]:
        """Why an episode that the panel names cannot be used yet."""
        screen = self.screen_view
        return (
            Need(lambda: is_exempt() or not self._offers_play(), "Press Play in the Replay panel first"),
            Need(lambda: is_exempt() or not (self.is_shown and screen.is_opening), "Wait until the episode has loaded"),
        )

    def _offers_play(self) -> bool:
        return self.is_shown and self.replayer.is_unasked

    def _play(self) -> None:
        if self._offers_play() and not self.playhead.is_accompanied:
            self._ask_for_replay()
        else:
            self.playhead.toggle()

    def _ask_for_replay(self) -> None:
        self._plays_on = True
        self.episode_selection.ask()
        self.screen_view.setFocus()
        self.invalidate()

    def _can_play(self) -> bool:
        return self.is_shown and self.screen_view.episode is not None

    def _can_control(self) -> bool:
        return self.playhead.is_accompanied or (self.is_shown and self.playhead.count > 0)

    def _update_clock(self) -> None:
        self._clock.set_stopped(not (self._in_front or self.playhead.is_accompanied))
        self.shell.jobs.post(self.shell.commands.refresh)

    def _show_marks(self) -> None:
        self.seek_bar.show_marks(self.workspace.frame_marks.of_episode)

    def _why_empty(self) -> str:
        if not (run := self.episode_selection.run):
            return "Episodes play here. Click a curve to see the one behind that point."
        if self.episode_selection.found.is_pending:
            return f"Reading the episodes of {run.name}…"
        if run.status in (Status.RUNNING, Status.PAUSED):
            return f"{self.workspace.names.of(run)} has not recorded an episode yet."
        others = any(other.videos or other.kept_episodes for other in self.workspace.shown)
        return (
            f"{self.workspace.names.of(run)} has no recorded episode."
            + " Pick another run to see its episodes." * others
        )

    def _choose(self, episode: Playable) -> None:
        if run := self.episode_selection.run:
            self.workspace.selection.make_current(run.id)
            self.workspace.cursor.choose(run, episode)
            self.screen_view.setFocus()

    def _clear_episode(self) -> None:
        """Or its signals would stand under the next one's name while that is read."""
        playhead = self.playhead
        if playhead.marked:
            playhead.unmark()
        self._plays_on = (self._plays_on or playhead.playing) and not playhead.is_accompanied
        playhead.load([], playhead.playing)
        self.seek_bar.show_values(np.empty(0))
        self.signals.clear()
        self.policy_outputs.start_afresh(None)
        self.mark_commands.take_episode(None, None, None)
        self.no_signals.setText("")

    def _start_episode(self) -> None:
        episode, playhead = self.screen_view.episode, self.playhead
        signals = episode.signals if episode else None
        if playhead.marked:
            playhead.unmark()
        goes_on, self._plays_on = self._plays_on and not playhead.is_accompanied, False
        plays = self.episode_selection.is_live or playhead.playing or goes_on
        playhead.load(episode.frames.durations if episode else [], plays)
        self.seek_bar.show_values(signals.rewards if signals else np.empty(0))
        self.signals.show_signals(signals)
        self.task.setText(textwrap.shorten(signals.task, _LONGEST_TASK, placeholder="…") if signals else "")
        self.task.setVisible(bool(self.task.text()))
        texts = self.text.show_signals(signals)
        is_all_text = texts and signals and (not signals.observations or any(it.role == SCREEN for it in texts[0]))
        self._show_views(not is_all_text and (episode is None or episode.has_pictures), bool(texts))
        self.policy_outputs.start_afresh(signals)
        self.mark_commands.take_episode(self.episode_selection.run, self.replayer.item, episode)
        warnings = signals.details.get("warnings") if signals else None
        warning = " ".join(map(str, warnings)) if isinstance(warnings, list) else ""
        self.no_signals.setVisible(bool(episode and (warning or not signals)))
        if episode and (item := self.replayer.item):
            warning = warning or episode.signals_problem
            self.no_signals.setText(warning or "No rewards or actions were recorded with this video.")
            self.no_signals.set_tone("warning" if warning else "muted")
            match self._left_at:
                case (file, int(frame)) if file == _key_of(item) and not playhead.playing:
                    self._left_at = ()
                    with playhead.user_moved.blocked():
                        playhead.seek(frame)

    def _start_text(self) -> None:
        """At the answer's first turn."""
        conversation = self.text.shown.conversation if self.text.shown else None
        turns = len(conversation.turns) if conversation else 0
        self._clear_episode()
        self.signals.show_signals(None)
        self._plays_on = False
        self.playhead.load([TURN_SECONDS] * turns)
        self.mark_commands.take_frames(
            self.episode_selection.run, conversation.episode if conversation else None, turns
        )
        self._show_views(not conversation, bool(conversation))
        if conversation and not self.playhead.is_accompanied:
            with self.playhead.user_moved.blocked():
                self.playhead.seek(len(conversation.prompt))

    def _show_views(self, pictures: bool, text: bool) -> None:
        """With neither, the signals take their room."""
        self.text.group.setVisible(bool(self.text.shown))
        if (pictures, text) != (not self.screen_view.isHidden(), not self.text.card.isHidden()):
            had_focus = self.screen_view.hasFocus() or self.text.card.hasFocus()
            self.screen_view.setVisible(pictures)
            self.text.card.setVisible(text)
            self.setFocusProxy(self.screen_view if pictures else self.text.card if text else self.seek_bar)
            self.splitter.setSizes([4700, 5300, 3000] if pictures else [7000, 3000, 3000] if text else [1, 10_000, 1])
            if had_focus:
                self.setFocus()

    def _take_signals(self) -> None:
        if episode := self.screen_view.episode:
            self.signals.show_signals(episode.signals)
            self.policy_outputs.start_afresh(episode.signals)
            self.mark_commands.find_marks(episode)

    def _note_playing(self) -> None:
        """A live run's next training episode waits until this one has played."""
        if self._was_playing and not self.playhead.playing:
            self.invalidate()
        self._was_playing = self.playhead.playing

    def _save_frame(self) -> None:
        if (run := self.episode_selection.run) and (episode := self.screen_view.episode):
            self.playhead.pause()
            save_frame(self.shell, run, episode.video, min(self.playhead.frame, len(episode.frames) - 1))

    def _save_clip(self) -> None:
        if (run := self.episode_selection.run) and (episode := self.screen_view.episode):
            self.playhead.pause()
            span, whole = self.playhead.span, range(len(episode.frames))
            save_clip(self.shell, run, episode.video, whole[span.start : span.stop] or whole)


def _key_of(episode: Playable) -> str:
    return str(episode.file) if isinstance(episode, Video) and not episode.dataset_format else item_key(episode)
