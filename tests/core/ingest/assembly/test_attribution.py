"""Stable-Baselines3's projects, as its own writers leave them."""

import os
import shutil
import time
from pathlib import Path

import pytest
from stable_baselines3 import A2C
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback, EvalCallback
from stable_baselines3.common.env_util import make_vec_env

import rollscope as rs
from support.clips import write_clip
from support.filmed_runs import film, write_means
from support.live import Live, age

pytestmark = pytest.mark.slow


class Filming(BaseCallback):
    """Names its clips as `VecVideoRecorder` does, which needs a renderer."""

    def _on_step(self):
        if self.n_calls % 50 == 2:
            Path("videos").mkdir(exist_ok=True)
            write_clip(Path(f"videos/rl-video-step-{self.n_calls - 2}-to-step-{self.n_calls}.mp4"), 3, 16, 16)
        return True


def train(steps, seed):
    env = make_vec_env("CartPole-v1", 2, seed=seed, monitor_dir="tmp")
    model = A2C("MlpPolicy", env, seed=seed, policy_kwargs={"net_arch": []}, tensorboard_log="./board/")
    evaluation = EvalCallback(make_vec_env("CartPole-v1"), None, None, 1, 50, log_path="eval_results", verbose=0)
    model.learn(steps, [Filming(), CheckpointCallback(50, "logs"), evaluation], log_interval=5).save("agent.v1")
    env.close()
    model.logger.close()


@pytest.fixture(scope="module")
def launches(tmp_path_factory):
    """A script that was run once, and the same after a second, shorter launch."""
    folder = tmp_path_factory.mktemp("launches")
    (folder / "twice").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder / "twice")
        train(400, 0)
        shutil.copytree(folder / "twice", folder / "once")
        time.sleep(0.05)  # files' times are coarse
        train(200, 1)
    return folder


@pytest.fixture
def once(launches, tmp_path):
    return shutil.copytree(launches / "once", tmp_path / "project")


@pytest.fixture
def twice(launches, tmp_path):
    return shutil.copytree(launches / "twice", tmp_path / "project")


def media(runs):
    return {run.name: ([it.step for it in run.videos], sorted(it.step for it in run.checkpoints)) for run in runs}


WHOLE = [0, 50, 100, 150], [100, 200, 300, 400, 400]
LEFT_OVER, SECOND = ([100, 150], [300, 400]), ([0, 50], [100, 200, 200])


@pytest.mark.parametrize("is_copy", [False, True])
@pytest.mark.parametrize(
    "moves",
    [
        {},
        {"tmp": None},
        {"board": None},
        {"board/A2C_1": "tmp/A2C_1"},
        {"agent.v1": "saved_models/agent.zip", "videos": "logs/my_recordings", "tmp": "results/monitor_logs"},
    ],
    ids=["apart", "no monitor", "no events", "events with the monitor", "deeper"],
)
def test_one_training_is_one_run_wherever_its_files_lie(once, moves, is_copy):
    for old, new in moves.items():
        if new:
            os.renames(once / old, once / new)
        else:
            shutil.rmtree(once / old)
    if is_copy:
        age(once, seconds=-3600)
    (run,) = rs.load(once, cache=False)
    assert media([run]) == {run.name: WHOLE}
    assert (run.hparams["n_envs"], len(run.series["eval/mean_reward"]), run.problems) == (2, 4, ())


def test_each_launch_keeps_what_it_wrote(once, launches):
    live = Live(once, live=False)
    assert media(live.runs()) == {"board/A2C_1": WHOLE}
    shutil.copytree(launches / "twice", once, dirs_exist_ok=True)
    first, second = live.runs()
    assert media([first, second]) == {"board/A2C_1": LEFT_OVER, "board/A2C_2": SECOND}
    assert [(run.hparams["seed"], "monitor/r" in run.series) for run in (first, second)] == [(0, False), (1, True)]
    assert [video.env_step for video in second.videos] == [0, 100]


def test_the_ids_of_the_folders_stay_as_aliases(twice):
    folders = [twice / name for name in ("logs", "tmp", "eval_results")]
    assert {rs.load(folder)[0].id for folder in folders} <= set(rs.load(twice)[1].aliases)


def test_a_training_whose_log_is_gone_gives_nothing_to_another(twice):
    shutil.rmtree(twice / "board/A2C_2")
    shutil.rmtree(twice / "tmp")
    runs = Live(twice, live=False).runs()
    assert media(runs)["board/A2C_1"] == LEFT_OVER
    assert all("no log here" in run.problems[0].message for run in runs if run.name in ("logs", "project"))


def test_what_an_earlier_launch_left_beside_the_monitor_files_is_kept_apart(twice):
    shutil.rmtree(twice / "board")
    for path in [*(twice / "tmp").iterdir(), *(twice / "logs").iterdir()]:
        path.rename(twice / path.name)
    found = media(rs.load(twice))
    assert found["project"][1] == SECOND[1]
    assert found["project (other training)"][1] == LEFT_OVER[1]


def test_after_a_copy_models_still_join_and_videos_say_why_not(twice):
    age(twice, seconds=-3600)
    runs = rs.load(twice)
    assert media(runs) == {
        "board/A2C_1": ([], LEFT_OVER[1]),
        "board/A2C_2": ([], SECOND[1]),
        "project": (WHOLE[0], []),
    }
    (problem,) = (problem for run in runs for problem in run.problems)
    assert "3 other files" in problem.message
    assert "cp -a" in problem.message


def test_a_video_of_the_trained_agent_joins_unless_it_came_long_after(twice):
    ended = (twice / "agent.v1").stat().st_mtime
    for name, delay_s in ("soon", 50), ("next", 100), ("late", 1000):
        os.utime(film(twice / f"videos/{name}.mp4"), (ended + delay_s,) * 2)
    tags = {run.name: {video.tag for video in run.videos} - {"rl-video"} for run in rs.load(twice)}
    assert tags == {"board/A2C_1": set(), "board/A2C_2": {"soon", "next"}, "project": {"late"}}


def test_another_librarys_run_may_own_a_copied_video(once):
    shutil.rmtree(once / "board")
    os.renames(once / "videos", once / "clips")
    age(once, seconds=-3600)
    (once / "other").mkdir()
    (once / "other/log.csv").write_text("step,reward\n1,2\n3,4\n")
    assert media(rs.load(once))["tmp"] == ([], WHOLE[1])


def test_copies_of_a_project_keep_their_own_files(launches, tmp_path):
    for name in "a", "b":
        shutil.copytree(launches / "once", tmp_path / name, ignore=shutil.ignore_patterns("tmp"))
    write_means(tmp_path / "c/board/PPO_1")
    assert media(rs.load(tmp_path)) == {"a/board/A2C_1": WHOLE, "b/board/A2C_1": WHOLE, "c/board/PPO_1": ([], [])}


def test_opening_only_the_events_finds_the_rest_of_their_project(twice):
    shutil.make_archive(str(twice / "logs/backup"), "zip", write_means(twice.parent / "old"))
    assert media(Live(twice / "board", live=False).runs()) == {"A2C_1": LEFT_OVER, "A2C_2": SECOND}
    assert media(rs.load(twice / "board/A2C_1")) == {"A2C_1": LEFT_OVER}
