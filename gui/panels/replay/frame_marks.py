"""The marked frames of the episode on show, the keys that jump between them, and bookmarks."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from PySide6.QtCore import QObject, Signal

from ....core.episodes.bookmarks import Notes, read_bookmarks, set_bookmark
from ....core.episodes.episode import Episode
from ....core.episodes.highlights import Highlight, HighlightKind, highlights, neighbour
from ....core.episodes.playback import Playhead
from ....core.runs import Run, Video
from ...shell.commands import Command, Menu
from ...shell.context import Shell
from ...shell.jobs import Lane
from ...shell.theme import SPACE
from ...widgets.dialogs import TextPrompt, show_dialog
from ...widgets.labels import Ticker

_SERIES = (
    ("", "marked moment", tuple(HighlightKind), "N"),
    ("_reward", "reward", (HighlightKind.REWARD, HighlightKind.PENALTY), "W"),
    ("_counter", "change of a counter", (HighlightKind.COUNTER,), "C"),
    ("_bookmark", "bookmark", (HighlightKind.BOOKMARK,), "M"),
)
_SINGLES = (
    ("value_drop", "Largest drop in value", HighlightKind.VALUE_DROP, "V"),
    ("td_error", "Largest TD error", HighlightKind.TD_ERROR, "T"),
    ("parting", "Where the actions part", HighlightKind.PARTING, "P"),
)


class FrameMarks(QObject):
    changed = Signal()

    def __init__(self, shell: Shell, playhead: Playhead) -> None:
        super().__init__(shell)
        self._shell, self._playhead = shell, playhead
        self._lane = Lane(shell.jobs)
        self._groups: dict[str, Sequence[Highlight]] = {}
        self._run_id = ""
        self.video: Video | None = None
        self.notes: Notes = {}
        self.marks: list[Highlight] = []
        self._compared: Sequence[Video] = ()
        self._kinds: set[HighlightKind] = set()
        self._texts: dict[int, list[str]] = {}
        self._label: Ticker | None = None
        playhead.changed.connect(self._tell)

    @property
    def is_compared(self) -> bool:
        return self.video in self._compared

    @property
    def own_marks(self) -> list[Highlight]:
        """Without the place where two other episodes part."""
        return [mark for mark in self.marks if self.is_compared or mark.kind is not HighlightKind.PARTING]

    def commands(self, enabled: Callable[[], object]) -> Iterator[Command]:
        def command(name: str, title: str, kinds: Sequence[HighlightKind], direction: int, key: str) -> Command:
            def has_some() -> object:
                return enabled() and self._kinds.intersection(kinds)

            jump = partial(self._jump, kinds, direction)
            return Command(f"moments.{name}", title, jump, Menu.REPLAY, (key,), enabled=has_some)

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
            lambda: enabled() and self.video,
        )
        yield Command(
            "moments.remove_bookmark",
            "Remove this frame's bookmark",
            self._remove_bookmark,
            Menu.REPLAY,
            ("Shift+B",),
            enabled=lambda: enabled() and self.notes,
        )

    def label(self) -> Ticker:
        """Says what is marked at the playhead."""
        self._label = Ticker()
        self._label.setAccessibleName("Marked at this frame")
        self._label.setContentsMargins(SPACE, 0, SPACE, SPACE // 2)
        self._tell()
        return self._label

    def take_episode(self, run: Run | None, episode: Episode | None) -> None:
        self._lane.cancel()
        self._groups = {"compared": self._groups.get("compared", ())}
        self._run_id, self.video = (run.id, episode.video) if run and episode else ("", None)
        self._take_notes(self.video, {})
        if run and episode:
            signals, video = episode.signals, episode.video
            if signals:
                self._lane.run(lambda _: highlights(signals), partial(self.set_marks, "found"))
            aliases = self._aliases(run.id)
            self._shell.jobs.run(lambda _: read_bookmarks(run.id, video, aliases), partial(self._take_notes, video))

    def take_comparison(self, videos: Sequence[Video], parting: int | None) -> None:
        self._compared = videos
        marks = [] if parting is None else [Highlight(parting, HighlightKind.PARTING, "The actions part here")]
        self.set_marks("compared", marks)

    def set_marks(self, group: str, marks: Sequence[Highlight]) -> None:
        """Only the group "compared" outlasts the episode."""
        self._groups[group] = marks
        self.marks = [mark for marks in self._groups.values() for mark in marks]
        self._kinds, self._texts = {mark.kind for mark in self.marks}, {}
        for mark in sorted(self.own_marks, key=lambda mark: -mark.kind.value):
            self._texts.setdefault(mark.frame, []).append(mark.text)
        self._tell()
        self.changed.emit()
        self._shell.commands.refresh()

    def _tell(self) -> None:
        if self._label:
            here = " · ".join(self._texts.get(self._playhead.frame, ()))
            self._label.set_tone("" if here else "muted")
            self._label.setText(here or ("N jumps to the next mark, B adds a bookmark" if self.marks else ""))

    def _jump(self, kinds: Sequence[HighlightKind], direction: int) -> None:
        """With no direction, to the first of its kind."""
        marks = [mark for mark in self.marks if mark.kind in kinds]
        frame = neighbour(marks, self._playhead.frame if direction else -1, direction or 1)
        if frame is None:
            self._shell.notify(f"There is none {'after' if direction > 0 else 'before'} this frame")
        else:
            self._playhead.seek(frame)

    def _ask_for_note(self) -> None:
        if video := self.video:
            self._playhead.pause()
            frame = min(self._playhead.frame, video.frames - 1)
            keep = partial(self._store, self._run_id, video, frame)
            prompt = "What happens here? The note may be left empty."
            show_dialog(
                TextPrompt(self._shell.window, f"Bookmark frame {frame}", prompt, self.notes.get(frame, ""), keep)
            )

    def _remove_bookmark(self) -> None:
        if self.video and self._playhead.frame in self.notes:
            self._store(self._run_id, self.video, self._playhead.frame, None)
        else:
            self._shell.notify("This frame has no bookmark")

    def _store(self, run_id: str, video: Video, frame: int, note: str | None) -> None:
        store = partial(set_bookmark, run_id, video, frame, note, self._aliases(run_id))
        self._shell.jobs.run(lambda _: store(), partial(self._take_notes, video))

    def _aliases(self, run_id: str) -> Sequence[str]:
        return self._shell.workspace.selection.aliases.get(run_id, ())

    def _take_notes(self, video: Video | None, notes: Notes) -> None:
        if video == self.video:
            self.notes = notes
            marks = [Highlight(frame, HighlightKind.BOOKMARK, note or "Bookmark") for frame, note in notes.items()]
            self.set_marks("bookmarks", marks)
