"""The commands that put a checkpoint to work."""

from collections.abc import Iterator, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton

from ....core.base.home import data_folder
from ....core.base.numbers import counted
from ....core.base.progress import Progress
from ....core.episodes.alignment import Mark, Stepped
from ....core.episodes.comparison import ComparedEpisode
from ....core.episodes.kinds import StoredEpisode
from ....core.episodes.saliency import Saliency
from ....core.episodes.step_labels import step_text
from ....core.ingest.rollout_store import delete_rollout, is_in_store
from ....core.policies.registry import checkpoint_behind, playable_checkpoints, plugin_loaders
from ....core.policies.saved_policy import SavedPolicy
from ....core.runs import Checkpoint, Run, Video
from ....core.runs.meanings import stacks_of
from ....core.runs.signals import EpisodeSignals
from ....core.runs.stacks import TRL
from ....core.workspace.replay.episode_selection import EpisodeSelection
from ...shell.commands import Command, Menu, MenuTarget, Need
from ...shell.context import Shell
from ...shell.needs import current_run
from ...shell.panel import Panel
from ...widgets.controls import menu_button
from ...widgets.dialogs import confirm
from .dialogs import BeforeAfterDialog, ProbeDialog, RollOutDialog, WhatIfDialog
from .policy_dialog import RememberedAnswers
from .policy_outputs import PolicyOutputsView
from .screen import Screen

_IN_THE_BUTTON = (
    ("rollout.what_if", "rollout.saliency", "rollout.second_opinion"),
    ("rollout.roll_out", "rollout.before_after", "side_by_side.add"),
    ("moments.bookmark", "rollout.delete"),
)
_PREDICTION_TEXTS = (
    "What would that checkpoint do here?",
    "Shows it this episode's observations, and marks the steps at which it disagrees most with what was recorded.",
)
_SALIENCY = "Saliency", "Shows which parts of each observation this checkpoint's action and value depend on."


