"""Rollscope in a process of its own, started as a user starts it, and driven by a script.

A script is a generator function at the top of its module. It is given the window and the scratch folder. Each `yield`
lets the event loop run; a call that is yielded is made from there, so it may open a menu that blocks.
"""

import faulthandler
import inspect
import json
import logging
import os
import runpy
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from PySide6.QtCore import QThread, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication, QMessageBox

from support.sandbox import install_sandbox

HANG_S = 120
"""An event loop that stands still for so long hangs, however loaded the machine is."""
MOST_MEMORY = 8 << 30
FAULT, RESULT = "FAULT", "RESULT"
PLANTED = "planted by the test"
"""An error that says so is no fault."""
LAST_LINES = 40


class ScriptedApp:
    """The test's side. Home, working folder, temporary files and Rollscope's own folders all lie in `scratch`."""

    def __init__(self, script, scratch, *paths, **arguments):
        self._title = f"{script.__name__} with {arguments}"
        self._journal = scratch / f"journal-{uuid4().hex[:8]}.txt"
        folders = {name: scratch / name.lower() for name in ("HOME", "TMPDIR", "ROLLSCOPE_HOME")}
        for folder in folders.values():
            folder.mkdir(exist_ok=True)
        variables = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
        variables |= {name: str(folder) for name, folder in folders.items()}
        variables["PYTHONPATH"] = os.pathsep.join(
            filter(None, [str(Path(__file__).parents[1]), os.getenv("PYTHONPATH")])
        )
        request = json.dumps([inspect.getfile(script), script.__name__, str(scratch.resolve()), arguments])
        with self._journal.open("wb") as journal:
            self.process = subprocess.Popen(
                [sys.executable, "-m", __name__, request, *paths],
                env=variables,
                cwd=folders["HOME"],
                stdin=subprocess.DEVNULL,
                stdout=journal,
                stderr=journal,
            )

    def result(self):
        """What the script returned, once the process has exited cleanly. Else the test fails with the last actions."""
        try:
            status = self.process.wait()
        finally:
            self.process.kill()
        lines = self._journal.read_text(errors="replace").splitlines()
        first = next((at for at, line in enumerate(lines) if line.startswith((FAULT, "Fatal", "Timeout"))), None)
        results = [json.loads(line.removeprefix(RESULT)) for line in lines if line.startswith(RESULT)]
        if status or first is not None or not results:
            at = len(lines) if first is None else first
            around = "\n".join(lines[max(at - LAST_LINES, 0) : at + 2 * LAST_LINES])
            raise AssertionError(f"{self._title} ended with status {status}. From {self._journal}:\n{around}")
        return results[0]


def note(line):
    """Into the journal, in one piece whichever thread writes."""
    os.write(sys.stdout.fileno(), f"{line}\n".encode(errors="replace"))


def fault(description):
    note(f"{FAULT} {description}")


def pause(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield


def until(condition, what, seconds=2 * HANG_S):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, f"waited in vain for {what}"
        yield


def until_idle(window):
    """One piece of work may start the next, so one quiet round proves nothing."""
    for _ in range(3):
        yield
        yield from until(lambda: not window.busy, "the window to come to rest")


def agree_to_quit(window):
    """Answers the questions that closing asks, until the window has gone."""
    end = time.monotonic() + 2 * HANG_S
    while window.isVisible():
        assert time.monotonic() < end, "the window does not close"
        boxes = [box for box in window.findChildren(QMessageBox) if box.isVisible()]
        yield next((each.click for box in boxes for each in box.buttons() if each.text() == "Stop and quit"), None)


class ScriptRunner(logging.Handler):
    """The process's side. What a script yields that is neither a call nor None is its result."""

    def __init__(self, script):
        super().__init__(logging.ERROR)
        self._script = script
        self._calls_at = set()
        """The depths of event loop at which a call is under way."""
        self._watched_at = 0.0
        self._test_process = os.getppid()

    def emit(self, record):
        if PLANTED not in (text := self.format(record)):
            fault(text)

    def start(self):
        from rollscope.gui.window.window import Window

        (window,) = [widget for widget in QApplication.topLevelWidgets() if isinstance(widget, Window)]
        self._steps = self._once_whole(window)
        self._step_soon()

    def leave(self):
        """Nothing of the test's keeps the window alive while Python ends."""
        self._steps.close()

    def _once_whole(self, window):
        yield from until(lambda: window.is_whole, "the panels")
        yield from self._script(window)

    def _step_soon(self):
        QTimer.singleShot(10, QApplication.instance(), self._step)

    def _keep_watch(self):
        if time.monotonic() > self._watched_at + 1:
            self._watched_at = time.monotonic()
            faulthandler.dump_traceback_later(HANG_S, exit=True)
            if os.getppid() != self._test_process:
                os._exit(1)

    def _step(self):
        level = QThread.currentThread().loopLevel()
        if level in self._calls_at:  # QTest looks at events in the middle of a click, and needs its window afterwards
            self._step_soon()
            return
        self._keep_watch()
        try:
            step = next(self._steps)
        except StopIteration:
            return
        except Exception:
            fault(traceback.format_exc())
            faulthandler.dump_traceback()
            os._exit(1)
        self._step_soon()
        if callable(step):
            self._calls_at.add(level)
            try:
                step()
            finally:
                self._calls_at.remove(level)
        elif step is not None:
            note(f"{RESULT} {json.dumps(step)}")


def _on_qt_message(kind, _, message):
    is_serious = kind in (QtMsgType.QtCriticalMsg, QtMsgType.QtFatalMsg) or "thread" in message.lower()
    if is_serious:
        fault(f"Qt: {message}")
    elif "This plugin does not support" not in message:
        note(f"Qt: {message}")


def _run_app(request):
    from rollscope.main import main

    file, name, scratch, arguments = json.loads(request)
    script = runpy.run_path(file)[name]
    faulthandler.enable()
    faulthandler.dump_traceback_later(HANG_S, exit=True)
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    install_sandbox(Path(scratch), fault)
    qInstallMessageHandler(_on_qt_message)
    sys.unraisablehook = lambda failure: fault("".join(traceback.format_exception(failure.exc_value)))
    runner = ScriptRunner(lambda window: script(window, Path(scratch), **arguments))
    logging.getLogger("rollscope").addHandler(runner)
    run_event_loop = QApplication.exec
    QApplication.exec = staticmethod(lambda: runner.start() or run_event_loop())
    status = main()
    runner.leave()
    if threads := [thread.name for thread in threading.enumerate() if thread.name.startswith("rollscope")]:
        fault(f"threads are left: {threads}")
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        fault("a child process is left")
    return status


if __name__ == "__main__":
    sys.exit(_run_app(sys.argv.pop(1)))
