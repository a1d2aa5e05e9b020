"""Signing in, losing the line, and being offline."""

import json
import time

import pytest

import rollscope as rs
from rollscope.core.base.errors import InputError
from rollscope.core.remote import following
from rollscope.core.remote.address import parse_address
from rollscope.core.remote.connections import HostConnection, close_connections
from rollscope.core.remote.following import MirrorPhase
from rollscope.core.workspace.workspace import Workspace
from support.events import scalar_record
from support.ssh_host import make_key


@pytest.fixture
def log(ssh_host):
    file = ssh_host.home / "run/events.out.tfevents.1700000000.node"
    file.parent.mkdir()
    file.write_bytes(scalar_record("loss", 1, 0.5))
    return file


@pytest.fixture
def answers(monkeypatch):
    """By a word of the question. Any other is declined. `asked` has the questions."""

    class Answers(dict):
        asked: list

    def ask(question):
        answers.asked.append(question)
        question.reply(next((answer for word, answer in answers.items() if word in question.text), None))

    answers = Answers()
    answers.asked = []
    monkeypatch.setattr(HostConnection, "asker", ask)
    return answers


@pytest.fixture
def workspace(monkeypatch):
    monkeypatch.setattr(following, "RETRY_AFTER_S", (0.05,))
    monkeypatch.setattr("rollscope.core.remote.transport.Transport.poll_s", 0.05)
    workspace = Workspace()
    yield workspace
    workspace.stop()


def wait_until(workspace, condition):
    deadline = time.monotonic() + 60
    while workspace.catch_up() or not condition():
        assert time.monotonic() < deadline, workspace.mirrors
        time.sleep(0.01)


def points(workspace):
    return sum(len(run.series["loss"].values) for run in workspace.runs.values())


def test_a_new_host_key_and_two_secrets_are_asked_for_and_no_secret_is_kept(ssh_host, log, answers, rollscope_home):
    ssh_host.configure(passphrases=("first sécret", "second secret"))
    ssh_host.known_hosts.write_text("")
    answers.update({"authenticity": "yes", "-0'": "first sécret", "-1'": "second secret"})
    assert len(rs.load("box:run")) == len(rs.load(f"box:{log}")) == 1
    assert [question.is_yes_or_no for question in answers.asked] == [True, False, False]
    assert "test-host" in ssh_host.known_hosts.read_text() or "|1|" in ssh_host.known_hosts.read_text()
    assert not any(b"cret" in path.read_bytes() for path in rollscope_home.rglob("*") if path.is_file())


def test_a_changed_host_key_is_refused(ssh_host, log, answers):
    ssh_host.known_hosts.write_text(f"test-host {make_key(ssh_host.folder / 'other')}")
    with pytest.raises(InputError, match="Host key for test-host has changed"):
        rs.load("box:run")
    assert not answers.asked


def test_a_declined_password_is_no_failed_login(ssh_host, log, answers):
    ssh_host.configure(passphrases=(), server="PasswordAuthentication yes")
    with pytest.raises(InputError, match="waits for you to sign in"):
        rs.load("box:run")
    assert ["password" in question.text for question in answers.asked] == [True]
    assert "Failed" not in ssh_host.log.read_text()


def test_a_dropped_line_keeps_what_was_read_and_comes_back(ssh_host, log, workspace):
    workspace.open([parse_address("box:run").local])
    wait_until(workspace, lambda: not workspace.busy)
    assert points(workspace) == 1
    ssh_host.cut()
    wait_until(workspace, lambda: workspace.mirrors[0].phase is MirrorPhase.RETRYING)
    with log.open("ab") as file:
        file.write(scalar_record("loss", 2, 0.4))
    assert points(workspace) == 1
    ssh_host.is_up = True
    wait_until(workspace, lambda: points(workspace) == 2 and workspace.mirrors[0].phase is MirrorPhase.LIVE)


def test_reconnecting_asks_nothing_until_the_user_says_so(ssh_host, log, workspace, answers):
    ssh_host.configure(passphrases=("secret",))
    answers["passphrase"] = "secret"
    root = parse_address("box:run").local
    workspace.open([root])
    wait_until(workspace, lambda: not workspace.busy)
    ssh_host.cut()
    ssh_host.is_up = True
    wait_until(workspace, lambda: workspace.mirrors[0].phase is MirrorPhase.STOPPED)
    assert len(answers.asked) == 1
    workspace.open([root])
    wait_until(workspace, lambda: workspace.mirrors[0].phase is MirrorPhase.LIVE)
    assert (len(answers.asked), ssh_host.connections) == (2, 3)


def test_a_connection_that_died_between_two_loads_is_made_again(ssh_host, log):
    rs.load("box:run")
    ssh_host.cut()
    ssh_host.is_up = True
    assert not rs.load("box:run").problems


def test_offline_the_last_state_opens_with_its_age_and_no_run_seems_dead(ssh_host, monkeypatch):
    (folder := ssh_host.home / "results/1").mkdir(parents=True)
    record = {"status": "RUNNING", "experiment": {"name": "ppo"}, "heartbeat": None, "start_time": None}
    (folder / "run.json").write_text(json.dumps(record))
    (folder / "config.json").write_text("{}")
    (folder / "metrics.json").write_text(json.dumps({"loss": {"steps": [1], "values": [0.5], "timestamps": []}}))
    (before,) = rs.load("box:results")
    close_connections()
    ssh_host.cut()
    later = time.time() + 3 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    (run,) = offline = rs.load("box:results")
    assert (run.id, run.status, rs.load(folder)[0].status) == (before.id, "running", "interrupted")
    assert offline.problems[0].message.endswith("this is how it was 3 h ago")
    with pytest.raises(InputError, match="ssh box failed"):
        rs.load("box:never-opened")


def test_nothing_on_the_host_changes(ssh_host, log):
    def state():
        return {path: (path.stat().st_mtime_ns, path.stat().st_ctime_ns) for path in ssh_host.home.rglob("*")}

    before = state(), ssh_host.home.stat().st_mtime_ns
    rs.load("box:")
    assert (state(), ssh_host.home.stat().st_mtime_ns) == before


def test_a_run_that_is_being_written_has_a_writer_and_is_not_steered_from_here(ssh_host, log):
    from rollscope.core.formats.rollscope.writer_file import has_writer
    from rollscope.core.recording.run_lock import RunLock
    from rollscope.core.training.control import stop_run

    with RunLock(log.parent):
        (run,) = rs.load("box:run")
        assert has_writer(run.path)
        with pytest.raises(InputError, match="pause or stop the run there"):
            stop_run(run.path)
    rs.load("box:run")
    assert not has_writer(run.path)
    with pytest.raises(InputError, match="box:run is on another machine"):
        RunLock(run.path)
