"""A resume keeps what was logged after its checkpoint, and none of that counts."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import rollscope as rs
from rollscope.core.base.progress import Progress
from rollscope.core.episodes.sources import EpisodeFinder
from rollscope.core.runs.signals import EpisodeSignals
from support.clips import numbered_frames
from support.live import Live, age
from support.trainables import Walker, curves

STORED = Path(__file__).parents[2] / "stored" / "releases"


class Player(Walker):
    """Crashes in each of the steps that its file of crashes lists, once. Until the last crash, returns are huge."""

    def step(self):
        crashes = Path(self.config["crashes"])
        ahead = crashes.read_text().split()
        result, step = super().step(), 10 * self.count
        score = self.count + 1000.0 * (len(ahead) if self.count > 2 else 0)
        self._reporter.log_episode(step - 1, score, 9, True, {})
        self._reporter.log_video("eval", numbered_frames(2), step, 10, EpisodeSignals(np.array([score]), {}, {}))
        if ahead[:1] == [str(self.count)]:
            crashes.write_text(" ".join(ahead[1:]))
            raise KeyError("fell off")
        if self.count == 2:
            self._reporter.ask_for_checkpoint()
        return result


def crashed(folder, crashes):
    (folder / "crashes").write_text(crashes)
    with pytest.raises(RuntimeError, match="fell off"):
        rs.run(
            Player,
            "runs",
            {"crashes": str(folder / "crashes")},
            {"training_iteration": 5},
            folder,
            mirror="tensorboard",
        )
    (run,) = (folder / "runs").iterdir()
    return run


def test_two_crashes_leave_their_evidence_and_no_mark_on_the_results(tmp_path):
    folder = crashed(tmp_path, "4 3")
    live = Live(folder)
    with pytest.raises(RuntimeError, match="fell off"):
        rs.resume(folder, trust=True)
    live.run()
    rs.resume(folder, trust=True)
    age(folder)
    run = live.run()
    assert run.problems == ()
    returns = run.series["episode/return"]
    assert returns.values[returns.superseded].tolist() == [2003, 2004, 1003]
    assert curves(run)["episode/return"] == [(9, 1), (19, 2), (29, 3), (39, 4), (49, 5)]
    assert [step for step, _ in curves(run)["loss"]] == [10, 20, 30, 40, 50]
    assert run.scalars().query("superseded and tag == 'episode/return'").value.tolist() == [2003, 2004, 1003]
    assert [video.episode_return for video in run.videos] == [1, 2, 3, 4, 5]
    assert sorted(video.episode_return for video in run.superseded_videos) == [1003, 2003, 2004]
    assert all(len(list(rs.open_video(video))) == 2 and video.signals_file.exists() for video in run.superseded_videos)

    episodes = EpisodeFinder().episodes(run, None, Progress())
    values, aside = episodes.columns["return"], episodes.matching("superseded")
    assert sorted(zip(episodes.columns["superseded"][aside], values[aside], strict=True)) == sorted(
        2 * [(1, 2003), (1, 2004), (2, 1003)]
    )
    assert [values[episodes.pick(episodes.matching(""), rank)] for rank in ("best", "median")] == [5, 3]


@pytest.mark.parametrize("part", ["", "mirrors/tensorboard/*"])
def test_tensorboard_drops_the_superseded_points_too(tmp_path, part):
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

    folder = crashed(tmp_path, "4")
    rs.resume(folder, steps=30, trust=True, mirror="tensorboard")
    events = EventAccumulator(str(next(folder.glob(part)) if part else folder)).Reload()
    shown = [(event.step, event.tensor_proto.float_val[0]) for event in events.Tensors("episode/return")]
    assert shown == [(9, 1), (19, 2), (29, 3)]


def test_a_resume_that_is_cut_off_while_it_sets_aside_loses_nothing(tmp_path, monkeypatch):
    folder = crashed(tmp_path, "4")
    with next(folder.glob("events.*")).open("r+b") as events:
        events.truncate(events.seek(0, 2) - 3)

    def cut_off(path, target, usual=Path.replace):
        if path.suffix == ".npz":
            raise KeyboardInterrupt
        return usual(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", cut_off)
        with pytest.raises(KeyboardInterrupt):
            rs.resume(folder, trust=True)
    rs.resume(folder, trust=True)
    age(folder)
    (run,) = rs.load(folder)
    assert (run.problems, [video.episode_return for video in run.superseded_videos]) == ((), [1003, 1004])
    assert len((folder / "superseded/1/episodes.jsonl").read_text().splitlines()) == 2


def test_a_stored_finished_run_keeps_its_end_when_its_last_checkpoint_is_gone(tmp_path):
    stored = next(file.parent for file in sorted(STORED.rglob("run.json")) if file.parent.name == "ppo")
    (before,) = rs.load(folder := shutil.copytree(stored, tmp_path / "run"))
    first, *later = before.checkpoints
    for checkpoint in later:
        shutil.rmtree(checkpoint.file)
    with pytest.raises(rs.InputError, match=f"fork {first.file.name} instead"):
        rs.resume(folder, first.step + 1)
    run = rs.resume(folder, later[-1].step)
    assert [video.step for video in run.superseded_videos] == [v.step for v in before.videos if v.step > first.step]
    assert run.superseded_videos
    for tag, points in curves(before, after=first.step).items():
        assert run.series[tag].values[run.series[tag].superseded].tolist() == [value for _, value in points]
