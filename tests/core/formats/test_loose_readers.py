import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file
from stable_baselines3 import PPO

from rollscope.core.base.errors import IncompleteError
from rollscope.core.formats.checkpoints.opening import open_weights
from rollscope.core.formats.file_names import checkpoint_step
from rollscope.core.formats.video.opening import open_video
from rollscope.core.runs import StepUnit
from support.clips import number_in, numbered_frames, write_clip
from support.live import Live, age, footprint

STATE = {"weight": torch.ones(2, 3), "bias": torch.ones(2)}
CLIP = torch.from_numpy(numbered_frames(4, 8, 12)).permute(0, 3, 1, 2)[None].contiguous()
ARTIFACTS = f"{'5e' * 16}/artifacts"


def place(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@pytest.fixture(scope="module")
def ppo():
    return PPO("MlpPolicy", "CartPole-v1", n_steps=8, batch_size=8, n_epochs=1, policy_kwargs={"net_arch": [4]}).learn(
        8
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("videos/rl-video-step-8000-to-step-8100.mp4", ("rl-video", 8000, None)),
        ("ppo-2-episode-27.mp4", ("ppo-2", 27, StepUnit.EPISODE)),
        ("videos/a-episode-1-step-100.mp4", ("a-episode-1", 100, StepUnit.ENV_STEP)),
        ("videos/eval/cam_1_5000.mp4", ("eval/cam_1", 5000, None)),
        ("videos/rollout_1000.0.mp4", ("rollout", 1000, None)),
        (f"{ARTIFACTS}/videos/test_video_step_0010.mp4", ("test_video", 10, None)),
        (f"{ARTIFACTS}/videos/cam_1.mp4", ("cam_1", None, None)),
        ("Best Try.WEBM", ("Best Try", None, None)),
        ("dream-12.gif", ("dream", 12, None)),
    ],
)
def test_a_videos_name_gives_its_tag_and_step(tmp_path, name, expected):
    write_clip(tmp_path / name, 3)
    (video,) = Live(tmp_path).run().videos
    assert (video.tag, video.step, video.step_unit) == expected
    assert (video.frames, video.height, video.width) == (3, 48, 64)


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("model_003_loss-0.42", 3),
        ("epoch=5-step=120", 120),
        ("rl_model_8000_steps", 8000),
        ("td3_seed_1_20000", 20_000),
        ("policy_iter-40", 40),
        ("CartPole-v1", None),
        ("resnet18_acc0.91", None),
        ("agent_2024-05-01_12-30", None),
        ("model-00001-of-00002", None),
    ],
)
def test_a_checkpoints_name_gives_its_step(name, step):
    assert checkpoint_step(name)[0] == step


def test_contents_decide_what_a_pt_file_is(tmp_path):
    torch.save(CLIP, place(tmp_path / "videos" / "eval_10.pt"))
    torch.save(CLIP, tmp_path / "dream_20.pt")
    torch.save(STATE, tmp_path / "videos" / "model_1.pt")
    torch.save({"state_dict": STATE, "global_step": 900}, tmp_path / "model_2.pt")
    torch.save(torch.ones(16, 3, 8, 8), tmp_path / "batch.pt")
    before, run = footprint(tmp_path), Live(tmp_path).run()
    assert [(video.tag, video.step, video.frames) for video in run.videos] == [("eval", 10, 4), ("dream", 20, 4)]
    assert [(checkpoint.step, checkpoint.parameters) for checkpoint in run.checkpoints] == [(1, 8), (900, 8)]
    assert footprint(tmp_path) == before


def test_a_lightning_checkpoint_counts_what_its_log_counts(tmp_path):
    torch.save({"state_dict": STATE, "global_step": 120, "pytorch-lightning_version": "2.6"}, tmp_path / "last.ckpt")
    (checkpoint,) = Live(tmp_path).run().checkpoints
    assert (checkpoint.step, checkpoint.step_unit) == (120, "iteration")


def test_an_sb3_zip_gives_its_step_settings_and_weights(tmp_path, ppo):
    ppo.save(tmp_path / "best_model_99")
    run = Live(tmp_path).run()
    (checkpoint,) = run.checkpoints
    assert (run.formats, checkpoint.step, checkpoint.step_unit) == (("sb3",), 8, StepUnit.ENV_STEP)
    wanted = {"n_steps": 8, "clip_range": 0.2, "learning_rate": 3e-4, "policy_kwargs.net_arch": [4]}
    assert {key: run.hparams[key] for key in wanted} == wanted
    assert not any(key.startswith(("_", "num_timesteps")) or "serialized" in key for key in run.hparams)
    np.testing.assert_equal(
        {name: tensor.load() for name, tensor in open_weights(checkpoint.file).tensors.items()},
        {name: tensor.numpy() for name, tensor in ppo.policy.state_dict().items()},
    )


def test_a_cut_sb3_zip_is_not_taken_for_one_of_the_zips_within_it(tmp_path, ppo):
    ppo.save(path := tmp_path / "model.zip")
    data = path.read_bytes()
    for length in range(1000, len(data), 1000):
        path.write_bytes(data[:length])
        with pytest.raises(IncompleteError):
            open_weights(path)


