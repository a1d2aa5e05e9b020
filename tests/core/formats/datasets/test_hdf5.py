import h5py
import numpy as np
import pytest

import rollscope as rs
from support.datasets import write_d4rl, write_pendulum, write_robomimic


def test_robomimic_keeps_its_numbers_and_ends_on_the_next_observation(tmp_path):
    (run,) = rs.load(write_robomimic(tmp_path / "image.hdf5").parent)
    assert (run.formats, run.hparams["env_args.env_name"]) == (("robomimic",), "Lift")
    assert [(it.number, it.length, it.episode_return) for it in rs.episodes(run)] == [
        (1, 2, 1),
        (2, 3, 3),
        (10, 11, 55),
    ]
    with rs.episodes(run)[1].open() as episode:
        assert [frame[0, 0, 0] for frame in episode.frames] == [0, 1, 2, 3]
        assert (episode.signals.observations["robot0_eef_pos"][:, 0].tolist(), episode.frames.fps) == ([0, 1, 2, 3], 20)


def test_d4rl_is_cut_at_terminals_and_timeouts(tmp_path):
    (run,) = rs.load(write_d4rl(tmp_path / "hopper.hdf5").parent)
    assert (run.formats, run.hparams["algorithm"]) == (("d4rl",), "SAC")
    assert [(it.length, it.episode_return) for it in rs.episodes(run)] == [(3, 3), (4, 18), (3, 24)]
    with rs.episodes(run)[0].open() as episode:
        assert (episode.signals.observations[""][:, 0].tolist(), episode.signals.terminated) == ([0, 1, 2, 2.5], True)
        assert not np.array_equal(episode.frames[0], episode.frames[2]), "its signals are drawn, with a cursor"


@pytest.mark.parametrize("way", ["external", "soft to external", "virtual", "storage", "circle"])
def test_nothing_is_followed_out_of_the_file(tmp_path, way):
    other, path = tmp_path / "other.h5", write_robomimic(tmp_path / "demo.hdf5")
    with h5py.File(other, "w") as file:
        file["rewards"] = np.full(3, 7.0)
    with h5py.File(path, "a") as file:
        demo = file["data/demo_2"]
        del demo["rewards"]
        file["outside"] = h5py.ExternalLink(other, "/")
        if way == "virtual":
            layout = h5py.VirtualLayout((3,), float)
            layout[:] = h5py.VirtualSource(other, "rewards", (3,))
            demo.create_virtual_dataset("rewards", layout)
        elif way == "storage":
            demo.create_dataset("rewards", (3,), float, external=[(str(other), 0, 24)])
        else:
            soft = h5py.SoftLink("rewards" if way == "circle" else "/outside/rewards")
            demo["rewards"] = h5py.ExternalLink(other, "rewards") if way == "external" else soft
    listed = list(rs.episodes(rs.load(path)[0]))
    assert [each.episode_return for each in listed] == [1, None, 55]
    assert "is not followed" in listed[1].problem


def test_a_cut_file_is_told_of_and_other_hdf5_is_left_alone(tmp_path):
    path = write_d4rl(tmp_path / "hopper.hdf5")
    path.write_bytes(path.read_bytes()[:3000])
    with h5py.File(tmp_path / "weights.h5", "w") as file:
        file["layers/dense"] = np.zeros(3)
    (run,) = rs.load(tmp_path)
    assert [(problem.file, "cut short" in problem.message) for problem in run.problems] == [(path, True)]


@pytest.mark.slow
def test_a_large_file_on_a_host_is_refused_with_the_way_to_fetch_it(ssh_host, monkeypatch):
    monkeypatch.setattr("rollscope.core.remote.kinds.LARGEST_EAGER_DATA_BYTES", 1000)
    write_d4rl(write_pendulum(ssh_host.home / "sets").parent / "hopper.hdf5")
    minari, d4rl = sorted(rs.load("box:sets"), key=lambda run: run.name)
    assert "hopper.hdf5 by itself to fetch it" in d4rl.problems[0].message
    with pytest.raises(rs.InputError, match=r"main_data\.hdf5 by itself to fetch it"):
        rs.episodes(minari)[0].open()
    assert len(rs.episodes(rs.load("box:sets/hopper.hdf5")[0])) == 3
    assert rs.episodes(rs.load("box:sets/demo-v0/data/main_data.hdf5")[0])[7].length == 8
