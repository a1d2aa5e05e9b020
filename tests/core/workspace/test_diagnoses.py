import time

from rollscope.core.analysis.diagnosis import health
from rollscope.core.workspace import diagnoses
from rollscope.core.workspace.workspace import Workspace


def test_a_run_goes_silent_with_no_change_to_its_files_and_then_passes_the_filter(tmp_path, monkeypatch):
    def wait_for(state):
        give_up = time.monotonic() + 30
        while [each.state for each in workspace.diagnoses.health.values()] != [state]:
            assert time.monotonic() < give_up
            time.sleep(0.01)
            workspace.follower.poll_now()
            workspace.catch_up()

    monkeypatch.setitem(diagnoses.RECHECK_S, health.HealthState.LIVE, 0.05)
    rows = "".join(f"{step},{step},9\n" for step in (100, 200, 300))
    (tmp_path / "progress.csv").write_text(f"time/total_timesteps,rollout/ep_rew_mean,time/fps\n{rows}")
    (tmp_path / "config.json").write_text('{"total_timesteps": 1000}')
    workspace = Workspace()
    try:
        workspace.selection.list_attention_only(True)
        workspace.open([tmp_path])
        wait_for("live")
        assert not workspace.shown
        monkeypatch.setattr(health, "now_at", lambda _: time.time() + 7200)
        wait_for("silent")
        assert len(workspace.shown) == 1
    finally:
        workspace.stop()


def test_a_run_that_cannot_be_judged_says_so_and_costs_no_other_its_health(tmp_path, monkeypatch):
    monkeypatch.setattr(diagnoses, "health", lambda run: health.health(run) if run.name != "b" else 1 / 0)
    for name in "abc":
        (tmp_path / name).mkdir()
        (tmp_path / name / "progress.csv").write_text("time/total_timesteps,rollout/ep_rew_mean\n1,2\n3,4\n")
    workspace, give_up = Workspace(), time.monotonic() + 30
    try:
        workspace.open([tmp_path])
        while len(workspace.diagnoses.health) < 3:
            assert time.monotonic() < give_up
            time.sleep(0.01)
            workspace.catch_up()
        a, b, c = (workspace.diagnoses.health[run_id] for run_id in workspace.runs)
        assert a.state is c.state is health.HealthState.LIVE
        assert "could not be judged: ZeroDivisionError" in b.text
    finally:
        workspace.stop()
