"""The command line, code and packages of two runs, with each run's lines on its colour."""

from collections.abc import Sequence

from PySide6.QtGui import QColor, QFont, QFontDatabase, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit

from ....core.analysis.provenance.code_diff import DiffLine, LineKind
from ...shell.context import Shell
from ...shell.theme import faded

MOST_LINES = 4000
LONGEST_LINE = 1000


class DiffText(QPlainTextEdit):
    def __init__(self, shell: Shell) -> None:
        super().__init__(readOnly=True, undoRedoEnabled=False, tabChangesFocus=True)
        self.setAccessibleName("Command line, code and packages")
        self.setAcceptDrops(False)
        self.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self._shell = shell
        self._lines: Sequence[DiffLine] = ()
        self._run_ids: Sequence[str] = ()
        self._shown: object = None

    def show_lines(self, lines: Sequence[DiffLine], run_ids: Sequence[str]) -> None:
        self._lines, self._run_ids = lines, run_ids
        self.recolour()

    def recolour(self) -> None:
        inks = [self._shell.colour_of(run_id) for run_id in self._run_ids]
        if (wanted := (self._lines, inks, self._shell.theme.colours)) == self._shown:
            return
        self._shown = wanted
        lines = list(self._lines[:MOST_LINES])
        if rest := len(self._lines) - len(lines):
            lines.append(DiffLine(LineKind.NOTE, f"… and {rest:,} more lines, which rollscope diff prints."))
        tints = dict(zip((LineKind.FIRST, LineKind.SECOND), inks, strict=False))
        letters = {kind: self._letters(kind) for kind in LineKind}
        self.clear()
        cursor = QTextCursor(self.document())
        cursor.beginEditBlock()
        for number, line in enumerate(lines):
            block, text = QTextBlockFormat(), str(line)
            if line.kind in tints:
                block.setBackground(faded(tints[line.kind], 0.2))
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
