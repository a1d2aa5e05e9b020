"""Finds the frames to mark in the episode shown, jumps between them, and keeps bookmarks."""

from collections.abc import Iterator, Sequence
from functools import partial

from ....core.episodes.bookmarks import Notes, read_bookmarks, set_bookmark
from ....core.episodes.episode import Episode
from ....core.episodes.highlights import Highlight, HighlightKind, highlights, neighbour
from ....core.episodes.kinds import Playable
from ....core.runs import Run
from ...shell.commands import Command, Menu, Need
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.theme import SPACE
from ...widgets.dialogs import TextPrompt, show_dialog
from ...widgets.labels import LiveLabel

_SERIES = (
    ("", "mark", tuple(HighlightKind), "N"),
    ("_reward", "reward", (HighlightKind.REWARD, HighlightKind.PENALTY), "W"),
    ("_counter", "change of a counter", (HighlightKind.COUNTER,), "C"),
    ("_bookmark", "bookmark", (HighlightKind.BOOKMARK,), "M"),
)
_SINGLES = (
    ("value_drop", "Largest drop in value", HighlightKind.VALUE_DROP, "V"),
    ("td_error", "Largest TD error", HighlightKind.TD_ERROR, "T"),
    ("parting", "Where the actions diverge", HighlightKind.DIVERGENCE, "P"),
)
_WITHOUT = {
    None: "Nothing is marked in this episode: B adds a bookmark",
    HighlightKind.REWARD: "It needs an episode whose recorded rewards stand out at some steps",
    HighlightKind.COUNTER: "It needs an episode in which a recorded counter changes",
    HighlightKind.BOOKMARK: "This episode has no bookmark: B adds one",
    HighlightKind.VALUE_DROP: "It needs an episode with a critic's values, such as a rollout",
    HighlightKind.TD_ERROR: "It needs an episode with a critic's values, such as a rollout",
    HighlightKind.DIVERGENCE: "It needs two episodes side by side whose actions differ, as after “What if”",
}
"""Why there is no mark of a kind, or of any, to jump to."""