WRITERS = {
    "clip_1.mp4": lambda path, ppo: write_clip(path, 20),
    "clip_1.gif": lambda path, ppo: write_clip(path, 20),
    "videos/clip_1.pt": lambda path, ppo: torch.save(CLIP, place(path)),
    "model.pt": lambda path, ppo: torch.save(STATE, path),
    "model.safetensors": lambda path, ppo: save_file(STATE, path),
    "model.zip": lambda path, ppo: ppo.save(path),
    "checkpoint_000000/model.pt": lambda path, ppo: torch.save(STATE, place(path)),
    "monitor.pick": lambda path, ppo: pd.DataFrame({"reward": [1.0]}).to_pickle(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_half_a_file_is_a_problem_only_once_its_writer_has_gone(tmp_path, ppo, name):
    WRITERS[name](path := tmp_path / name, ppo)
    data, live = path.read_bytes(), Live(tmp_path)
    path.unlink()
    assert live.runs() == []
    for length in 0, 3, len(data) // 2:
        path.write_bytes(data[:length])
        assert not any(run.problems for run in live.runs())
    age(tmp_path)
    assert [problem.file for problem in live.run().problems] == [path]
    path.write_bytes(data)
    run = live.run()
    assert (len(run.videos) + len(run.checkpoints) + len(run.series), run.problems) == (1, ())


def test_an_overwritten_checkpoint_replaces_the_old_one(tmp_path):
    torch.save({"model": STATE, "global_step": 1}, tmp_path / "latest.pt")
    live = Live(tmp_path)
    torch.save({"model": STATE, "global_step": 100_000}, tmp_path / "latest.pt")
    assert [checkpoint.step for checkpoint in live.run().checkpoints] == [100_000]


def test_signals_join_their_video_when_they_come(tmp_path):
    write_clip(tmp_path / "episode_1.webm", 3)
    live = Live(tmp_path)
    assert live.run().videos[0].signals_file is None
    np.savez(tmp_path / "episode_1.npz", rewards=np.ones(2))
    assert [video.signals_file for video in live.run().videos] == [tmp_path / "episode_1.npz"]


def test_a_memmap_asks_for_its_shape(tmp_path):
    CLIP.numpy().tofile(path := place(tmp_path / "videos" / "eval_7.memmap"))
    age(tmp_path)
    live = Live(tmp_path)
    ((option,), (problem,)) = live.run().options, live.run().problems
    assert (problem.file, "shape" in problem.message) == (path, True)

    live.library.set_options({path: {option.key: "-1 x 3 x 8 x 12"}})
    (run,) = live.library.refresh().updated
    assert (run.problems, run.options[0].value) == ((), "-1 x 3 x 8 x 12")
    with open_video(run.videos[0]) as video:
        assert [number_in(frame) for frame in video] == [0, 1, 2, 3]

    live.library.set_options({})
    path.with_name("eval_7.memmap.json").write_text(json.dumps({"shape": CLIP.shape, "dtype": "uint8", "fps": 5}))
    assert [(video.tag, video.step, video.frames, video.fps) for video in live.run().videos] == [("eval", 7, 4, 5)]


def test_a_checkpoint_folder_is_one_checkpoint(tmp_path):
    for name in "actor.pt", "critic.pt":
        torch.save(STATE, place(tmp_path / "checkpoint_000002" / name))
    place(tmp_path / "checkpoint_000003" / "state.txt").write_text("no weights")
    module = place(tmp_path / "final" / "policies" / "default" / "policy_state.pkl")
    module.write_bytes(pickle.dumps({"weights": {"w": np.ones(5)}}))
    for folder in tmp_path / "final", module.parent:
        (folder / "rllib_checkpoint.json").write_text("{}")
    found = [(item.file.name, item.step, item.parameters) for item in Live(tmp_path).run().checkpoints]
    assert found == [("checkpoint_000002", 2, 16), ("checkpoint_000003", 3, None), ("final", None, 5)]


def test_the_other_files_of_a_home_folder_are_neither_runs_nor_problems(tmp_path):
    for name, member in ("photos.zip", "a.jpg"), ("survey.zip", "data"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr(member, "contents")
    strays = {
        "half a download.zip": (tmp_path / "photos.zip").read_bytes()[:50],
        "firmware.bin": np.random.default_rng(0).bytes(500),
        "empty.bin": b"",
        "table.pkl": pickle.dumps({"column": np.ones(5)}),
        "cut.pkl": pickle.dumps(list(range(99)))[:40],
        "paths.pth": b"../src\n",
        "page.pt": b"<html></html>",
    }
    for name, data in strays.items():
        (tmp_path / name).write_bytes(data)
    age(tmp_path)
    assert Live(tmp_path).runs() == []


def test_the_factorys_monitor_gives_a_curve_per_counter(tmp_path):
    columns = {"index": [0, 0, 0], "dirt": [2.5, np.nan, 4], "hits": [1, 2, 3], "episode": [0.0, 1.0, 2.0]}
    pd.DataFrame(columns).astype({"hits": object}).to_pickle(tmp_path / "monitor.pick")
    series = Live(tmp_path).run().series
    assert {tag: (one.steps.tolist(), one.values.tolist(), one.step_unit) for tag, one in series.items()} == {
        "dirt": ([0, 2], [2.5, 4], StepUnit.EPISODE),
        "hits": ([0, 1, 2], [1, 2, 3], StepUnit.EPISODE),
    }
