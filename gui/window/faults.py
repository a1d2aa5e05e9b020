"""An unexpected error is written to a log file and shown with its details, and so is an earlier crash."""

import logging
import sys
import threading
from contextlib import suppress
from functools import partial
from logging.handlers import RotatingFileHandler

from PySide6.QtWidgets import QMessageBox

from ...core.base.crashes import Crash, take_crashes
from ...core.base.errors import describe
from ...core.base.home import data_folder
from ..shell.context import Shell
from ..widgets.dialogs import show_message_box

MOST_CRASHES_SHOWN = 10


class FaultReporter(logging.Handler):
    def __init__(self, shell: Shell) -> None:
        super().__init__(logging.ERROR)
        self._shell = shell
        self._log = logging.getLogger("rollscope")
        self._file = data_folder("logs") / "rollscope.log"
        self._seen: set[str] = set()
        self.box: QMessageBox | None = None

    def install(self) -> None:
        with suppress(OSError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            to_file = RotatingFileHandler(self._file, maxBytes=1 << 20, backupCount=1, encoding="utf-8", delay=True)
            to_file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
            self._log.addHandler(to_file)
        self._log.addHandler(self)
        sys.excepthook = lambda _, error, __: self._log.error("Unexpected error", exc_info=error)
        threading.excepthook = lambda failure: self._log.error("Unexpected error", exc_info=failure.exc_value)

    def report_earlier_crashes(self) -> None:
        self._shell.jobs.run(lambda _: take_crashes(), self._report_crashes)

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        cause, details = describe(error) if error else record.getMessage(), self.format(record)
        # A fault in painting repeats with every frame.
        if cause not in self._seen:
            self._seen.add(cause)
            print(details, file=sys.stderr)
            self._shell.jobs.post(partial(self._show, cause, details))

    def _report_crashes(self, crashes: list[Crash]) -> None:
        if crashes:
            text = crashes[0].summary + f"\n\nThere were {len(crashes):,} crashes in all." * (len(crashes) > 1)
            details = "\n\n".join(f"{crash.summary}\n{crash.trace}" for crash in crashes[:MOST_CRASHES_SHOWN])
            advice = "A run that was training can be resumed from its last checkpoint."
            show_message_box(self._shell.window, "Rollscope crashed earlier", f"{text}\n\n{advice}", details)

    def _show(self, cause: str, details: str) -> None:
        if self.box is None:
            self.box = show_message_box(
                self._shell.window, "Something went wrong", f"{cause[:300]}\n\nLogged in {self._file}", details
            )
            self.box.finished.connect(lambda _: setattr(self, "box", None))
