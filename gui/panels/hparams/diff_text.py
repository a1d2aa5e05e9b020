"""The command line, code and packages of two runs."""

from collections.abc import Sequence

from PySide6.QtGui import QColor, QFont, QFontDatabase, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit

from ....core.analysis.provenance.code_diff import DiffLine, LineKind
from ....core.analysis.provenance.run_diff import RunDiff
from ...shell.context import Shell
from ...shell.theme import faded

MOST_LINES = 4000
LONGEST_LINE = 1000


def side_colours(shell: Shell) -> tuple[QColor, QColor]:
    """A diff's usual red and green. The runs' own colours would be one and the same for two seeds."""
    return faded(shell.theme.colours.bad, 0.16), faded(shell.theme.colours.good, 0.16)


class DiffText(QPlainTextEdit):
    def __init__(self, shell: Shell) -> None:
        super().__init__(readOnly=True, undoRedoEnabled=False, tabChangesFocus=True)
        self.setAccessibleName("Command line, code and packages")
        self.setAcceptDrops(False)
        self.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self._shell = shell
        self._lines: Sequence[DiffLine] = ()
        self._shown: object = None

    def show_diff(self, diff: RunDiff) -> None:
        self._lines = [DiffLine(LineKind.FIRST, diff.names[0]), DiffLine(LineKind.SECOND, diff.names[1]), *diff.lines]
        self.recolour()

    def recolour(self) -> None:
        if (wanted := (self._lines, self._shell.theme.colours)) == self._shown:
            return
        self._shown = wanted
        lines = list(self._lines[:MOST_LINES])
        if rest := len(self._lines) - len(lines):
            lines.append(DiffLine(LineKind.NOTE, f"… and {rest:,} more lines, which rollscope diff prints."))
        tints = dict(zip((LineKind.FIRST, LineKind.SECOND), side_colours(self._shell), strict=True))
        letters = {kind: self._letters(kind) for kind in LineKind}
        self.clear()
        cursor = QTextCursor(self.document())
        cursor.beginEditBlock()
        for number, line in enumerate(lines):
            block, text = QTextBlockFormat(), str(line)
            if line.kind in tints:
                block.setBackground(tints[line.kind])
            for _ in range(bool(number) * (1 + (line.kind is LineKind.HEADING))):
                cursor.insertBlock(QTextBlockFormat())
            cursor.setBlockFormat(block)
            cursor.insertText(text[:LONGEST_LINE] + "…" * (len(text) > LONGEST_LINE), letters[line.kind])
        cursor.endEditBlock()
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def _letters(self, kind: LineKind) -> QTextCharFormat:
        letters, colours = QTextCharFormat(), self._shell.theme.colours
        letters.setForeground(QColor(colours.muted if kind in (LineKind.NOTE, LineKind.HUNK) else colours.text))
        if kind in (LineKind.HEADING, LineKind.NOTE):
            letters.setFont(self._shell.window.font())
        if kind in (LineKind.HEADING, LineKind.FILE):
            letters.setFontWeight(QFont.Weight.Bold)
        return letters
