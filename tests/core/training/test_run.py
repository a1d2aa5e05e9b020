import errno
import shutil
from collections import OrderedDict, deque

import numpy as np
import pytest

import rollscope as rs
from rollscope.core.training.checkpoints.returned_state import read_returned_state, write_returned_state
from rollscope.core.training.checkpoints.store import is_pinned, set_pinned
from rollscope.core.training.progress_file import read_progress
from support.trainables import Walker, curves, files_of


def walk(folder, iterations, trainable=Walker, **options):
    options = {"checkpoint_frequency": 1} | options
    (run,) = rs.run(trainable, name="exp", stop={"training_iteration": iterations}, storage_path=folder, **options)
    return run


def steps_of(run):
    return [checkpoint.step for checkpoint in run.checkpoints]


def test_a_run_has_the_promised_folders_and_curves(tmp_path):
    run = walk(tmp_path, 2, config={"seed": 3, "nested": {"a": 1}})
    assert run.path.parent == tmp_path / "exp"
    assert run.path.name.startswith("Walker_")
    assert [checkpoint.file.name for checkpoint in run.checkpoints] == ["checkpoint_000000", "checkpoint_000001"]
    assert (run.status, run.hparams, run.problems) == ("finished", {"seed": 3, "nested.a": 1}, ())
    assert curves(run)["loss"] == [(10, 1.0), (20, 0.5)]
    assert run.series["walk/position"].step_unit == run.checkpoints[0].step_unit == "env_step"
    progress = read_progress(run.path)
    assert (progress.step, progress.fraction, progress.seconds_left) == (20, 1.0, 0)


@pytest.mark.parametrize("storage", ["relative/path", "~/relative/path"])
def test_storage_may_be_relative_or_in_the_home_folder(tmp_path, monkeypatch, storage):
    monkeypatch.chdir(tmp_path)
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path))
    assert walk(storage, 1).path.parent == tmp_path / "relative/path/exp"


def test_done_ends_a_run_and_steps_are_iterations_without_timesteps(tmp_path):
    class Once(rs.Trainable):
        def step(self):
            return {"done": True, "x": np.float32(2), "words": "hello", "many": np.ones(3)}

    run = walk(tmp_path, 5, Once)
    assert curves(run) == {"x": [(1, 2.0)], "training_iteration": [(1, 1.0)]}
    assert run.series["x"].step_unit == "iteration"


def test_any_criterion_stops_and_the_end_always_has_a_checkpoint(tmp_path):
    stop = {"training_iteration": 100, "timesteps_total": 45}
    (run,) = rs.run(Walker, stop=stop, storage_path=tmp_path, checkpoint_frequency=2)
    assert steps_of(run) == [20, 40, 50]


def test_a_checkpoint_folder_alone_restores_state_and_counters(tmp_path):
    whole = walk(tmp_path / "whole", 5)
    alone = shutil.copytree(whole.checkpoints[1].file, tmp_path / "alone")
    shutil.rmtree(whole.path)
    restored = walk(tmp_path / "restored", 5, restore=alone)
    assert curves(restored) == curves(whole, after=20)
    assert (restored.parent.run_id, restored.parent.step) == (whole.id, 20)


def test_keeps_the_newest_the_best_the_pinned_and_the_forked(tmp_path):
    first = walk(tmp_path, 4, config={"scores": [0, 9, 0, 0, 0, 0, 0, 0, 0]}, keep_checkpoints=2)
    assert steps_of(first) == [20, 30, 40]
    set_pinned(first.checkpoints[1].file, True)
    assert is_pinned(first.checkpoints[1].file)
    rs.fork(first.checkpoints[2].file, tmp_path / "fork", steps=50)
    assert steps_of(rs.resume(first, steps=90)) == [20, 30, 40, 80, 90]


