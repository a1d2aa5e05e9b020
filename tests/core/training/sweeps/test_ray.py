"""One test uses the cluster from end to end, so that xdist starts only one."""

import socket
import sys
from pathlib import Path

import pytest

import rollscope as rs
from rollscope.core.runs import Status
from rollscope.core.training.execution.executor_config import ExecutorConfig
from rollscope.core.training.jobs.job import trainable_job
from support.ray_cluster import two_nodes
from support.sweeps import ENV, PLUGIN, SMALL
from support.trainables import Walker, curves, final_weights, status_of, wait_until


def trial_whose_worker_dies(folder, **where):
    """Gives its result. On a thread there is no worker to kill."""
    folder.mkdir()
    fuse = folder / "fuse"
    if where["executor"] != "thread":
        fuse.touch()
    (run,) = rs.sweep(ENV, out=folder / "sweep", plugins=PLUGIN, env_kwargs={"die_if": str(fuse)}, **SMALL, **where)
    assert (run.status, fuse.exists(), run.problems) == (Status.FINISHED, False, ())
    # The first event file is cut back to the checkpoint; it would be gone had the trial begun again.
    assert len(list(run.path.glob("events.*"))) == (1 if where["executor"] == "thread" else 2)
    return final_weights(run.path), {tag: points for tag, points in curves(run).items() if not tag.startswith("time")}


def check_stopping(folder, address):
    executor = ExecutorConfig("ray", address).make_executor()
    assert executor.prepare(folder) == 2
    try:
        launches = [executor.start(trainable_job(Walker, {"sleep_s": 0.01}, out=folder / name)) for name in "abc"]
        wait_until(lambda: len(list(folder.glob("*/.pace.json"))) == 2)
        (waiting,) = [launch for launch in launches if not launch.job.folder.exists()]
        waiting.stop()
        assert waiting.wait(60)
    finally:
        executor.close()
    assert [launch.failure for launch in launches] == [None] * 3
    assert [status_of(run) for run in folder.iterdir()] == [Status.STOPPED] * 2
    assert len(list(folder.glob("*/checkpoint_000000"))) == 2


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.timeout(900)
def test_a_cluster_of_two_nodes(tmp_path, monkeypatch):
    (second := tmp_path / "second").mkdir()
    with two_nodes(tmp_path, second) as (address, variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(tmp_path)

        # This path leads into each process's working folder, so the second node sees another disk there.
        with pytest.raises(rs.InputError, match=r"node .* cannot use the storage: .*local does not exist there"):
            ExecutorConfig("ray", address).make_executor().prepare(Path("/proc/self/cwd/local"))
        with pytest.raises(rs.InputError, match="no Ray node has 1 CPU and 2 GPU"):
            rs.run(Walker, storage_path=tmp_path / "local", executor="ray", ray_address=address, gpus_per_trial=2)
        assert not (tmp_path / "local").exists()

        check_stopping(tmp_path / "stopped", address)
        on_ray = trial_whose_worker_dies(tmp_path / "ray", executor="ray", ray_address=address, gpus_per_trial=1)
    assert on_ray == trial_whose_worker_dies(tmp_path / "thread", executor="thread")
    assert on_ray == trial_whose_worker_dies(tmp_path / "process", executor="process")


@pytest.mark.slow
def test_an_address_where_nothing_answers_is_refused_at_once(tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(rs.InputError, match=f"no Ray cluster answers at {address}"):
            rs.run(Walker, storage_path=tmp_path / "runs", executor="ray", ray_address=address)
    assert not list(tmp_path.iterdir())
