import shutil
from pathlib import Path

import numpy as np
import pytest

import rollscope as rs
from rollscope.core.base.errors import UnreadableError
from rollscope.core.commands import run_command
from rollscope.core.training.algorithms.state_files import read_state, write_state
from rollscope.core.training.checkpoints.replay_files import SavedBuffer
from rollscope.core.training.checkpoints.store import set_pinned
from support.learners import learner, saved, train_to, weights
from support.toy_envs import Guess, Ladder
from support.trainables import final_weights
from support.training_settings import QUICK


def trained(out, algo="dqn", steps=240, **changes):
    """Its buffer is overwritten several times."""
    env, settings = QUICK[algo]
    recording = {"buffer_size": 70, "checkpoint_every": 40, "eval_every": 0, "return_steps": 2}
    return rs.train(env, algo, steps, out=out, **settings | recording | changes)


def stored_transitions(folder):
    files = {file.stat().st_ino: file for file in folder.glob("*/replay*")}
    return sum(len(read_state(file)["columns"]["rewards"]) for file in files.values())


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["dqn", "sac"])
def test_an_older_checkpoint_alone_forks_exactly_and_transitions_are_kept_once(tmp_path, algo):
    parent = trained(tmp_path / "parent", algo)
    assert stored_transitions(parent.path) == 240
    copy = shutil.copytree(parent.checkpoints[2].file, tmp_path / "elsewhere/copy")
    child = rs.fork(copy, tmp_path / "child")
    assert (final_weights(child.path), child.problems) == (final_weights(parent.path), ())


def test_without_hard_links_each_checkpoint_has_a_copy(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    parent = trained(tmp_path / "parent")
    child = rs.fork(parent.checkpoints[2].file, tmp_path / "child")
    assert (final_weights(child.path), child.problems) == (final_weights(parent.path), ())


def test_past_the_budget_the_oldest_transitions_go_and_a_fork_is_warned_first(tmp_path, capsys):
    parent = trained(tmp_path / "parent", replay_disk_gb=3.5e-6)
    buffers = [SavedBuffer.read(checkpoint.file) for checkpoint in parent.checkpoints]
    assert (buffers[0], buffers[-2:]) == ((40, 0), [(70, 70)] * 2)
    newest = {file.name for file in parent.checkpoints[-1].file.iterdir()}
    older = {file.name: file.stat().st_size for file in parent.path.glob("*/replay*") if file.name not in newest}
    assert 0 < sum(older.values()) <= 3500

    warning = "40 of the 40 steps in this checkpoint's replay buffer are no longer on disk"
    with pytest.warns(UserWarning, match=warning):
        child = rs.fork(parent.checkpoints[0].file, tmp_path / "child", 50)
    assert "40 steps of its replay buffer" in child.problems[0].message
    capsys.readouterr()
    run_command("fork", [str(parent.checkpoints[0].file), "--steps", "50", "--out", str(tmp_path / "other")])
    assert capsys.readouterr().err.startswith(f"Warning: {warning}")


def test_a_pinned_checkpoint_keeps_its_buffer_whatever_the_budget(tmp_path):
    pinned = trained(tmp_path, steps=80, replay_disk_gb=0).checkpoints[-1].file
    set_pinned(pinned, True)
    buffers = [SavedBuffer.read(checkpoint.file) for checkpoint in rs.resume(tmp_path, 280).checkpoints]
    assert (buffers[1], buffers[3], buffers[-1]) == ((70, 70), (70, 0), (70, 70))


def test_frequent_checkpoints_hold_few_files(tmp_path):
    with learner("dqn", Guess, checkpoint_every=2) as parent:
        for number in range(50):
            parent.step()
            checkpoint = saved(parent, tmp_path / f"checkpoint_{number:06d}")
        train_to(parent, 140)
    assert len(list(checkpoint.glob("replay*"))) < 20
    assert stored_transitions(tmp_path) <= 2 * 100
    with learner("dqn", Guess, restore=checkpoint, checkpoint_every=2) as child:
        train_to(child, 140)
        assert weights(child) == weights(parent)


def test_episodes_that_a_fork_cut_stay_cut_in_its_checkpoints(tmp_path):
    with learner("dqn", Ladder, n_envs=3, steps=6) as parent:
        train_to(parent, 6)
        saved(parent, tmp_path / "parent/c")
    with learner("dqn", Ladder, restore=tmp_path / "parent/c", n_envs=2, steps=12) as child:
        train_to(child, 12)
        saved(child, tmp_path / "child/c")
    with learner("dqn", Ladder, restore=tmp_path / "child/c", n_envs=2) as resumed:
        np.testing.assert_equal(resumed._buffer._columns, child._buffer._columns)


def test_a_fork_into_other_env_kwargs_keeps_no_transition_of_the_old_environment(tmp_path):
    with learner("dqn", Ladder) as parent:
        train_to(parent, 100)
        saved(parent, tmp_path / "c")
    with learner("dqn", Ladder, restore=tmp_path / "c", env_kwargs={"pays_action": False}) as child:
        assert len(child._buffer) == 0
        assert "loss/q" in train_to(child, 200)[-1]
        assert set(child._buffer.sample(500, np.random.default_rng(0))["rewards"].flat) == {0, 10, 20, 30, 40}
    with learner("dqn", Ladder, restore=tmp_path / "c", max_episode_steps=3) as child:
        assert len(child._buffer) == 100


@pytest.mark.parametrize(("buffer_size", "lost"), [(1000, 0), (150, 50), (60, 60)])
def test_a_stored_run_with_one_whole_buffer_lends_it_to_its_older_checkpoints(tmp_path, buffer_size, lost):
    with learner("dqn", Guess, buffer_size=buffer_size) as parent:
        train_to(parent, 100)
        older = saved(parent, tmp_path / "checkpoint_000000")
        train_to(parent, 200)
        newest = saved(parent, tmp_path / "checkpoint_000001")
    for segment in tmp_path.glob("*/replay-*"):
        segment.unlink()
    rows = {name: column[:200] for name, column in parent._buffer._columns.items()}
    write_state(newest / "replay.safetensors", {**parent._buffer.extent(), "columns": rows})
    held, on_disk = SavedBuffer.read(older)
    assert held - on_disk == lost
    with learner("dqn", Guess, restore=older, buffer_size=buffer_size) as child:
        assert "loss/q" in train_to(child, 200)[-1]
        assert (weights(child) == weights(parent)) == (not lost)
        assert [note.split()[0] for note in child.reporter.inexact] == ([str(lost)] if lost else [])


def test_a_damaged_segment_is_refused_by_name(tmp_path):
    with learner("dqn", Guess) as dqn:
        train_to(dqn, 100)
        (saved(dqn, tmp_path / "c") / "replay-0-100.safetensors").write_bytes(b"half")
        with pytest.raises(UnreadableError, match=r"replay-0-100\.safetensors is damaged"):
            dqn.load_checkpoint(tmp_path / "c")