def test_a_crash_fails_the_run_with_its_traceback_and_cleans_up(tmp_path):
    cleaned = []

    class Tidy(Walker):
        def cleanup(self):
            cleaned.append(self.count)

    with pytest.raises(RuntimeError, match="fell off"):
        walk(tmp_path, 5, Tidy, config={"crash_at": 3})
    (run,) = rs.load(tmp_path)
    assert (run.status, steps_of(run), cleaned) == ("failed", [10, 20], [3])
    assert 'raise KeyError("fell off")' in run.error


def test_a_crash_in_setup_is_a_failed_run_but_a_refusal_writes_nothing(tmp_path):
    class Picky(Walker):
        def setup(self, config):
            raise config["error"]("no")

    with pytest.raises(rs.InputError, match="no"):
        walk(tmp_path, 1, Picky, config={"error": rs.InputError})
    assert not list(tmp_path.iterdir())
    with pytest.raises(RuntimeError, match="KeyError"):
        walk(tmp_path, 1, Picky, config={"error": KeyError})
    assert [run.status for run in rs.load(tmp_path)] == ["failed"]


def test_a_nan_loss_stops_the_run_and_keeps_the_last_valid_checkpoint(tmp_path):
    with pytest.raises(RuntimeError, match="NaN at step 30; the last good checkpoint is checkpoint_000001"):
        walk(tmp_path, 5, config={"nan_at": 3}, keep_checkpoints=1)
    (run,) = rs.load(tmp_path)
    assert (run.status, steps_of(run)) == ("failed", [20])
    assert np.isnan(run.series["loss"].values[-1])


def test_a_full_disk_fails_the_run_and_leaves_no_half_checkpoint(tmp_path, monkeypatch):
    save = Walker.save_checkpoint

    def save_until_full(self, folder):
        save(self, folder)
        if self.count == 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Walker, "save_checkpoint", save_until_full)
        with pytest.raises(RuntimeError, match="the disk is full"):
            walk(tmp_path / "full", 5)
    (run,) = rs.load(tmp_path)
    assert (run.status, steps_of(run)) == ("failed", [10, 20])
    assert "the disk is full" in run.error
    assert not list(run.path.glob(".draft*"))
    resumed = rs.resume(run)
    assert (resumed.status, resumed.error) == ("finished", None)
    assert curves(resumed) == curves(walk(tmp_path / "roomy", 5))


def test_resuming_a_finished_run_adds_nothing(tmp_path):
    run = walk(tmp_path, 2)
    again = rs.resume(run.path)
    assert (again.status, curves(again), again.checkpoints) == ("finished", curves(run), run.checkpoints)


def test_a_resume_that_would_only_lose_something_is_refused(tmp_path):
    run = walk(tmp_path, 3)
    with pytest.raises(rs.InputError, match="is at step 30 already"):
        rs.resume(run, steps=20)
    for checkpoint in run.checkpoints:
        shutil.rmtree(checkpoint.file)
    with pytest.raises(rs.InputError, match="no checkpoint left"):
        rs.resume(run, steps=50)
    assert curves(rs.load(tmp_path)[0]) == curves(run)


def test_a_resume_under_other_versions_says_so(tmp_path):
    file = walk(tmp_path, 1).path / "run.json"
    file.write_text(file.read_text().replace(f'"numpy": "{np.__version__}"', '"numpy": "1.0"'))
    (problem,) = rs.resume(file.parent, steps=20).problems
    assert f"began with numpy 1.0 and went on with {np.__version__}" in problem.message


def test_a_fork_goes_as_far_as_its_parent_was_last_told_to(tmp_path):
    parent = rs.resume(walk(tmp_path, 1), steps=40)
    assert curves(rs.fork(parent.checkpoints[0], tmp_path / "child")) == curves(parent, after=10)
    with pytest.raises(rs.InputError, match="is a run, not a checkpoint"):
        rs.fork(parent.path)


def test_a_fork_changes_the_config_and_refuses_unknown_keys(tmp_path):
    parent = walk(tmp_path, 3, config={"stride": 1})
    source = parent.checkpoints[0].file
    child = rs.fork(source, tmp_path / "child", stride="0")
    assert child.hparams == {"stride": 0}
    assert set(child.series["walk/position"].values) == {parent.series["walk/position"].values[0]}
    with pytest.raises(rs.InputError, match="no key 'strid': it has stride"):
        rs.fork(source, tmp_path / "other", strid=2)


