"""Brings an episode to the screen. One that was kept as its actions is rendered first, in the background."""

from collections.abc import Callable
from functools import partial

from ....core.base.progress import Progress
from ....core.episodes.kinds import Playable
from ....core.episodes.montage import dimmed
from ....core.formats.rollscope.signals_file import read_signals
from ....core.formats.video.source import Frame
from ....core.policies.saved_policy import pickled_code_in
from ....core.runs import KeptEpisode, Run, Video
from ....core.runs.signals import EpisodeSignals
from ...shell.commands import Command, Menu, Need
from ...shell.context import Shell, Tone
from ...shell.jobs import LatestJobRunner
from ...widgets.dialogs import confirm
from ...widgets.notice import Notice
from .screen import Screen


class Replayer:
    """The frames come first, and the checkpoint's values after them. The newest request cancels the rest."""

    def __init__(self, shell: Shell, screen: Screen) -> None:
        self._shell, self._screen, self._replays = shell, screen, shell.workspace.replays
        self._runner, self._values_runner = LatestJobRunner(shell.jobs), LatestJobRunner(shell.jobs)
        self.item: Playable | None = None
        self._run: Run | None = None
        self._attempt: object | None = None
        """Stands for the rendering that is under way."""
        self._code: list[str] = []
        """What the user must allow first."""
        self._is_stuck = False
        self.is_unasked = False
        """Whether the item is a kept episode that is not rendered until the user asks for it."""
        screen.opened.connect(self._ask_for_values)

    @property
    def is_rendering(self) -> bool:
        return self._attempt is not None

    def command(self) -> Command:
        is_stuck = Need(lambda: self._is_stuck, "It is for a training episode whose replay was cancelled or refused")
        title = "Replay this training episode again"
        return Command("replay.again", title, self._try_again, Menu.REPLAY, needs=[is_stuck], section="save")

    def build_notice(self) -> Notice:
        self.notice = Notice(self._shell.commands.action("replay.again"), "")
        return self.notice

    def show(self, run: Run | None, item: Playable | None, is_asked_for: bool) -> None:
        self._run = run
        if item != self.item or (self.is_unasked and is_asked_for):
            self.item, self.is_unasked = item, isinstance(item, KeptEpisode) and not is_asked_for
            self._start()

    def shut_down(self) -> None:
        self._attempt = None
        self._runner.cancel()
        self._values_runner.cancel()

    def _start(self) -> None:
        self.shut_down()
        self._offer("")
        run, kept = self._run, self.item
        if not (run and isinstance(kept, KeptEpisode)):
            self._screen.show_video(kept if isinstance(kept, Video) else None)
            return
        if self.is_unasked:
            self._screen.await_video("")
            self._screen.give_up("")
            return
        self._attempt = attempt = object()
        self._screen.await_video("Replaying…")

        def render(progress: Progress) -> Video | list[str]:
            def show_early(frame: Frame) -> None:
                # Dimmed, since the replay has yet to be checked against the original.
                self._shell.jobs.post(partial(self._show_early, attempt, dimmed(frame)))

            code = self._replays.code_to_allow(run, kept)
            return code or self._replays.video(run, kept, progress, values=False, on_first_frame=show_early)

        label = f"Replaying the episode of step {kept.step:,}"
        self._runner.run(render, self._take, self._refuse, label, ended=partial(self._note_end, attempt))

    def _show_early(self, attempt: object, frame: Frame) -> None:
        if attempt is self._attempt:
            self._screen.show_frame(frame)

    def _take(self, result: Video | list[str]) -> None:
        self._attempt = None
        if isinstance(result, Video):
            self._screen.show_video(result)
        else:
            self._screen.give_up("Not replayed yet.")
            self._offer("To replay this episode, code from outside Rollscope must run.", "Allow…", result)

    def _refuse(self, message: str) -> None:
        self._attempt = None
        self._screen.give_up(f"This episode cannot be shown.\n\n{message[:1].upper()}{message[1:]}")
        self._offer("The replay was refused.", "Try again")

    def _note_end(self, attempt: object) -> None:
        if attempt is self._attempt:
            self._attempt = None
            self._screen.give_up("Not replayed yet.")
            self._offer("The replay was cancelled.", "Replay")

    def _offer(self, text: str, button: str = "", code: list[str] | None = None, tone: Tone = "warning") -> None:
        self._is_stuck, self._code = bool(text), code or []
        self.notice.button.setText(button)
        self.notice.label.set_tone(tone)
        self.notice.set_message(text)
        self._shell.commands.refresh()

    def _try_again(self) -> None:
        if not (code := self._code):
            self._start()
            return

        def allow(*more: str) -> None:
            self._replays.allow([*code, *more])
            self._start()

        answers: dict[str, Callable[[], None]] = {"Run their code": allow}
        # Each click on a curve may need another checkpoint, and would ask again.
        pickles = [pickled_code_in(each.file) for each in (self._run.checkpoints if self._run else ())]
        if len(pickles) > 1 and not set(code).isdisjoint(pickles):
            answers[f"Trust the run's {len(pickles):,} checkpoints"] = partial(allow, *pickles)
        heading = "This runs code from outside Rollscope, which can do anything that you can:"
        text = "\n".join([heading, *(f"• {need}" for need in code)])
        confirm(self._shell.window, "Do you trust these files?", text, answers)

    def _ask_for_values(self) -> None:
        run, kept = self._run, self.item
        if not (run and isinstance(kept, KeptEpisode) and self._screen.episode):
            return

        def with_values(progress: Progress) -> EpisodeSignals | list[str] | None:
            if code := self._replays.checkpoint_code_to_allow(run, kept):
                return code
            file = self._replays.video(run, kept, progress, values=True).signals_file
            return read_signals(file) if file else None

        def fail(message: str) -> None:
            self._offer(f"No values or probabilities: {message}", "Try again", tone="muted")

        self._values_runner.run(with_values, self._take_values, fail, "Asking the nearest checkpoint")

    def _take_values(self, result: EpisodeSignals | list[str] | None) -> None:
        if isinstance(result, list):
            self._offer("Values need the checkpoint's code.", "Allow…", result, tone="muted")
        else:
            self._screen.take_signals(result)
