"""Calls are defined inside the tests, so that they are pickled whole and no child imports this file."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rollscope.core.base.errors import InputError
from rollscope.core.base.progress import CancelledError, Progress
from rollscope.core.training.execution.child_process import ChildProcess, call_in_child
from support.trainables import wait_until

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it looks at /proc")


def called(call, progress=None):
    return call_in_child("The test's child", call, progress or Progress(), "it cannot be done")


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def test_progress_and_a_large_result_come_back_whatever_the_child_prints_or_reads():
    large, reports = os.urandom(3 << 20), []

    def call(progress):
        print("noise")
        progress.report(1, 4)
        return os.getpid(), sys.stdin.read(), large[::-1]

    pid, typed, result = called(call, Progress(lambda *report: reports.append(report)))
    assert (pid != os.getpid(), typed, result == large[::-1], reports) == (True, "", True, [(1, 4)])


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("open('/no/such/file')", "^/no/such/file: No such file"),
        ("{}['key']", "^it cannot be done: KeyError: 'key'$"),
        ("raise SystemExit('last words')", "^it cannot be done: its process ended with status 1: last words$"),
        ("import os; os._exit(0)", "^it cannot be done: its process ended with status 0$"),
        ("import os; os.abort()", r"^The test's child crashed on .* \(Aborted\)\. The traceback is in "),
    ],
)
def test_every_other_end_is_an_error_that_names_its_cause(code, message):
    with pytest.raises(InputError, match=message):
        called(lambda _: exec(code))


@on_linux
def test_cancelling_ends_the_child_and_what_it_started():
    def call(progress):
        progress.report(subprocess.Popen(["sleep", "300"]).pid, os.getpid())
        time.sleep(300)

    pids = []
    progress = Progress(lambda *both: (pids.extend(map(int, both)), progress.cancel()))
    with pytest.raises(CancelledError):
        called(call, progress)
    wait_until(lambda: all(map(has_ended, pids)))


@on_linux
def test_a_busy_child_does_not_survive_its_killed_parent():
    script = """
import os
from rollscope.core.base.progress import Progress
from rollscope.core.training.execution.child_process import call_in_child
def hold_the_gil(progress):
    progress.report(os.getpid(), 0)
    sum(range(10**11))
call_in_child("child", hold_the_gil, Progress(lambda pid, _: print(int(pid), flush=True)), "")
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        pid = int(parent.stdout.readline())
        parent.kill()
    wait_until(lambda: has_ended(pid))


def test_plugins_and_messages_reach_the_child_and_no_file_is_left(tmp_path):
    (plugin := tmp_path / "lab-code.py").write_text("import os\nos.environ['LAB'] = str(os.getpid())")
    call = lambda parent: parent.send((os.environ["LAB"] == str(os.getpid()), parent.inbox.get()))  # noqa: E731
    child = ChildProcess("child", call, plugins=[plugin], when_orphaned=None, folder=tmp_path / "files")
    child.send("hello")
    assert (list(child.messages()), child.failure, child.status) == ([(True, "hello")], None, 0)
    assert not list((tmp_path / "files").iterdir())