class MarkCommands:
    """Fills the workspace's `FrameMarks` for the episode shown, and acts on them."""

    def __init__(self, shell: Shell) -> None:
        self._shell, self._playhead, self._marks = shell, shell.workspace.playhead, shell.workspace.frame_marks
        self._runner = LatestJobRunner(shell.jobs)
        self._run_id, self._last_frame = "", 0
        self.notes: Notes = {}
        self._kinds: set[HighlightKind] = set()
        self._texts: dict[int, list[str]] = {}
        self._label: LiveLabel | None = None
        self._playhead.changed.connect(self._publish)
        self._marks.changed.connect(self._follow_marks)

    def commands(self, needs: Sequence[Need]) -> Iterator[Command]:
        def command(name: str, title: str, kinds: Sequence[HighlightKind], direction: int, key: str) -> Command:
            reason = _WITHOUT[None if len(kinds) == len(HighlightKind) else kinds[0]]
            has_some = Need(lambda: self._kinds.intersection(kinds), reason)
            jump = partial(self._jump, kinds, direction)
            return Command(f"moments.{name}", title, jump, Menu.REPLAY, (key,), needs=[*needs, has_some])

        for name, noun, kinds, key in _SERIES:
            yield command(f"next{name}", f"Next {noun}", kinds, 1, key)
            yield command(f"previous{name}", f"Previous {noun}", kinds, -1, f"Shift+{key}")
        for name, title, kind, key in _SINGLES:
            yield command(name, title, [kind], 0, key)
        yield Command(
            "moments.bookmark",
            "Bookmark this frame…",
            self._ask_for_note,
            Menu.REPLAY,
            ("B",),
            "bookmark",
            [*needs, Need(lambda: self._marks.episode, "Show an episode in the Replay panel first")],
        )
        yield Command(
            "moments.remove_bookmark",
            "Remove this frame's bookmark",
            self._remove_bookmark,
            Menu.REPLAY,
            ("Shift+B",),
            needs=[*needs, Need(lambda: self.notes, _WITHOUT[HighlightKind.BOOKMARK])],
        )

    def label(self) -> LiveLabel:
        """Says what is marked at the playhead."""
        self._label = LiveLabel()
        self._label.setAccessibleName("Marked at this frame")
        self._label.setContentsMargins(SPACE, 0, SPACE, SPACE // 2)
        self._publish()
        return self._label

    def take_episode(self, run: Run | None, item: Playable | None, episode: Episode | None) -> None:
        """`episode` is `item` as opened."""
        self.take_frames(run, item, len(episode.frames) if episode else 0)
        if run and item and episode:
            self.find_marks(episode)

    def take_frames(self, run: Run | None, item: Playable | None, frames: int) -> None:
        """With no frames, there is no episode."""
        self._runner.cancel()
        self._run_id, self._last_frame = (run.id, frames - 1) if run and frames else ("", 0)
        self._marks.take_episode(item if run and frames else None)
        self._take_notes(self._marks.episode, {})
        if run and item and frames:
            aliases = self._aliases(run.id)
            self._shell.jobs.run(lambda _: read_bookmarks(run.id, item, aliases), partial(self._take_notes, item))

    def find_marks(self, episode: Episode) -> None:
        if signals := episode.signals:
            self._runner.run(lambda _: highlights(signals), partial(self._marks.set_marks, "found"))

    def _follow_marks(self) -> None:
        self._kinds, self._texts = {mark.kind for mark in self._marks.marks}, {}
        for mark in sorted(self._marks.of_episode, key=lambda mark: -mark.kind.value):
            self._texts.setdefault(mark.frame, []).append(mark.text)
        self._publish()
        self._shell.commands.refresh()

    def _publish(self) -> None:
        if self._label:
            here = " · ".join(self._texts.get(self._playhead.frame, ()))
            self._label.set_tone("" if here else "muted")
            self._label.setText(here or ("N jumps to the next mark, B adds a bookmark" if self._marks.marks else ""))

    def _jump(self, kinds: Sequence[HighlightKind], direction: int) -> None:
        """With no direction, to the first of its kind."""
        marks = [mark for mark in self._marks.marks if mark.kind in kinds]
        frame = neighbour(marks, self._playhead.frame if direction else -1, direction or 1)
        if frame is None:
            self._shell.notify(f"There is none {'after' if direction > 0 else 'before'} this frame")
        else:
            self._playhead.seek(frame)

    def _ask_for_note(self) -> None:
        if item := self._marks.episode:
            self._playhead.pause()
            frame = min(self._playhead.frame, self._last_frame)
            keep = partial(self._store, self._run_id, item, frame)
            prompt = "What happens here? The note may be left empty."
            show_dialog(
                TextPrompt(self._shell.window, f"Bookmark frame {frame}", prompt, self.notes.get(frame, ""), keep)
            )

    def _remove_bookmark(self) -> None:
        if self._marks.episode and self._playhead.frame in self.notes:
            self._store(self._run_id, self._marks.episode, self._playhead.frame, None)
        else:
            self._shell.notify("This frame has no bookmark")

    def _store(self, run_id: str, item: Playable, frame: int, note: str | None) -> None:
        store = partial(set_bookmark, run_id, item, frame, note, self._aliases(run_id))
        self._shell.jobs.run(lambda _: store(), partial(self._take_notes, item))

    def _aliases(self, run_id: str) -> Sequence[str]:
        return self._shell.workspace.selection.aliases.get(run_id, ())

    def _take_notes(self, item: Playable | None, notes: Notes) -> None:
        if item == self._marks.episode:
            self.notes = notes
            marks = [Highlight(frame, HighlightKind.BOOKMARK, note or "Bookmark") for frame, note in notes.items()]
            self._marks.set_marks("bookmarks", marks)
