from types import SimpleNamespace

import numpy as np
import pytest
import torch

from rollscope.core.formats.video.writing import write_video
from rollscope.core.runs import StepUnit
from rollscope.core.runs.tags import return_tag
from support.events import EVENT_FILE, scalar_record
from support.live import Live
from support.points import append, only_run, points, write_files

HEADER = "episode,episode_reward,frame,step\n"


@pytest.fixture
def folder(tmp_path):
    files = {
        "train.csv": f"{HEADER}1.0,10.5,1000,500.0\n2.0,20.5,2000,1000.0\n",
        "eval.csv": f"{HEADER}0.0,5.5,0,0.0\n2.0,25.5,2000,1000.0\n",
        ".hydra/config.yaml": "action_repeat: 2\n",
        f"tb/{EVENT_FILE}": scalar_record("train/critic_q1", 2000, 3.0),
    }
    write_files(tmp_path, files)
    return tmp_path


def test_curves_videos_and_the_snapshot_all_go_by_the_frame(folder):
    for name in "eval_video", "buffer":
        (folder / name).mkdir()
    write_video(folder / "eval_video/2000.mp4", np.zeros((3, 16, 16, 3), np.uint8), fps=20)
    np.savez(folder / "buffer/20240102T030405_0_500.npz", reward=np.ones(501), action=np.ones((501, 2)))
    agent = SimpleNamespace(actor=torch.nn.Linear(2, 2))
    torch.save({"agent": agent, "_global_step": 1000, "_global_episode": 2}, folder / "snapshot.pt")
    run = only_run(folder)
    assert points(run)[return_tag(run)] == [(1000, 10.5), (2000, 20.5)]
    assert points(run)["eval/episode_reward"] == [(0, 5.5), (2000, 25.5)]
    assert {series.step_unit for series in run.series.values()} == {StepUnit.ENV_STEP}
    assert [(it.tag, it.step, it.step_unit) for it in run.videos] == [("eval", 2000, StepUnit.ENV_STEP)]
    (snapshot,) = run.checkpoints
    assert run.convert_step(snapshot.step, snapshot.step_unit, StepUnit.ENV_STEP) == 2000
    assert run.hparams == {"action_repeat": 2}


def test_new_episodes_are_followed(folder):
    live = Live(folder)
    append(folder / "train.csv", "3.0,30.5,3000,1500.0\n")
    assert live.run().convert_step(3, StepUnit.EPISODE, StepUnit.ENV_STEP) == 3000


def test_a_table_that_a_spreadsheet_saved_still_goes_by_the_frame(tmp_path):
    write_files(tmp_path, {"train.csv": "Cup\r\nEpisode;Episode Reward;Frame;Step\r\n1;10,5;1000;500\r\n"})
    assert points(only_run(tmp_path))["Episode Reward"] == [(1000, 10.5)]


def test_a_curve_that_the_events_hold_too_is_shown_once(folder):
    append(folder / "tb" / EVENT_FILE, scalar_record("train/episode_reward", 1000, 10.5))
    assert [tag for tag in only_run(folder).series if "reward" in tag] == [
        "eval/episode_reward",
        "train/episode_reward",
    ]
