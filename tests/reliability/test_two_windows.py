import os
import signal
import threading

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QMessageBox, QTextEdit

from rollscope.core.base.home import cache_folder
from rollscope.core.base.settings import Settings
from rollscope.core.workspace.annotations import AnnotationStore
from support.sample_logs import LARGE_POINTS
from support.scripted_app import PLANTED, ScriptedApp, agree_to_quit, until, until_idle

ROUNDS = 5


def meet(scratch, name, occasion):
    (scratch / f"{occasion}.{name}").touch()
    yield from until(lambda: len(list(scratch.glob(f"{occasion}.*"))) == 2, "the other window")


def share_the_cache(window, scratch, name):
    """Both read the same file at the same moment, while one of them takes its cache entry away again and again."""
    workspace, folder, read = window.shell.workspace, scratch / "logs/large", set()
    for number in range(ROUNDS):
        yield from meet(scratch, name, f"round {number}")
        workspace.open([folder])
        if name == "first" and number < ROUNDS - 1:
            for entry in cache_folder().glob("sources/[!.]*"):
                entry.unlink(missing_ok=True)
        yield from until(lambda: workspace.runs and not workspace.busy, "the run")
        series = workspace.current.series["loss"]
        read.add((len(series.steps), float(series.values.sum())))
        if number < ROUNDS - 1:
            workspace.close([folder])
            yield from until(lambda: not workspace.runs, "the folder to close")
    return list(read)


def share_tags(window, scratch, name):
    window.shell.commands.run("annotate.tag")
    question = QApplication.activeModalWidget()
    question.field.setText(name)
    yield from meet(scratch, name, "tagging")
    yield question.accept
    yield from until_idle(window)


def suffer_errors(window):
    """In a slot, in a job and in a thread. Gives what the window showed of each."""

    def fail(where):
        raise ZeroDivisionError(f"{PLANTED} in a {where}")

    shown = {}
    for where, start in {
        "slot": lambda: QTimer.singleShot(0, window, lambda: fail("slot")),
        "job": lambda: window.shell.jobs.run(lambda _: fail("job")),
        "thread": lambda: threading.Thread(target=fail, args=["thread"]).start(),
    }.items():
        yield start
        yield from until(lambda: isinstance(QApplication.activeModalWidget(), QMessageBox), "the message")
        box = QApplication.activeModalWidget()
        details = box.findChild(QTextEdit)
        details.selectAll()
        details.copy()
        shown[where] = box.text(), QApplication.clipboard().text()
        yield box.close
        assert window.isVisible()
    return shown


def use_beside_another(window, scratch, name, command):
    shown = (yield from suffer_errors(window)) if name == "first" else None
    read = yield from share_the_cache(window, scratch, name)
    yield from share_tags(window, scratch, name)
    window.shell.commands.run(command)
    yield {"read": read, "shown": shown}
    yield from meet(scratch, name, "closing")
    yield window.close if name == "first" else lambda: os.kill(os.getpid(), signal.SIGTERM)
    yield from agree_to_quit(window)


@pytest.mark.slow
def test_two_windows_share_their_home_and_errors_leave_them_open(scratch, monkeypatch):
    home = scratch / "rollscope_home"
    monkeypatch.setenv("ROLLSCOPE_HOME", str(home))
    commands = {"first": "look.log_y", "second": "theme.light"}
    app_runs = [
        ScriptedApp(use_beside_another, scratch, name=name, command=command) for name, command in commands.items()
    ]
    first, second = (app_run.result() for app_run in app_runs)

    assert first["read"] == second["read"]
    assert [points for points, _ in first["read"]] == [LARGE_POINTS]
    assert len(list((home / "cache/sources").iterdir())) == 1
    assert [set(annotation.tags) for annotation in AnnotationStore().sync().values()] == [{"first", "second"}]
    settings = Settings().load()
    assert settings["window"]["theme"] == "light"
    assert settings["panel.curves"]["view"]["log_y"]

    log_file = home / "logs/rollscope.log"
    assert len(first["shown"]) == 3
    for where, (text, copied) in first["shown"].items():
        assert f"{PLANTED} in a {where}" in text
        assert str(log_file) in text
        assert "in fail\n" in copied
        assert copied.strip() in log_file.read_text()
