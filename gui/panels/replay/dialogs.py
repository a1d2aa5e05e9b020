"""The questions that can be put to a checkpoint. What they run imports gymnasium, so it is imported in the worker."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from PySide6.QtWidgets import QLineEdit, QWidget

from ....core.base.errors import InputError
from ....core.base.numbers import counted, number_text
from ....core.base.progress import Progress
from ....core.episodes.agents import acting_agents, signals_of
from ....core.episodes.comparison import ComparedEpisode
from ....core.episodes.frame_signals import action_choices
from ....core.episodes.kinds import Playable
from ....core.formats.rollscope.rollout_file import INEXACT, is_inexact
from ....core.policies.saved_policy import SavedPolicy
from ....core.runs import Checkpoint, Run, Video
from ....core.runs.signals import EpisodeSignals
from ...shell.context import Shell
from ...widgets.controls import Choice
from ...widgets.labels import Label
from .policy_dialog import PolicyDialog, RememberedAnswers, Result, Work, number_field

MOST_EPISODES = 1000
LARGEST_SEED = 2**31 - 1

Compare = Callable[[Sequence[ComparedEpisode]], object]


def _show_episode(shell: Shell, run: Run, episode: Playable) -> None:
    shell.workspace.rescan()
    shell.workspace.selection.make_current(run.id)
    shell.workspace.cursor.choose(run, episode)


class _PlayingDialog(PolicyDialog[list[Video]]):
    def add_play_options(self, seed: int) -> None:
        self.seed = number_field("Seed", 0, LARGEST_SEED, seed)
        self.greedy = Choice("Actions", {True: "Greedy: the likeliest action", False: "Sampled"}, lambda _: None)
        self.form.addRow("Seed", self.seed)
        self.form.addRow("Actions", self.greedy)


class RollOutDialog(_PlayingDialog):
    def __init__(self, shell: Shell, memory: RememberedAnswers, run: Run, checkpoint: Checkpoint) -> None:
        intro = "Plays new episodes with a checkpoint. They are kept in Rollscope's own folder, and show under its run."
        super().__init__(shell, memory, "Roll out", intro, "Roll out", plays=True)
        self.picker = self.add_picker("Checkpoint", run, checkpoint)
        self.episodes = number_field("Episodes", 1, MOST_EPISODES, 1)
        self.form.addRow("Episodes", self.episodes)
        self.add_play_options(0)

    def work(self) -> Work[list[Video]]:
        episodes, seed, greedy = self.episodes.value(), self.seed.value(), self.greedy.chosen

        def play(policies: list[SavedPolicy], progress: Progress) -> list[Video]:
            from ....core.policies.rollouts import roll_out

            return roll_out(policies[0], episodes, seed, greedy=greedy, progress=progress).videos

        return play

    def take(self, result: list[Video]) -> None:
        mean = number_text(float(np.mean([video.episode_return or 0 for video in result])), 4)
        _show_episode(self.shell, self.picker.run, result[0])
        self.shell.workspace.cursor.replay_requested.emit()
        episodes = counted(len(result), f"{INEXACT} episode" if is_inexact(result[0]) else "episode")
        self.shell.notify(f"Recorded {episodes}, with a mean return of {mean}", "good")


class BeforeAfterDialog(_PlayingDialog):
    def __init__(
        self, shell: Shell, memory: RememberedAnswers, run: Run, checkpoints: Sequence[Checkpoint], compare: Compare
    ) -> None:
        intro = (
            "Two checkpoints play the same seed, side by side. The first step at which their actions diverge is marked."
        )
        super().__init__(shell, memory, "Before and after", intro, "Play both", plays=True)
        self._compare = compare
        self.before = self.add_picker("Before", run, checkpoints[0])
        self.after = self.add_picker("After", run, checkpoints[1])
        self.add_play_options(0)

    def work(self) -> Work[list[Video]]:
        seed, greedy = self.seed.value(), self.greedy.chosen

        def play(policies: list[SavedPolicy], progress: Progress) -> list[Video]:
            from ....core.policies.rollouts import before_and_after

            return [each.videos[0] for each in before_and_after(policies, seed, greedy=greedy, progress=progress)]

        return play

    def take(self, result: list[Video]) -> None:
        _show_episode(self.shell, self.after.run, result[1])
        self._compare(
            [
                ComparedEpisode.of(self.before.run, result[0], "Before"),
                ComparedEpisode.of(self.after.run, result[1], "After"),
            ]
        )


class WhatIfDialog(PolicyDialog[Video]):
    def __init__(
        self,
        shell: Shell,
        memory: RememberedAnswers,
        original: ComparedEpisode,
        played: EpisodeSignals,
        frame: int,
        player: tuple[Run, Checkpoint],
        compare: Compare,
        agent: str | None = None,
    ) -> None:
        intro = f"Replays this episode to frame {frame}, takes another action there, and lets a checkpoint play on."
        super().__init__(shell, memory, "What if", intro, "Branch", plays=True)
        self._original, self._played, self._frame, self._compare = original, played, frame, compare
        self.recorded_with = dict(played.details)
        self.agent = Choice("Agent", {name: name for name in acting_agents(played, frame)}, self._offer_actions)
        self.agent.show_value(agent)
        if played.agents:
            self.form.addRow("Agent", self.agent)
        self._first_action_row, self._action_rows = self.form.rowCount(), 0
        self._offer_actions(self.agent.value)
        self.picker = self.add_picker("Continued by", *player)

    def _offer_actions(self, agent: str | None) -> None:
        played, frame = signals_of(self._played, agent) if agent else self._played, self._frame
        for _ in range(self._action_rows):
            self.form.removeRow(self._first_action_row)
        choices = action_choices(played, frame)
        self.action = Choice("Action", choices, lambda _: None)
        self.numbers = {} if choices else {key: QLineEdit() for key in played.actions}
        if choices:
            self.action.show_value(next((each for each in choices if each != played.actions[""][frame]), None))
        for key, field in self.numbers.items():
            field.setText(", ".join(f"{number:.6g}" for number in np.ravel(played.actions[key][frame]).tolist()))
            field.setAccessibleName(f"Action {key}".strip())
        fields: list[QWidget] = [self.action] if choices else list(self.numbers.values())
        for row, each in enumerate(fields, self._first_action_row):
            self.form.insertRow(row, Label(each.accessibleName()), each)
        self._action_rows = len(fields)
        for before, after in pairwise([self.agent, *fields] if agent else []):
            self.setTabOrder(before, after)

    def work(self) -> Work[Video]:
        played, frame, agent = self._played, self._frame, self.agent.value
        texts = {key: field.text() for key, field in self.numbers.items()} or {"": str(self.action.value)}

        def branch(policies: list[SavedPolicy], progress: Progress) -> Video:
            from ....core.policies.what_if import what_if

            action = {key: _numbers_in(text) for key, text in texts.items()}
            return what_if(policies[0], played, frame, action, progress, agent).videos[0]

        return branch

    def take(self, result: Video) -> None:
        if run := self.shell.workspace.runs.get(self._original.run_id):
            _show_episode(self.shell, run, self._original.item)
        else:
            self.shell.workspace.rescan()
        self._compare([self._original, ComparedEpisode.of(self.picker.run, result, "What if")])


class ProbeDialog(PolicyDialog[tuple[Result, SavedPolicy]]):
    """For a question along a recorded episode. `words` are its title and its introduction."""

    def __init__(
        self,
        shell: Shell,
        memory: RememberedAnswers,
        words: tuple[str, str],
        probe: Callable[[SavedPolicy, EpisodeSignals, Progress], Result],
        played: EpisodeSignals,
        asked: tuple[Run, Checkpoint],
        show: Callable[[EpisodeSignals, str, Result], object],
    ) -> None:
        super().__init__(shell, memory, *words, "Ask", plays=False)
        self._probe, self._played, self._show = probe, played, show
        self.recorded_with = dict(played.details)
        self.picker = self.add_picker("Checkpoint", *asked)

    def work(self) -> Work[tuple[Result, SavedPolicy]]:
        probe, played = self._probe, self._played
        return lambda policies, progress: (probe(policies[0], played, progress), policies[0])

    def take(self, result: tuple[Result, SavedPolicy]) -> None:
        answer, policy = result
        label = f" ({INEXACT})" if policy.mismatches or policy.allows_inexact else ""
        self._show(self._played, self.picker.title + label, answer)


def _numbers_in(text: str) -> list[float]:
    try:
        return [float(word) for word in text.strip("[]() ").replace(",", " ").split()]
    except ValueError:
        raise InputError(f"the action must be numbers with commas between them, not {text!r}") from None
