"""One picture, histogram or text, at full size."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QTextEdit, QVBoxLayout, QWidget

from ....core.episodes.alignment import Mark
from ....core.formats.video.images import read_image
from ....core.runs import Histogram, Image, Run, Text
from ....core.workspace.media import MediaTag
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.theme import SPACE
from ...widgets.controls import Choice
from ...widgets.labels import ElidedLabel, Label
from ...widgets.picture import PictureView
from .histograms import HistogramView
from .markdown import fill_document, rich_text

MOST_CHARACTERS = 200_000
MOST_RENDERED = 20_000
"""Qt lays out rich text on the GUI thread, so a longer text is shown as logged."""


class MediumViewer(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell, self._runner = shell, LatestJobRunner(shell.jobs)
        self._shown: Image | Text | None = None
        self._source: object = None
        self.heading, self.unaligned = ElidedLabel(kind="title"), Label(tone="warning", wrap=True)
        self.form = Choice("Form of the text", {True: "Markdown", False: "As logged"}, lambda _: self._show_text())
        self.histograms = HistogramView(shell)
        self.picture = PictureView(shell.theme, "Image")
        self.text = QTextEdit(readOnly=True)
        self.text.setAccessibleName("Text")
        self.text.setAcceptDrops(False)
        self.pages = QStackedWidget()
        for page in self.histograms, self.picture, self.text:
            self.pages.addWidget(page)
        head, column = QHBoxLayout(), QVBoxLayout(self)
        for widget in self.heading, self.form:
            head.addWidget(widget, int(widget is self.heading))
        column.setContentsMargins(SPACE // 2, 0, SPACE, 0)
        column.addLayout(head)
        column.addWidget(self.unaligned)
        column.addWidget(self.pages, 1)
        shell.theme.changed.connect(self._show_text)

    def show_mark(self, run: Run, tag: MediaTag, marks: Sequence[Mark[Any]], mark: Mark[Any], doubt: str) -> None:
        """While the run and the tag stay the same, a picture stays until the next is ready."""
        item, source = mark.item, (run.id, tag)
        self._head(run, tag, doubt)
        self.form.setVisible(isinstance(item, Text) and len(item.text) <= MOST_RENDERED)
        if source != self._source:
            self._source, self._shown = source, None
            self._runner.cancel()
            self.picture.show_message("")
            self.text.clear()
        if isinstance(item, Histogram):
            self.pages.setCurrentWidget(self.histograms)
            self.histograms.show_histograms(source, marks, mark, self._shell.colour_of(run.id))
        elif item != self._shown:
            self._shown = item
            self.pages.setCurrentWidget(self.picture if isinstance(item, Image) else self.text)
            if isinstance(item, Image):
                self._runner.run(lambda _: read_image(item), self.picture.show_frame, self.picture.show_message)
            self._show_text()

    def show_nothing(self, run: Run, tag: MediaTag) -> None:
        self._head(run, tag, "")
        self._runner.cancel()
        self._source = self._shown = None
        self.form.hide()
        self.pages.setCurrentWidget(self.picture)
        self.picture.show_message("Not logged")

    def _head(self, run: Run, tag: MediaTag, doubt: str) -> None:
        self.heading.setText(f"{tag.tag} · {self._shell.workspace.names.of(run)}")
        self.unaligned.setText(doubt)
        self.unaligned.setVisible(bool(doubt))

    def _show_text(self) -> None:
        if not isinstance(self._shown, Text):
            return
        text, document, colours = self._shown.text, self.text.document(), self._shell.theme.colours
        if self.form.value and len(text) <= MOST_RENDERED:
            self._runner.run(lambda _: rich_text(text, MOST_RENDERED), lambda it: fill_document(document, it, colours))
        else:
            self._runner.cancel()
            rest = len(text) - MOST_CHARACTERS
            document.setPlainText(text[:MOST_CHARACTERS] + f"\n\n… and {rest:,} more characters" * (rest > 0))
