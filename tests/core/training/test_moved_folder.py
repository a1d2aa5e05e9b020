"""The user renames or deletes a run's folder while it is being written."""

import os
import shutil
from pathlib import Path

import pytest

import rollscope as rs
from rollscope.core.base.followed_folder import FollowedFolder
from rollscope.core.training.control import stop_run
from support.clips import numbered_frames
from support.trainables import Walker, curves

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows refuses to move a folder with open files")


class Mover(Walker):
    """Does to its own folder what a user might, at the moment that its config names."""

    def meddle(self, moment):
        if (moment, self.count) == (self.config["moment"], 2) and not vars(self).get("meddled"):
            self.meddled, folder = True, self._reporter.folder
            self.config["deed"](folder)

    def frames(self):
        for frame in numbered_frames(2):
            yield frame
            self.meddle("video")

    def step(self):
        result = super().step()
        self.meddle("step")
        self._reporter.log_episode(10 * self.count, 1, 10, True, {})
        self._reporter.log_video("eval", self.frames(), 10 * self.count, 10)
        return result

    def save_checkpoint(self, checkpoint_dir):
        self.meddle("save")
        if self.config.get("makes_folders"):
            checkpoint_dir.mkdir(parents=True, exist_ok=True)
        super().save_checkpoint(checkpoint_dir)


def run(folder, moment, deed, mirror=None, **config):
    config |= {"moment": moment, "deed": deed}
    return rs.run(Mover, "runs", config, {"training_iteration": 4}, folder, checkpoint_frequency=1, mirror=mirror)[0]


def rename(folder):
    folder.rename(folder.with_name("renamed"))


@pytest.mark.parametrize(("moment", "makes_folders"), [("step", 0), ("video", 0), ("save", 0), ("save", 1)])
def test_a_renamed_run_stays_one(tmp_path, moment, makes_folders):
    moved = run(tmp_path, moment, rename, makes_folders=makes_folders)
    assert list((tmp_path / "runs").iterdir()) == [moved.path] == [tmp_path / "runs/renamed"]
    assert (moved.status, moved.problems) == ("finished", ())
    assert len(curves(moved)["loss"]) == len(moved.videos) == len(list(moved.path.glob("check*/walk.json"))) == 4


def test_a_run_whose_parent_moved_obeys_there_and_leaves_its_old_place_to_another(tmp_path):
    def move_and_stop(folder):
        folder.parent.rename(tmp_path / "elsewhere")
        folder.mkdir(parents=True)
        stop_run(tmp_path / "elsewhere" / folder.name)

    moved = run(tmp_path, "step", move_and_stop, sleep_s=0.06)
    assert (moved.status, moved.path.parent) == ("stopped", tmp_path / "elsewhere")
    assert not list(tmp_path.glob("runs/*/*"))


def test_a_rename_that_the_system_was_not_told_of_is_found_beside_the_old_name(tmp_path, monkeypatch):
    (tmp_path / "a/run").mkdir(parents=True)
    followed = FollowedFolder(tmp_path / "a/run")
    monkeypatch.setattr(Path, "readlink", lambda _: tmp_path / "a/run")  # as when another NFS client renames
    (tmp_path / "a").rename(tmp_path / "b")
    assert followed.find() == tmp_path / "b/run"


@pytest.mark.parametrize("moment", ["step", "video", "save"])
def test_a_deleted_run_fails_and_stays_deleted(tmp_path, moment):
    with pytest.raises(RuntimeError, match="was deleted, or moved to another disk, while"):
        run(tmp_path, moment, shutil.rmtree, mirror="csv", makes_folders=True)
    assert not list((tmp_path / "runs").iterdir())


def test_a_run_whose_event_file_is_deleted_writes_it_again(tmp_path):
    def curves(folder, act):
        folder.mkdir()
        run(folder, "step", act)
        (found,) = rs.load(folder)
        return found.status, {tag: series.steps.tolist() for tag, series in found.series.items()}

    deleted = curves(tmp_path / "deleted", lambda folder: next(folder.glob("events.*")).unlink())
    assert deleted == curves(tmp_path / "kept", lambda folder: None)


def test_a_run_whose_files_are_deleted_fails(tmp_path):
    with pytest.raises(RuntimeError, match="had its curves deleted"):
        run(
            tmp_path, "step", lambda folder: [file.unlink() for file in (*folder.glob("events.*"), folder / "run.json")]
        )


@pytest.mark.parametrize("kind", ["rollscope", "csv", "tensorboard"])
def test_a_logger_follows_a_rename_and_tells_of_a_deletion(tmp_path, kind):
    with rs.get_logger(kind, tmp_path, "a") as logger:
        logger.log_scalar("loss", 1, 1)
        (tmp_path / "a").rename(tmp_path / "b")
        logger.log_scalar("loss", 2, 2)
        logger.log_hparams({"lr": 1})
        logger.log_frames("clip", numbered_frames(2), 2)
    (moved,) = rs.load(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["b"]
    assert (curves(moved), moved.hparams, len(moved.videos)) == ({"loss": [(1, 1), (2, 2)]}, {"lr": 1}, 1)

    def log_into_nothing():
        with rs.get_logger(kind, tmp_path, "b") as logger:
            shutil.rmtree(tmp_path / "b")
            logger.log_scalar("loss", 3, 3)

    with pytest.raises(rs.InputError, match="b was deleted"):
        log_into_nothing()
    assert not list(tmp_path.iterdir())
