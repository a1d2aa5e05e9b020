import time

import pytest

from rollscope.core.analysis.diagnosis import health
from rollscope.core.remote.address import parse_address
from rollscope.core.remote.following import MirrorPhase
from rollscope.core.workspace import alerts, diagnoses
from rollscope.core.workspace.workspace import Workspace
from support.simple_logs import write_run

pytestmark = pytest.mark.slow
NAN = float("nan")


@pytest.fixture
def workspace(monkeypatch):
    monkeypatch.setattr(diagnoses, "CHANGED_INTERVAL_S", 0)
    monkeypatch.setitem(diagnoses.RECHECK_S, health.HealthState.LIVE, 0.1)
    monkeypatch.setattr(alerts, "CONFIRM_SILENCE_S", 0.1)
    workspace = Workspace()
    yield workspace
    workspace.stop()


def wait_until(workspace, condition):
    deadline = time.monotonic() + 60
    while workspace.catch_up() or workspace.busy or workspace.alerts.is_behind or not condition():
        assert time.monotonic() < deadline, told(workspace)
        time.sleep(0.02)


def told(workspace):
    return [(alert.run_name, alert.kind) for _, alert in workspace.alerts.recent]


def write_timed(folder, values, ended_at):
    folder.mkdir(parents=True, exist_ok=True)
    times = (ended_at - 0.01 * back for back in reversed(range(len(values))))
    rows = (f"{100 * at},{when},{value}\n" for at, (when, value) in enumerate(zip(times, values, strict=True)))
    (folder / "progress.csv").write_text("global_step,timestamp,loss\n" + "".join(rows))


def test_a_new_run_is_news_and_an_old_one_that_is_copied_in_is_not(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(health, "SHORTEST_SILENCE_S", 1.0)
    write_run(tmp_path / "before", {"loss": [3, 2, NAN, NAN]})
    workspace.open([tmp_path])
    wait_until(workspace, lambda: workspace.runs)
    write_timed(tmp_path / "copied", [3, 2, NAN, NAN], time.time() - 3600)
    write_timed(tmp_path / "new", [3, 2, NAN, NAN], time.time())
    workspace.rescan()
    wait_until(workspace, lambda: len(workspace.runs) == 3 and len(told(workspace)) >= 2)
    assert told(workspace) == [("new", "non_finite"), ("new", "idle")]


def test_a_dropped_line_raises_nothing_and_what_happened_meanwhile_comes_once(workspace, ssh_host, monkeypatch):
    folder = ssh_host.home / "runs/a"
    write_timed(folder, [3, 2, 1], time.time() - 10)
    workspace.open([parse_address("box:runs").local])
    wait_until(workspace, lambda: workspace.runs)
    write_timed(folder, [3, 2, 1, 1], time.time() - 9)
    wait_until(workspace, lambda: all(len(run.series["loss"]) == 4 for run in workspace.runs.values()))
    ssh_host.cut()
    wait_until(workspace, lambda: workspace.mirrors[0].phase is MirrorPhase.RETRYING)
    with monkeypatch.context() as impatient:
        impatient.setattr(health, "SHORTEST_SILENCE_S", 0)
        impatient.setattr(health, "SILENT_AFTER_GAPS", 0)
        wait_until(workspace, lambda: all(each.state != "live" for each in workspace.diagnoses.health.values()))
        waited = time.monotonic() + 1.2
        wait_until(workspace, lambda: time.monotonic() > waited)
    write_timed(folder, [3, 2, 1, 1, NAN, NAN], time.time())
    ssh_host.is_up = True
    wait_until(workspace, lambda: told(workspace))
    assert told(workspace) == [("a", "non_finite")]
