import shutil

import pytest
from stable_baselines3 import A2C
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure

from rollscope import load
from support.filmed_runs import film
from support.live import Live


def train(project):
    env = make_vec_env("CartPole-v1", 2, seed=0, monitor_dir=str(project / "logs"))
    model = A2C("MlpPolicy", env, seed=0, policy_kwargs={"net_arch": []}, tensorboard_log=str(project / "tensorboard"))
    model.learn(300, log_interval=5).save(project / "logs/final")
    env.close()


@pytest.mark.slow
@pytest.mark.parametrize("log", ["tensorboard", "csv"])
def test_they_join_by_a_shorter_mean_and_without_a_clock(tmp_path, log):
    for seed in range(2):
        env = make_vec_env("CartPole-v1", seed=seed, monitor_dir=str(tmp_path / f"episodes{seed}"))
        model = A2C("MlpPolicy", env, seed=seed, policy_kwargs={"net_arch": []}, stats_window_size=10)
        model.set_logger(configure(str(tmp_path / f"seed{seed}"), [log]))
        model.learn(450, log_interval=15).logger.close()
        env.close()
    runs = load(tmp_path)
    assert [run.name for run in runs] == ["seed0", "seed1"]
    assert all(load(tmp_path / f"episodes{seed}")[0].id in run.aliases for seed, run in enumerate(runs))


@pytest.mark.slow
def test_monitor_files_join_the_events_of_their_own_training(tmp_path):
    train(tmp_path)
    film(tmp_path / "videos/clip.mp4")
    live = Live(tmp_path)
    run = live.run()
    assert (run.name, len(run.checkpoints), len(run.videos)) == ("tensorboard/A2C_1", 1, 1)
    assert {"monitor/r", "rollout/ep_rew_mean"} <= run.series.keys()
    assert load(tmp_path / "logs")[0].id in run.aliases

    train(tmp_path)  # the same returns at other times, in place of the first training's
    shutil.rmtree(tmp_path / "videos")
    assert {run.name: ("monitor/r" in run.series, len(run.checkpoints)) for run in live.runs()} == {
        "tensorboard/A2C_1": (False, 0),
        "tensorboard/A2C_2": (True, 1),
    }
    shutil.rmtree(tmp_path / "tensorboard/A2C_2")
    assert sorted(run.name for run in live.runs()) == ["logs", "tensorboard/A2C_1"]
