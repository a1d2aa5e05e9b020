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
