"""The turns of a text episode, which follow a playhead. Nothing in them is taken for markup."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QMouseEvent, QTextCharFormat, QTextCursor, QTextFormat
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from ...core.episodes.playback import Playhead
from ...core.episodes.text.ansi import SpanStyle, styled_spans
from ...core.episodes.text.search import with_matches_marked
from ...core.formats.samples.turns import ASSISTANT, REASONING, TOOL, TOOL_CALL
from ...core.runs.text_episode import SCREEN, Turn
from ..shell.theme import SPACE, Theme, faded, small_font

TURN_SECONDS = 1.5
MOST_CHARACTERS = 50_000
"""Of one turn. Qt lays out a paragraph as a whole."""
PAGE_FRAMES = 100
_TERMINAL_COLOURS = ("#7f848e", "#e05561", "#4fa65a", "#c9971c", "#4d8fe0", "#b562d6", "#2aa5b3", "#a0a7b4")


class TurnsView(QPlainTextEdit):
    """A click on a turn moves the playhead to it."""

    def __init__(self, theme: Theme, playhead: Playhead, name: str) -> None:
        super().__init__(readOnly=True, undoRedoEnabled=False)
        self.setAccessibleName(name)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.document().setDocumentMargin(SPACE)
        self._theme, self._playhead = theme, playhead
        self._frames: Sequence[Sequence[Turn]] = ()
        self._notes: Mapping[str, str] = {}
        self._pattern, self._first_frame, self._page_size = "", 0, PAGE_FRAMES
        self._page: int | None = None
        self._followed: int | None = None
        self._starts: dict[int, int] = {}
        """By frame, where its first heading stands in the document."""
        self._first_matches: dict[int, int] = {}
        playhead.changed.connect(self._follow)
        theme.changed.connect(self._write_anew)

    def show_frames(
        self, frames: Sequence[Sequence[Turn]], pattern: str, notes: Mapping[str, str] | None = None, first: int = 0
    ) -> None:
        """`first` is the number of the first of `frames`. An environment's screen takes the place of the one before."""
        if (frames, pattern, notes or {}, first) != (self._frames, self._pattern, self._notes, self._first_frame):
            self._frames, self._pattern, self._notes, self._first_frame = frames, pattern, notes or {}, first
            self._page_size = 1 if frames and any(turn.role == SCREEN for turn in frames[0]) else PAGE_FRAMES
            self._write_anew()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        position = self.cursorForPosition(event.position().toPoint()).position()
        frames = [frame for frame, start in self._starts.items() if start <= position]
        if frames and not self.textCursor().hasSelection() and self._playhead.count:
            scrolled = self.verticalScrollBar().value()
            self._playhead.seek(frames[-1])
            self.verticalScrollBar().setValue(scrolled)

    def _write_anew(self) -> None:
        self._page = self._followed = None
        self._follow()

    def _follow(self) -> None:
        frame = self._playhead.frame
        if frame == self._followed:
            return
        self._followed = frame
        page = max(min(frame - self._first_frame, len(self._frames) - 1), 0) // self._page_size
        if page != self._page:
            self._page = page
            self._write(range(len(self._frames))[page * self._page_size : (page + 1) * self._page_size])
        self.setExtraSelections([])
        if frame in self._starts and len(self._starts) > 1:
            self._mark_heading(frame)
        if frame in self._first_matches:
            match = QTextCursor(self.document())
            match.setPosition(self._first_matches[frame])
            self.setTextCursor(match)
            if self.cursorRect().top() > self.viewport().height() * 2 / 3:
                self.centerCursor()

    def _mark_heading(self, frame: int) -> None:
        heading = QTextEdit.ExtraSelection()
        heading.cursor = QTextCursor(self.document())
        heading.cursor.setPosition(self._starts[frame])
        heading.format.setBackground(QColor(self._theme.colours.selection))
        heading.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
        self.setExtraSelections([heading])
        if not 0 <= self.cursorRect(heading.cursor).top() < self.viewport().height() * 2 / 3:
            self.setTextCursor(heading.cursor)
            self.verticalScrollBar().setValue(heading.cursor.block().firstLineNumber())

    def _write(self, shown: range) -> None:
        self.clear()
        self._starts, self._first_matches = {}, {}
        cursor = QTextCursor(self.document())
        cursor.beginEditBlock()
        for number in shown:
            self._starts[self._first_frame + number] = cursor.position()
            for turn in self._frames[number]:
                self._write_turn(cursor, turn, self._pattern)
        if self._page_size > 1 and shown.stop < len(self._frames):
            self._write_turn(
                cursor, Turn("more", f"Step on to see {len(self._frames) - shown.stop:,} later turns."), ""
            )
        for name, text in self._notes.items():
            self._write_turn(cursor, Turn(name, text), "")
        cursor.endEditBlock()
        self.verticalScrollBar().setValue(0)

    def _write_turn(self, cursor: QTextCursor, turn: Turn, pattern: str) -> None:
        colours, heading, plain = self._theme.colours, QTextCharFormat(), QTextCharFormat()
        inks = {ASSISTANT: colours.accent, "completion": colours.accent, TOOL_CALL: colours.warning, TOOL: colours.good}
        heading.setFont(small_font(self.font()))
        heading.setFontWeight(QFont.Weight.Bold)
        heading.setForeground(QColor(inks.get(turn.role, colours.muted)))
        cursor.insertText(turn.role[:80] + " (empty)" * (not turn.text) + "\n", heading)
        if turn.role in (SCREEN, TOOL_CALL, TOOL):
            plain.setFontFamilies([QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()])
            plain.setFontStyleHint(QFont.StyleHint.TypeWriter)
        if turn.role == REASONING:
            plain.setForeground(QColor(colours.muted))
        text, left_out = turn.text, len(turn.text) - MOST_CHARACTERS
        if left_out > 0:  # the end has the result
            half = MOST_CHARACTERS // 2
            text = f"{text[:half]}\n\n[… {left_out:,} characters are not shown …]\n\n{text[-half:]}"
        for span, style in styled_spans(with_matches_marked(text, pattern)):
            if style.is_match:
                self._first_matches.setdefault(max(self._starts), cursor.position())
            cursor.insertText(span, self._format_of(style, plain))
        cursor.insertText("\n\n", QTextCharFormat())

    def _format_of(self, style: SpanStyle, plain: QTextCharFormat) -> QTextCharFormat:
        own = QTextCharFormat(plain)
        if style.colour is not None:
            own.setForeground(QColor(_TERMINAL_COLOURS[style.colour]))
        if style.background is not None:
            own.setBackground(faded(_TERMINAL_COLOURS[style.background], 0.7))
        if style.is_match:
            own.setBackground(faded(self._theme.colours.warning, 0.4))
        if style.is_bold:
            own.setFontWeight(QFont.Weight.Bold)
        return own