class PolicyCommands:
    """Rollouts, what-if, saliency and the actions of another checkpoint.

    :param shell: The window's services.
    :param panel: Questions about an episode can be asked only while it is shown.
    :param episodes: Says which run is replayed.
    :param screen: Holds the open episode.
    :param outputs: Shows what a checkpoint answers.
    """

    def __init__(
        self, shell: Shell, panel: Panel, episodes: EpisodeSelection, screen: Screen, outputs: PolicyOutputsView
    ) -> None:
        self._shell, self._workspace, self._side_by_side = shell, shell.workspace, shell.workspace.side_by_side
        self._panel, self._episodes, self._screen, self._outputs = panel, episodes, screen, outputs
        self._workspace.checkpoint_comparison.rollouts_requested.connect(self._ask_before_after)
        self._remembered = RememberedAnswers(self._workspace.replays.allowed)
        self._agent = ""
        self._rollouts_folder = data_folder("rollouts")
        shell.jobs.run(lambda _: plugin_loaders().failures, self._take_loaders)

    def choose_agent(self, agent: str) -> None:
        """The one that a what-if offers first."""
        self._agent = agent

    def commands(self, readiness: Sequence[Need]) -> Iterator[Command]:
        """`readiness` holds unless an episode has yet to be played or to load."""
        needs = [
            current_run(self._workspace),
            Need(lambda: (run := self._workspace.current) and run.checkpoints, "Choose a run that has checkpoints"),
            Need(
                lambda: self._nearest() or not self._is_language_model(),
                "Choose a run that has an environment: a language model has none",
            ),
            Need(self._nearest, "No loader plays this run's checkpoints: add one with a plugin"),
        ]
        command = partial(Command, menu=Menu.ANALYSE, needs=needs)
        subjects = MenuTarget.CHECKPOINT, MenuTarget.CURVE
        yield command("rollout.roll_out", "Roll out…", self._roll_out, keys=("Ctrl+R",), icon="play", subjects=subjects)
        yield command(
            "rollout.before_after",
            "Before and after…",
            self._before_after,
            keys=("Ctrl+B",),
            icon="side-by-side",
            subjects=subjects,
        )
        needs = [
            *readiness,
            Need(lambda: self._panel.is_shown and self._screen.episode, "Show an episode in the Replay panel first"),
            Need(self._on_show, "This episode has no observations: roll out a checkpoint to get one that has"),
            Need(self._any_checkpoint, "Open a run with a checkpoint that can be played"),
        ]
        command = partial(Command, menu=Menu.ANALYSE, needs=needs)
        can_repeat = Need(
            lambda: not (self._screen.video and self._screen.video.dataset_format),
            "A dataset has no environment to play on in: D shows what a checkpoint would do",
        )
        yield command(
            "rollout.what_if", "What if…", self._what_if, keys=("F",), icon="fork", needs=[can_repeat, *needs]
        )
        yield command("rollout.saliency", "Saliency", self._saliency, keys=("S",), icon="eye")
        yield command("rollout.second_opinion", _PREDICTION_TEXTS[0] + "…", self._predict_on_episode, keys=("D",))
        is_stored = Need(self._stored_rollout, "Show a rollout that you made in the Replay panel first")
        yield command("rollout.delete", "Delete this rollout…", self._delete, needs=[is_stored])

    def button(self) -> QToolButton:
        sections = (map(self._shell.commands.action, section) for section in _IN_THE_BUTTON)
        button = menu_button(self._shell.theme, "bolt", "Ask the policy", *sections)
        button.setText("Ask")
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        button.menu().aboutToShow.connect(self._shell.commands.refresh)
        return button

    def _ask_before_after(self, run: Run, before: Checkpoint, after: Checkpoint) -> None:
        """Opens the dialog on two of the run's `playable_checkpoints`."""
        BeforeAfterDialog(self._shell, self._remembered, run, (before, after), self._side_by_side.compare).ask()

    def offer(self) -> str:
        """The title of a button, where a checkpoint is nearer to the cursor than any episode."""
        run, moment, checkpoint = self._workspace.current, self._workspace.cursor.moment, self._nearest()
        if not (run and checkpoint):
            return ""
        found = self._workspace.episodes.find(run)
        episode = found.mark
        if found.is_pending or (episode and isinstance(episode.item, StoredEpisode)):
            return ""
        if episode and not (moment and _gap(checkpoint, moment.step) < _gap(episode, moment.step)):
            return ""
        return "Roll out…" if checkpoint.item.step is None else f"Roll out {step_text(checkpoint.item).lower()}…"

    def _take_loaders(self, failures: list[str]) -> None:
        """Until a worker has imported the plugins' loaders, only the built-in kinds are offered."""
        for failure in failures:
            self._shell.report(failure)
        self._shell.commands.refresh()
        self._panel.invalidate()

    def _nearest(self) -> Mark[Checkpoint] | None:
        run, cursor = self._workspace.current, self._workspace.cursor
        if not (run and (playable := playable_checkpoints(run))):
            return None
        mark = cursor.checkpoint(run)
        return (
            mark if mark and mark.item in playable else cursor.nearest(run, playable, cursor.factor(run, "checkpoints"))
        )

    def _is_language_model(self) -> bool:
        return (run := self._workspace.current) is not None and TRL in stacks_of(run)

    def _on_show(self) -> tuple[Run, Video, EpisodeSignals] | None:
        run, episode = self._episodes.run, self._screen.episode
        signals = episode.signals if episode and self._panel.is_shown else None
        has_observations = signals and (signals.observations or (episode and episode.video.dataset_format))
        return (run, episode.video, signals) if run and episode and signals and has_observations else None

    def _any_checkpoint(self) -> tuple[Run, Checkpoint] | None:
        if (run := self._workspace.current) and (mark := self._nearest()):
            return run, mark.item
        runs = self._workspace.runs.values()
        return next(((run, playable[-1]) for run in runs if (playable := playable_checkpoints(run))), None)

    def _stored_rollout(self) -> Video | None:
        video = self._screen.video
        return video if video and is_in_store(video, self._rollouts_folder) else None

    def _roll_out(self) -> None:
        if chosen := self._any_checkpoint():
            RollOutDialog(self._shell, self._remembered, *chosen).ask()

    def _before_after(self) -> None:
        if chosen := self._any_checkpoint():
            run, checkpoint = chosen
            self._ask_before_after(run, *_pair_at(run, checkpoint))

    def _what_if(self) -> None:
        if (shown := self._on_show()) and (fallback := self._any_checkpoint()):
            (run, video, played), playhead = shown, self._workspace.playhead
            playhead.pause()
            if playhead.frame >= played.steps:
                self._shell.notify("No action is chosen in the last frame: go back one", "warning")
                return
            player = (run, behind) if (behind := checkpoint_behind(*shown)) else fallback
            original = ComparedEpisode.of(run, self._episodes.item or video, "Original")
            compare, agent = self._side_by_side.compare, self._agent
            WhatIfDialog(self._shell, self._remembered, original, played, playhead.frame, player, compare, agent).ask()

    def _saliency(self) -> None:
        if (shown := self._on_show()) and (fallback := self._any_checkpoint()):
            behind, show = checkpoint_behind(*shown), self._outputs.show_saliency
            asked = (shown[0], behind) if behind else fallback
            dialog = ProbeDialog(self._shell, self._remembered, _SALIENCY, _saliency, shown[2], asked, show)
            dialog.ask(unless_obvious=behind is not None)

    def _predict_on_episode(self) -> None:
        if (shown := self._on_show()) and (chosen := self._any_checkpoint()):
            own = checkpoint_behind(*shown)
            run, checkpoint = next((each for each in self._compared() if each[1] != own), chosen)
            if checkpoint == own:
                checkpoint = next((each for each in _pair_at(run, checkpoint) if each != checkpoint), checkpoint)
            show = self._outputs.show_predicted
            ProbeDialog(
                self._shell, self._remembered, _PREDICTION_TEXTS, _predict_on_episode, shown[2], (run, checkpoint), show
            ).ask()

    def _compared(self) -> Iterator[tuple[Run, Checkpoint]]:
        """Those that played the episodes that are shown side by side."""
        if comparison := self._side_by_side.comparison:
            for entry, episode in zip(comparison.entries, comparison.episodes, strict=True):
                run, played = self._workspace.runs.get(entry.run_id), episode.signals
                if run and played and (behind := checkpoint_behind(run, episode.video, played)):
                    yield run, behind

    def _delete(self) -> None:
        if (video := self._stored_rollout()) and (run := self._episodes.run):
            count = sum(each.file.parent == video.file.parent for each in run.videos)
            text = f"This deletes {counted(count, 'episode')} in {video.file.parent}. The run is not touched."

            def delete() -> None:
                self._side_by_side.forget(video.file.parent)
                self._shell.jobs.run(lambda _: delete_rollout(video), lambda _: self._workspace.rescan())

            confirm(self._shell.window, "Delete this rollout?", text, {"Delete": delete})


def _gap(mark: Mark[Stepped], step: float) -> float:
    return abs(mark.step - step) if mark.aligned and mark.step is not None else float("inf")


def _pair_at(run: Run, checkpoint: Checkpoint) -> list[Checkpoint]:
    """The last one from an earlier step and this one, or else this one and the next."""
    playable = playable_checkpoints(run)
    place = playable.index(checkpoint)
    earlier = [each for each in playable[:place] if each.step != checkpoint.step]
    return [earlier[-1], checkpoint] if earlier else [checkpoint, playable[min(place + 1, len(playable) - 1)]]


def _saliency(policy: SavedPolicy, played: EpisodeSignals, progress: Progress) -> dict[str, Saliency]:
    from ....core.policies.probing import saliency

    return saliency(policy, played, progress)


def _predict_on_episode(policy: SavedPolicy, played: EpisodeSignals, progress: Progress) -> EpisodeSignals:
    from ....core.policies.probing import predict_on_episode

    return predict_on_episode(policy, played, progress)
