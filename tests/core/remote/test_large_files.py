"""Videos, checkpoints and buffers: listed at once, fetched when wanted, and kept within the size limit."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

import rollscope as rs
from rollscope.core.base.errors import InputError
from rollscope.core.base.progress import CancelledError, Progress
from rollscope.core.formats.checkpoints.opening import open_weights
from rollscope.core.formats.video.writing import write_video
from rollscope.core.remote.address import parse_address, store_folder
from rollscope.core.remote.fetching import fetch_files, unfetched
from rollscope.core.remote.kinds import FileKind, kind_of
from support.events import scalar_record

RANDOM = np.random.default_rng(0)
EVENTS = "events.out.tfevents.1700000000.node"


def write_run(folder, points=1, weights=0):
    folder.mkdir(parents=True)
    (folder / EVENTS).write_bytes(scalar_record("loss", 1, 0.5) * points)
    if weights:
        save_file({"weight": RANDOM.random(weights, np.float32)}, folder / "model_100_steps.safetensors")
    return folder


def cached_bytes():
    return sum(path.stat().st_size for path in store_folder().rglob("*") if path.is_file())


def test_they_are_listed_as_on_disk_and_fetched_when_wanted(ssh_host):
    folder = write_run(ssh_host.home / "run", weights=1_000_000)
    write_video(folder / "clip-episode-3.mp4", RANDOM.integers(0, 255, (40, 128, 128, 3), np.uint8), 30)
    (folder / "replay_buffer.pkl").write_bytes(pickle.dumps(RANDOM.bytes(5_000_000)))
    (on_disk,), (run,) = rs.load(folder), rs.load("box:run")
    for remote, local in zip(run.videos + run.checkpoints, on_disk.videos + on_disk.checkpoints, strict=True):
        assert replace(remote, file=local.file) == local
    assert (len(run.videos), len(run.checkpoints), run.problems) == (1, 1, ())
    assert max(ssh_host.bytes_down, cached_bytes()) < 600_000
    with rs.open_video(run.videos[0]) as remote, rs.open_video(on_disk.videos[0]) as local:
        assert np.array_equal(remote[39], local[39])
    assert rs.fetch(run.checkpoints[0]).read_bytes() == on_disk.checkpoints[0].file.read_bytes()
    rs.fetch(run.path)
    assert unfetched([run.path / "replay_buffer.pkl"])
    before = ssh_host.bytes_down
    assert rs.load("box:run")[0].checkpoints == run.checkpoints
    assert not unfetched([run.path])
    assert ssh_host.bytes_down - before < 5000


def test_one_that_its_ends_do_not_describe_is_listed_by_name(ssh_host):
    folder = write_run(ssh_host.home / "run")
    (folder / "agent_500_steps.pkl").write_bytes(pickle.dumps(["torch._utils", RANDOM.bytes(3_000_000)]))
    (run,) = rs.load("box:run")
    assert [(each.step, each.parameters) for each in run.checkpoints] == [(500, None)]
    assert run.checkpoints[0].size_bytes > 3_000_000 > 4 * ssh_host.bytes_down


@pytest.mark.slow
def test_a_torch_file_of_many_tensors_is_listed_from_its_ends(ssh_host):
    import torch

    model = {f"layer{number}.weight": torch.rand(100, 100) for number in range(60)}
    torch.save({"model": model, "global_step": torch.tensor(77)}, write_run(ssh_host.home / "run") / "agent.pt")
    (checkpoint,), (on_disk,) = (rs.load(path)[0].checkpoints for path in ("box:run", ssh_host.home / "run"))
    assert replace(checkpoint, file=on_disk.file) == on_disk
    assert (checkpoint.parameters, ssh_host.bytes_down < 200_000) == (600_000, True)
    assert np.array_equal(open_weights(checkpoint.file).tensors["layer30.weight"].load(), model["layer30.weight"])


def test_a_video_whose_header_is_out_of_reach_is_listed_by_name_and_quietly(ssh_host, monkeypatch, capfd):
    folder = write_run(ssh_host.home / "run")
    write_video(folder / "clip-episode-3.mp4", RANDOM.integers(0, 255, (10, 128, 128, 3), np.uint8))
    monkeypatch.setattr("rollscope.core.remote.placeholders.FetchedBlocks.ends", property(lambda it: it._spans([0])))
    monkeypatch.setattr("rollscope.core.remote.placeholders.MOST_BLOCKS", 1)
    (run,) = rs.load("box:run")
    assert ([(video.step, video.frames) for video in run.videos], run.problems) == ([(3, 0)], ())
    assert not capfd.readouterr().err
    with rs.open_video(run.videos[0]) as frames:
        assert len(frames) == 10


def test_a_checkpoint_that_is_overwritten_is_fetched_anew(ssh_host):
    file = write_run(ssh_host.home / "run", weights=100_000) / "model_100_steps.safetensors"
    rs.fetch(rs.load("box:run")[0].checkpoints[0])
    save_file({"weight": RANDOM.random(100_000, np.float32)}, file)
    assert rs.fetch(rs.load("box:run")[0].checkpoints[0]).read_bytes() == file.read_bytes()


def test_a_cancelled_fetch_leaves_the_placeholder_and_the_connection(ssh_host, monkeypatch):
    write_run(ssh_host.home / "run", weights=3_000_000)
    monkeypatch.setattr("rollscope.core.remote.connections.LARGEST_BATCH_BYTES", 1 << 20)
    (run,) = rs.load("box:run")
    progress = Progress()
    with pytest.raises(CancelledError), pytest.MonkeyPatch.context() as patch:  # noqa: PT012
        patch.setattr(progress, "check", lambda: ssh_host.bytes_down > 1_000_000 and Progress.check(progress))
        progress.cancel()
        fetch_files([run.path], progress)
    assert ssh_host.bytes_down < 12_000_000
    assert len(unfetched([run.path])) == 1
    assert len(list(run.path.iterdir())) == 2
    rs.fetch(run.path)
    assert ssh_host.connections == 1


def test_a_large_table_says_how_to_fetch_it(ssh_host):
    with (write_run(ssh_host.home / "run") / "data.parquet").open("wb") as file:
        file.truncate(50_000_000)
    (problem,) = rs.load("box:run").problems
    assert "still on the host: open box:run/data.parquet by itself" in problem.message


def test_the_size_limit_drops_the_oldest_and_refuses_what_cannot_fit(ssh_host, monkeypatch):
    monkeypatch.setenv("ROLLSCOPE_MIRROR_GB", "0.001")
    points = 400_000 // len(scalar_record("loss", 1, 0.5))
    for name, size in ("a", 1), ("b", 1), ("c", 1), ("huge", 3):
        write_run(ssh_host.home / name, points * size, weights=400_000 * (name == "c"))
    first, _, (last,) = (rs.load(f"box:{name}") for name in "abc")
    assert [parse_address(f"box:{name}").local.exists() for name in "abc"] == [False, True, True]
    with pytest.raises(InputError, match="raise ROLLSCOPE_MIRROR_GB"):
        rs.fetch(last.checkpoints[0])
    assert "raise ROLLSCOPE_MIRROR_GB" in rs.load("box:huge").problems[0].message
    assert cached_bytes() <= 1_000_000
    assert rs.load("box:a")[0].id == first[0].id


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("run/rl_model_replay_buffer_1000_steps.pkl", FileKind.BUFFER),
        ("run/checkpoint_000003/replay-0-5000.safetensors", FileKind.BUFFER),
        ("run/buffer/20240101T000000_12_500.npz", FileKind.BUFFER),
        ("run/replay/progress.csv", FileKind.LOG),
        ("run/videos/replay-episode-3.mp4", FileKind.MEDIA),
        ("run/buffer_size=1000.pt", FileKind.MEDIA),
        ("run/checkpoint_000003/checkpoint.json", FileKind.LOG),
    ],
)
def test_kinds(path, kind):
    assert kind_of(path) is kind


@pytest.mark.slow
def test_a_remote_run_is_forked_and_played_here_but_not_resumed(ssh_host, tmp_path, capsys):
    from rollscope.core.commands import run_command

    settings = {"learning_starts": 100, "checkpoint_every": 150}
    on_disk = rs.train("CartPole-v1", "dqn", steps=300, out=ssh_host.home / "run", **settings)
    checkpoint = f"box:run/{on_disk.checkpoints[-1].file.name}"
    with pytest.raises(InputError, match=r"box:run is on another machine.*fork one of its checkpoints"):
        rs.resume("box:run")
    run_command("rollout", [checkpoint, "--json", "--out", str(tmp_path / "rollout")])
    assert '"returns"' in capsys.readouterr().out
    buffers = list(parse_address("box:run").local.rglob("replay-*"))
    assert len(unfetched(buffers)) == len(buffers) > 0
    remote = rs.fork(checkpoint, steps=400, out=tmp_path / "remote")
    local = rs.fork(on_disk.checkpoints[-1], steps=400, out=tmp_path / "local")
    weights = [(fork.checkpoints[-1].file / "model.safetensors").read_bytes() for fork in (remote, local)]
    assert weights[0] == weights[1]
    assert remote.parent == local.parent
