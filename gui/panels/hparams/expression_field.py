"""A field for an expression, which completes names and underlines a mistake."""

import re
from collections.abc import Callable, Iterable

from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QCompleter, QLineEdit

from ....core.analysis.expressions.syntax import ExpressionError, spelled
from ....core.runs.tags import natural_key
from ...shell.theme import Theme
from ...widgets.controls import mark_invalid

MOST_COMPLETIONS = 200
_BEGUN_NAME = re.compile(r"(?<![\w./\"'])[^\W\d][\w./]+$")


class ExpressionField(QLineEdit):
    def __init__(self, theme: Theme, name: str, example: str, names: Callable[[], Iterable[str]]) -> None:
        super().__init__(placeholderText=example)
        self.setAccessibleName(name)
        self.setAcceptDrops(False)
        self.setMinimumWidth(140)
        self._theme, self._names = theme, names
        self.mistake: ExpressionError | None = None
        self._offers = QStringListModel(self)
        self.offers = QCompleter(self._offers, self)
        self.offers.setWidget(self)
        self.offers.activated.connect(self._complete)
        self.textEdited.connect(self._offer)

    def point_at(self, mistake: ExpressionError | None) -> None:
        self.mistake = mistake
        mark_invalid(self, bool(mistake))
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        popup = self.offers.popup()
        if popup and popup.isVisible() and event.key() in (Qt.Key.Key_Tab, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            popup.hide()
            if popup.currentIndex().isValid() or event.key() == Qt.Key.Key_Tab:
                self._complete(self._offers.stringList()[max(popup.currentIndex().row(), 0)])
                return
        super().keyPressEvent(event)

    def focusNextPrevChild(self, forward: bool) -> bool:
        popup = self.offers.popup()
        return not (popup and popup.isVisible()) and super().focusNextPrevChild(forward)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.mistake:
            caret, measure = self.cursorRect(), self.fontMetrics().horizontalAdvance
            origin = caret.center().x() - measure(self._before_caret)
            start, end = (origin + measure(self.text()[:place]) for place in (self.mistake.start, self.mistake.end))
            with QPainter(self) as painter:
                painter.fillRect(start, self.height() - 5, max(end - start, 7), 2, QColor(self._theme.colours.bad))

    @property
    def _before_caret(self) -> str:
        """Qt counts UTF-16 units."""
        return self.text().encode("utf-16-le", "replace")[: 2 * self.cursorPosition()].decode("utf-16-le", "replace")

    def _offer(self) -> None:
        begun = _BEGUN_NAME.search(self._before_caret[-200:])
        word = begun[0].casefold() if begun and begun[0] not in ("an", "and", "or", "no", "not", "in") else ""
        found = [name for name in self._names() if word in name.casefold()] if word else []
        found.sort(key=lambda name: (not name.casefold().startswith(word), natural_key(name)))
        self._offers.setStringList(found[:MOST_COMPLETIONS])
        if found and begun and begun[0] not in found:
            self.offers.complete()
        elif popup := self.offers.popup():
            popup.hide()

    def _complete(self, name: str) -> None:
        if begun := _BEGUN_NAME.search(self._before_caret[-200:]):
            self.cursorBackward(True, len(begun[0]))
            self.insert(spelled(name))