def test_an_existing_folder_is_never_overwritten(tmp_path):
    run = walk(tmp_path, 2)
    before = files_of(tmp_path)
    for taken in run.path, run.path.parent, run.path / "run.json":
        with pytest.raises(rs.InputError, match="already"):
            rs.fork(run.checkpoints[0].file, taken, steps=50)
    assert files_of(tmp_path) == before


def test_a_config_that_json_cannot_hold_is_not_resumed_wrongly(tmp_path):
    run = walk(tmp_path, 1, config={"shape": np.zeros(2), "seed": 1})
    with pytest.raises(rs.InputError, match="shape could not be saved"):
        rs.resume(run, steps=30)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"trainable": dict}, "subclass of rollscope.Trainable"),
        ({"trainable": rs.Trainable}, "must define step"),
        ({"stop": 5}, "stop must map"),
        ({"stop": {"training_iteration": "2"}}, "stop must map"),
        ({"config": [1]}, "config must be a dict"),
        ({"checkpoint_frequency": -1}, "checkpoint_frequency"),
        ({"restore": "nowhere"}, "not a Rollscope checkpoint"),
        ({"executor": "cloud"}, "unknown executor"),
        ({"mirror": "paper"}, "paper"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(tmp_path, arguments, cause):
    with pytest.raises(rs.InputError, match=cause):
        rs.run(**{"trainable": Walker, "stop": {"training_iteration": 1}, "storage_path": tmp_path} | arguments)
    assert not list(tmp_path.iterdir())


def test_mirrors_repeat_the_curves_without_doubling_the_run(tmp_path):
    with rs.get_logger("csv", tmp_path / "elsewhere", "copy") as logger:
        run = walk(tmp_path / "runs", 3, mirror=["tensorboard", logger])
    assert len(rs.load(tmp_path / "runs")) == 1
    for folder in run.path / "mirrors", tmp_path / "elsewhere":
        (mirrored,) = rs.load(folder)
        assert mirrored.series["loss"].values == pytest.approx([1, 1 / 2, 1 / 3])


def test_a_mirror_that_breaks_does_not_cost_the_run(tmp_path, monkeypatch):
    def unreachable(*arguments):
        raise ConnectionError("no route")

    with rs.get_logger("tensorboard", tmp_path / "elsewhere", "copy") as logger:
        monkeypatch.setattr(logger, "log_scalar", unreachable)
        run = walk(tmp_path / "runs", 3, mirror=logger)
    (problem,) = run.problems
    assert run.status == "finished"
    assert "ended early: ConnectionError: no route" in problem.message


def test_a_tag_that_a_mirror_cannot_take_is_left_out_of_it(tmp_path):
    class Odd(Walker):
        def step(self):
            return {"../up": 1} | super().step()

    run = walk(tmp_path, 3, Odd, mirror="csv")
    (problem,) = run.problems
    assert "../up" in problem.message
    assert len(run.series["../up"]) == len(rs.load(run.path / "mirrors")[0].series["loss"]) == 3


def test_a_returned_dict_comes_back_with_its_types(tmp_path):
    import torch

    plain = {
        1: (2, [3.5, None]),
        "set": {4},
        "raw": b"\0",
        "last": deque([1], 5),
        "big": 2**100,
        "list": ["array", "x"],
    }
    arrays = {
        "array": np.arange(3, dtype=np.int16),
        "scalar": np.float64(0.1),
        "net": OrderedDict(w=torch.ones(2, 2).T),
    }
    write_returned_state(tmp_path, plain | arrays)
    assert repr(read_returned_state(tmp_path)) == repr(plain | arrays)
    with pytest.raises(TypeError, match=r"object under 'a\.b'"):
        write_returned_state(tmp_path, {"a": {"b": object()}})
