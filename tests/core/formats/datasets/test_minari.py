import json

import h5py
import numpy as np
import pytest
from gymnasium import spaces

import rollscope as rs
from rollscope.core.commands import run_command
from support.datasets import episode_buffer, write_minari, write_pendulum

FORMATS = "hdf5", "arrow", "parquet"


@pytest.mark.parametrize("data_format", FORMATS)
def test_nested_spaces_pictures_and_text_read_as_minari_reads_them(tmp_path, data_format):
    random = np.random.default_rng(0)
    observed = spaces.Dict(
        image=spaces.Box(0, 255, (32, 40, 3), np.uint8),
        depth=spaces.Box(0, 255, (32, 32), np.uint8),
        grid=spaces.Box(0, 255, (7, 7, 3), np.uint8),
        mission=spaces.Text(20),
        pair=spaces.Tuple([spaces.Discrete(3), spaces.Box(-1, 1, (2, 2))]),
    )
    buffers = []
    for steps in 2, 3:
        seen = {
            key: random.integers(0, 255, (steps + 1, *observed[key].shape), np.uint8)
            for key in ("image", "depth", "grid")
        }
        seen["mission"] = ["go"] * (steps + 1)
        seen["pair"] = np.arange(steps + 1) % 3, random.random((steps + 1, 2, 2), np.float32)
        buffers.append(episode_buffer(seen, np.arange(steps), random.random(steps), steps == 2, seed=steps))
    theirs = write_minari(
        tmp_path, buffers, observation_space=observed, action_space=spaces.Discrete(4), data_format=data_format
    )
    (run,) = rs.load(tmp_path)
    assert (run.name, run.formats, run.problems) == ("demo-v0", ("minari",), ())
    assert (run.hparams["total_steps"], run.hparams["action_space"]) == (5, "Discrete(4)")
    for listed, their in zip(rs.episodes(run), theirs, strict=True):
        assert (listed.length, listed.episode_return) == (len(their), pytest.approx(their.rewards.sum()))
        with listed.open() as episode:
            signals = episode.signals
            assert (signals.task, signals.seed, signals.terminated) == ("go", len(their), their.terminations[-1])
            assert len(episode.frames) == len(their) + 1
            np.testing.assert_array_equal(signals.actions[""], their.actions)
            np.testing.assert_array_equal(signals.observations["grid"], their.observations["grid"])
            np.testing.assert_array_equal(signals.observations["pair/1"], their.observations["pair"][1])
            for camera in "image", "depth":
                np.testing.assert_array_equal(episode.camera(camera, -1), their.observations[camera][-1])


@pytest.mark.parametrize("data_format", FORMATS[:2])
def test_a_damaged_episode_is_named_and_costs_only_itself(tmp_path, data_format, capsys):
    folder = write_pendulum(tmp_path, data_format=data_format)
    if data_format == "arrow":
        (folder / "data/2/part-0.arrow").write_bytes(b"ARROW1")
    else:
        with h5py.File(folder / "data/main_data.hdf5", "a") as file:
            del file["episode_2/rewards"]
    (run,) = rs.load(folder)
    with pytest.raises(rs.InputError, match="episode 2 cannot be read"):
        rs.episodes(run)[2].open()
    with pytest.warns(UserWarning, match="episode 2 cannot be read"):
        assert rs.episodes(run).table()["playable"].tolist() == [number != 2 for number in range(12)]
    assert not run_command("episodes", [str(folder), "--json"])
    printed = capsys.readouterr()
    assert [it["length"] for it in json.loads(printed.out)["episodes"]][:4] == [40, 40, None, 40]
    assert "episode 2" in printed.err


def test_counting_reads_only_the_metadata(tmp_path):
    folder = write_pendulum(tmp_path)
    (folder / "data/main_data.hdf5").write_bytes(b"")
    (run,) = rs.load(folder)
    assert (len(rs.episodes(run)), run.hparams["env_spec.id"]) == (12, "Pendulum-v1")
