"""Mirrors through the real clients of W&B and MLflow, offline."""

from contextlib import suppress

import pytest

import rollscope as rs
from rollscope.core.training.control import stop_run
from support.clips import numbered_frames
from support.trainables import Walker

KINDS = ["wandb", "mlflow", "rollscope"]


@pytest.fixture(autouse=True, scope="module")
def wandb_apart(tmp_path_factory):
    import wandb

    with pytest.MonkeyPatch.context() as patch:
        for kind in ("CACHE", "CONFIG", "DATA"):
            patch.setenv(f"WANDB_{kind}_DIR", str(tmp_path_factory.mktemp("wandb")))
        yield
        wandb.teardown()


class Crowd(Walker):
    """64 episodes end at once in its first step, with 11 different returns."""

    def step(self):
        result = super().step()
        if self.count == 1:
            for number in range(64):
                self._reporter.log_episode(10, number % 11, 10, True, {})
        elif self.count == 2 and self.config.get("stops"):
            stop_run(self._reporter.folder)
        elif self.count == 2 and self.config.get("moves"):
            self._reporter.folder.rename(self._reporter.folder.with_name("renamed"))
            self._reporter.log_video("eval", numbered_frames(2), 20, 10)
        return result


def mirrored(folder, config, mirror=KINDS):
    with suppress(RuntimeError):
        rs.run(Crowd, "runs", config, {"training_iteration": 10**9 if "stops" in config else 3}, folder, mirror=mirror)
    (run,) = (folder / "runs").iterdir()
    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "status", "in_mlflow"),
    [
        ({"moves": True}, "finished", "FINISHED"),
        ({"stops": True}, "stopped", "KILLED"),
        ({"crash_at": 3}, "failed", "FAILED"),
    ],
)
def test_mirrors_hold_every_episode_and_end_as_the_run_did(tmp_path, config, status, in_mlflow):
    import mlflow

    folder = mirrored(tmp_path, config)
    assert [(run.status, run.problems) for run in rs.load(folder)] == [(status, ())]
    for kind in KINDS:
        (mirror,) = rs.load(folder / "mirrors" / kind)
        assert (mirror.status, len(mirror.videos)) == (status, int("moves" in config)), kind
        assert mirror.series["episode/return"].values.tolist() == [number % 11 for number in range(64)], kind
    client = mlflow.MlflowClient(f"sqlite:///{folder}/mirrors/mlflow/mlflow.db")
    (run,) = client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])
    assert (run.info.status, len(client.get_metric_history(run.info.run_id, "episode/return"))) == (in_mlflow, 64)


def test_your_own_logger_ends_as_the_run_did_although_your_code_goes_on(tmp_path):
    with rs.get_logger("wandb", tmp_path / "own", "copy", offline=True) as logger:
        mirrored(tmp_path, {"crash_at": 2}, logger)
    assert rs.load(tmp_path / "own")[0].status == "failed"
