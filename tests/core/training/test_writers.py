"""Whether a run is being written, on file systems whose locks are missing or stay on one machine."""

import errno
import json
import os
import subprocess
import sys

import pytest

import rollscope as rs
from rollscope.core.formats.rollscope import writer_file
from rollscope.core.recording.run_folder import RunWriter
from support.live import age, footprint
from support.trainables import status_of

pytestmark = pytest.mark.skipif(os.name == "nt", reason="there is no flock")

WRITER = """
import fcntl, sys, time
from pathlib import Path
from rollscope.core.formats.rollscope import writer_file
from rollscope.core.recording import run_lock
from rollscope.core.recording.run_folder import RunWriter

def flock(*arguments):
    if int(sys.argv[2]):
        raise OSError(int(sys.argv[2]), "no locks here")

fcntl.flock, writer_file.TOUCH_EVERY_S = flock, 0.01
if not int(sys.argv[2]):
    run_lock.this_machine = lambda: "another node"
writer = RunWriter.create(Path(sys.argv[1]))
print(flush=True)
sys.stdin.read()
"""


def start_writer(folder, error):
    """With no error, it stands for another node, whose locks this one does not see."""
    command = [sys.executable, "-c", WRITER, folder, str(error)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout.readline()
    return process


@pytest.mark.slow
@pytest.mark.parametrize("error", [errno.ENOSYS, errno.ENOLCK])
def test_without_locks_a_killed_run_is_interrupted_and_can_go_on(tmp_path, monkeypatch, error):
    def flock(*arguments):
        raise OSError(error, "no locks here")

    monkeypatch.setattr("fcntl.flock", flock)
    with start_writer(tmp_path, error) as writer:
        assert status_of(tmp_path) == "running"
        with pytest.raises(rs.InputError, match="another trainer"):
            RunWriter.reopen(tmp_path)
        writer.kill()
    before = footprint(tmp_path)
    assert rs.load(tmp_path)[0].status == "interrupted"
    assert footprint(tmp_path) == before
    RunWriter.reopen(tmp_path).close()
    assert (status_of(tmp_path), writer_file.has_writer(tmp_path)) == ("finished", False)


@pytest.mark.slow
def test_a_writer_on_another_node_is_known_by_its_touches(tmp_path, monkeypatch):
    with start_writer(tmp_path, 0) as writer:
        assert status_of(tmp_path) == "running"
        with pytest.raises(rs.InputError, match="another trainer"):
            RunWriter.reopen(tmp_path)
        writer.kill()
    age(tmp_path, seconds=61)
    assert status_of(tmp_path) == "interrupted"
    monkeypatch.setattr(writer_file, "TOUCH_EVERY_S", 0.01)
    RunWriter.reopen(tmp_path).close()


def test_a_writer_that_was_given_up_for_dead_leaves_the_run_to_its_successor(tmp_path):
    writer, signature = RunWriter.create(tmp_path), tmp_path / ".writer.json"
    signature.write_text(json.dumps(json.loads(signature.read_text()) | {"token": "other", "machine": "other"}))
    with pytest.raises(rs.InputError, match="taken over by another trainer"):
        writer.close()
    assert status_of(tmp_path) == "running"
