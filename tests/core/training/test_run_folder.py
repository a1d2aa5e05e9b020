import json
import shutil

import numpy as np
import pytest

import rollscope as rs
from rollscope.core.recording.run_folder import RunWriter
from rollscope.core.recording.run_lock import RunLock
from rollscope.core.runs import StepUnit
from rollscope.core.runs.signals import EpisodeSignals
from support.clips import numbered_frames
from support.live import Live, age
from support.trainables import Walker, curves


def test_a_live_view_follows_the_writer_and_its_rewind(tmp_path):
    writer = RunWriter.create(tmp_path, StepUnit.ENV_STEP, hparams={"model": {"depth": 2}})
    writer.log_hparams({"model": {"width": np.int64(3)}})
    live = Live(tmp_path)
    assert (live.run().status, live.run().hparams) == ("running", {"model.depth": 2, "model.width": 3})

    writer.log_episode(5, 1.5, 5, True, {"dirt": 2})
    writer.log_video("../a b", numbered_frames(3), 5, 10, lambda: EpisodeSignals(np.array([1.0, 2.0]), {}, {}))
    sizes = writer.log_sizes()
    early = live.run()
    assert curves(early) == {"episode/return": [(5, 1.5)], "episode/length": [(5, 5)], "counters/dirt": [(5, 2)]}
    (video,) = early.videos
    assert (video.tag, video.step, video.frames, video.episode_return) == ("../a b", 5, 3, 3.0)
    assert video.file.parent == video.signals_file.parent == tmp_path / "episodes"

    writer.log_episode(9, 0, 4, False, {})
    writer.log_video("../a b", numbered_frames(2), 5, 10)
    writer.close()
    assert (live.run().status, len(live.run().videos)) == ("finished", 2)

    RunWriter.rewind(RunLock(tmp_path), sizes, 6).close()
    assert (curves(live.run()), live.run().videos) == (curves(early), early.videos)
    assert len(list(tmp_path.glob("episodes/*.mp4"))) == 1
    assert [video.frames for video in live.run().superseded_videos] == [2]


def test_losing_the_lock_shows_although_no_file_changes(tmp_path):
    RunWriter.create(tmp_path).close("running")
    age(tmp_path)
    with RunLock(tmp_path):
        live = Live(tmp_path)
        assert live.run().status == "running"
    assert live.run().status == "interrupted"


def test_reopening_drops_half_a_row_and_counts_on(tmp_path):
    for _ in range(2):
        writer = RunWriter.reopen(tmp_path) if (tmp_path / "run.json").exists() else RunWriter.create(tmp_path)
        writer.log_episode(1, 1, 1, None, {})
        writer.close()
        with (tmp_path / "episodes.jsonl").open("a") as rows:
            rows.write('{"epis')
    *rows, _ = (tmp_path / "episodes.jsonl").read_text().splitlines()
    assert [json.loads(row)["episode"] for row in rows] == [0, 1]


def test_a_run_keeps_its_id_when_moved(tmp_path):
    (run,) = rs.run(Walker, stop={"training_iteration": 1}, storage_path=tmp_path)
    assert rs.load(shutil.move(run.path, tmp_path / "moved"))[0].id == run.id


@pytest.mark.parametrize("name", ["run.json", "checkpoint_000000/checkpoint.json"])
@pytest.mark.parametrize(
    ("change", "cause"), [({"version": 2}, "from a newer Rollscope"), ({"step_unit": "furlong"}, "damaged")]
)
def test_a_newer_or_damaged_file_is_refused_and_the_curves_still_show(tmp_path, name, change, cause):
    (run,) = rs.run(Walker, stop={"training_iteration": 1}, storage_path=tmp_path)
    file = run.path / name
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(rs.InputError, match=cause):
        rs.resume(run, steps=30)
    (opened,) = rs.load(tmp_path)
    assert curves(opened) == curves(run)
    assert [cause in problem.message for problem in opened.problems] == [True]


def test_another_tool_s_run_json_is_not_ours(tmp_path):
    (tmp_path / "run.json").write_text('{"status": "RUNNING", "experiment": {"name": "rollscope"}}')
    assert not [run for run in rs.load(tmp_path) if "rollscope" in run.formats]
    with pytest.raises(rs.InputError, match="not written by Rollscope"):
        rs.resume(tmp_path)
