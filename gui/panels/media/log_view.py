"""Scrolls through a log of any length while holding a few thousand of its lines."""

from collections.abc import Sequence
from itertools import takewhile

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QFontDatabase, QKeyEvent, QKeySequence, QTextCursor
from PySide6.QtWidgets import QHBoxLayout, QPlainTextEdit, QScrollBar, QTextEdit, QWidget

from ...shell.theme import Theme, faded

PAGE_LINES = 500
"""Three such pages are held: the one shown, and one to either side."""
LONGEST_LINE = 2000
MOST_MARKS = 300


def pages_around(line: int) -> tuple[int, int]:
    page = line // PAGE_LINES
    return max(page - 1, 0) * PAGE_LINES, (page + 2) * PAGE_LINES


def plain_text_view(name: str) -> QPlainTextEdit:
    view = QPlainTextEdit(readOnly=True, undoRedoEnabled=False, tabChangesFocus=True)
    view.setAccessibleName(name)
    view.setAcceptDrops(False)
    view.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    return view


class LogView(QWidget):
    moved = Signal()
    """The user has scrolled. Other lines may be needed: see `top`."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.text = plain_text_view("Console output")
        self.text.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.text.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.text.installEventFilter(self)
        self.bar = QScrollBar(Qt.Orientation.Vertical)
        self.bar.setAccessibleName("Place in the log")
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(0)
        row.addWidget(self.text)
        row.addWidget(self.bar)
        self.setFocusProxy(self.text)
        self.follows = True
        """Whether it stays at the end as the log grows."""
        self._first = self._line_count = 0
        self._lines: list[str] = []
        self._sought, self._match = "", -1
        self._is_placing = False
        self._inner = self.text.verticalScrollBar()
        self._inner.valueChanged.connect(self._follow_text)
        self._inner.rangeChanged.connect(self._place)
        self.bar.valueChanged.connect(self._follow_bar)

    @property
    def top(self) -> int:
        return self.bar.value()

    def show_lines(self, first: int, lines: Sequence[str], line_count: int) -> None:
        """Only what has changed is replaced, so that a selection outlasts new output."""
        lines = [line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]}…" for line in lines]
        pairs = zip(self._lines, lines, strict=False) if first == self._first else ()
        kept = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        self._is_placing = True
        if not kept:
            across = self.text.horizontalScrollBar().value()
            self.text.setPlainText("\n".join(lines))
            self.text.horizontalScrollBar().setValue(across)
        elif lines != self._lines:
            cursor = QTextCursor(self.text.document().findBlockByNumber(kept - 1))
            cursor.movePosition(QTextCursor.MoveOperation.EndOfBlock)
            cursor.movePosition(QTextCursor.MoveOperation.End, QTextCursor.MoveMode.KeepAnchor)
            cursor.insertText("".join(f"\n{line}" for line in lines[kept:]))
        self._is_placing = False
        self._first, self._lines, self._line_count = first, lines, line_count
        self._place()

    def mark(self, sought: str, match: int | None) -> None:
        """Marks a text wherever it is shown, and goes to the line `match`."""
        self._sought, self._match = sought.lower(), -1 if match is None else match
        if match is not None and not self.top <= match < self.top + self._rows:
            self.bar.setValue(match - self._rows // 2)
        self._mark()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The text's own start and end are only those of the lines that it holds."""
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            for key, standard, value in (
                (Qt.Key.Key_Home, QKeySequence.StandardKey.MoveToStartOfDocument, 0),
                (Qt.Key.Key_End, QKeySequence.StandardKey.MoveToEndOfDocument, self.bar.maximum()),
            ):
                if event.key() == key or event.matches(standard):
                    self.bar.setValue(value)
                    return True
        return False

    @property
    def _rows(self) -> int:
        return max(self._inner.pageStep(), 1)

    def _follow_text(self, value: int) -> None:
        if not self._is_placing and self._first + value != self.top:
            self.bar.setValue(self._first + value)

    def _follow_bar(self, value: int) -> None:
        self.follows = value == self.bar.maximum()
        self._place()
        self.moved.emit()

    def _place(self) -> None:
        if self._is_placing:
            return
        self._is_placing = True
        with QSignalBlocker(self.bar):
            self.bar.setPageStep(self._rows)
            self.bar.setMaximum(min(max(self._line_count - self._rows, 0), 2**31 - 1))
            if self.follows:
                self.bar.setValue(self.bar.maximum())
        self._inner.setValue(self._inner.maximum() if self.follows else self.top - self._first)
        self._is_placing = False
        self._mark()

    def _mark(self) -> None:
        marks: list[QTextEdit.ExtraSelection] = []
        for number in range(self._inner.value(), self._inner.value() + self._rows + 1) if self._sought else ():
            block = self.text.document().findBlockByNumber(number)
            strength = 0.6 if self._first + number == self._match else 0.25
            before, *pieces = block.text().lower().split(self._sought)
            at = block.position() + _width(before)
            for piece in pieces[: MOST_MARKS - len(marks)]:
                mark, cursor = QTextEdit.ExtraSelection(), QTextCursor(block)
                cursor.setPosition(at)
                cursor.setPosition(at + _width(self._sought), QTextCursor.MoveMode.KeepAnchor)
                mark.cursor = cursor
                mark.format.setBackground(faded(self._theme.colours.warning, strength))
                marks.append(mark)
                at += _width(self._sought + piece)
        self.text.setExtraSelections(marks)


def _width(text: str) -> int:
    """Qt counts UTF-16 units."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
