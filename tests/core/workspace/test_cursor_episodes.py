from dataclasses import replace

import numpy as np
import pytest

import rollscope as rs
from rollscope.core.episodes.alignment import Moment
from rollscope.core.episodes.kinds import EpisodeKind, kind_of
from rollscope.core.recording.run_folder import RunWriter
from rollscope.core.runs import KeptEpisodes, Problem, Run, StepUnit, Video
from rollscope.core.runs.kept import DOES_NOT_REPEAT
from rollscope.core.workspace.background import InlineTask
from rollscope.core.workspace.cursor import TrainingCursor
from rollscope.core.workspace.replay.cursor_episodes import CursorEpisodes
from rollscope.core.workspace.replay.episode_tables import EpisodeTables
from rollscope.core.workspace.workspace import Workspace

STEPS, RETURNS = [10, 10, 20, 30, 40, 40, 50], [5, -90, 7, 1, 9, 3, 8]


def batch(folder, steps, returns, **how):
    count, no = len(steps), np.zeros(len(steps), bool)
    columns = np.arange(count), np.array(steps), np.full(count, 10), np.array(returns, float)
    return KeptEpisodes(folder / f"{count}.episodes", *columns, no, no, **how)


def clip(folder, name, tag, step, **how):
    return Video(folder / name, tag, step, StepUnit.ENV_STEP, 11, 8, 8, **how)


class Clicks:
    def __init__(self, task=None):
        self.cursor = TrainingCursor()
        self.episodes = CursorEpisodes(self.cursor, EpisodeTables(task or InlineTask()))

    def on(self, run, tag, position):
        self.cursor.move_to_point(run, tag, position, Moment(float(run.series[tag].steps[position]), StepUnit.ENV_STEP))
        return self.episodes.find(run)


@pytest.fixture
def logged(tmp_path):
    writer = RunWriter.create(tmp_path / "run", step_unit=StepUnit.ENV_STEP)
    for step, value in zip(STEPS, RETURNS, strict=True):
        writer.log_episode(step, value, 10, False, {})
    for tag in "rollout/ep_rew_mean", "eval/mean_reward", "loss":
        for step in 10, 40:
            writer.log_scalar(tag, 0, step)
    writer.close()
    return rs.load(tmp_path / "run")[0]


@pytest.fixture
def kept(logged):
    batches = batch(logged.path, STEPS, RETURNS), batch(logged.path, [40] * 3, [300, 100, 200], evaluation=True)
    return replace(logged, kept_episodes=batches)


def test_each_point_leads_to_its_own_episode_and_the_keys_go_through_them_all(kept):
    clicks = Clicks()
    assert [clicks.on(kept, "episode/return", at).mark.item.episode_return for at in range(7)] == RETURNS
    walked = []
    while item := clicks.episodes.neighbour(kept, -1):
        clicks.cursor.choose(kept, item)
        walked.append(clicks.episodes.mark(kept).item.episode_return)
    assert walked == RETURNS[-2::-1]


def test_a_mean_leads_to_the_median_of_its_own_kind_and_says_so(kept):
    clicks = Clicks()
    found = clicks.on(kept, "rollout/ep_rew_mean", 1)
    assert (found.mark.item.episode_return, found.is_stand_in) == (3, False)
    assert "the median of the 4 that ended since the point before" in found.remark
    item = clicks.on(kept, "eval/mean_reward", 1).mark.item
    assert (item.episode_return, kind_of(kept, item)) == (200, EpisodeKind.EVALUATION)
    found = clicks.on(kept, "loss", 0)
    assert (found.mark.item.step, found.remark) == (10, "")


def test_a_video_of_the_curves_kind_comes_before_a_nearer_one_of_the_other(logged):
    evaluation = clip(logged.path, "eval.mp4", "eval", 10)
    filmed = clip(logged.path, "a.mp4", "train", 50, episode_return=8)
    clicks, run = Clicks(), replace(logged, videos=(evaluation,))
    found = clicks.on(run, "episode/return", 1)
    assert (found.mark.item, found.is_stand_in) == (evaluation, True)
    assert (
        found.remark == "This point's episode, with a return of -90, was not recorded. This is the nearest evaluation."
    )

    run = replace(run, videos=(evaluation, filmed), problems=(Problem(run.path, DOES_NOT_REPEAT),))
    found = clicks.on(run, "episode/return", 1)
    assert (found.mark.item, DOES_NOT_REPEAT in found.remark) == (filmed, True)
    assert clicks.on(run, "eval/mean_reward", 1).mark.item == evaluation


def test_nothing_stands_in_while_the_table_is_read(kept):
    class Later(list):
        def run(self, work, done):
            self.append((work, done))

    clicks = Clicks(task := Later([None]))
    run = replace(kept, videos=(clip(kept.path, "eval.mp4", "eval", 10),))
    found = clicks.on(run, "episode/return", 1)
    assert (found.mark, found.is_pending) == (None, True)
    InlineTask().run(*task[-1])
    assert clicks.episodes.mark(run).item.episode_return == -90


@pytest.mark.parametrize("moment", [None, Moment(1000, StepUnit.ENV_STEP)])
def test_the_latest_of_a_growing_run_stays_until_it_has_played(logged, moment):
    clicks = Clicks()
    clicks.cursor.move(moment)
    episodes = clicks.episodes
    early, late = (replace(logged, kept_episodes=(batch(logged.path, STEPS[:n], RETURNS[:n]),)) for n in (3, 7))
    assert (episodes.mark(early).step, episodes.mark(late).step, episodes.has_later(late)) == (20, 20, True)
    episodes.move_on(late)
    assert (episodes.mark(late).step, episodes.has_later(late)) == (50, False)


@pytest.mark.parametrize(
    ("name", "tag", "has_signals", "kind"),
    [
        ("episode-000.mp4", "inexact rollout", True, "rollout"),
        ("episode-000.mp4", "what-if", True, "what-if"),
        ("videos/run-eval/rl-video-episode-0.mp4", "run-eval/rl-video-episode", False, "evaluation"),
        ("videos/test/rl-video-step-0.mp4", "test/rl-video-step", False, None),  # the run is called so
        ("videos/rollout.mp4", "rollout", False, None),
    ],
)
def test_a_kind_is_named_only_on_evidence(tmp_path, name, tag, has_signals, kind):
    video = clip(tmp_path, name, tag, 0, signals_file=tmp_path / "a.npz" if has_signals else None)
    assert kind_of(Run("id", "test", tmp_path / "test", tmp_path), video) == kind


def test_a_closed_run_is_let_go_with_its_table(logged):
    workspace = Workspace()
    try:
        workspace.open([logged.path])
        while workspace.loading or not workspace.runs:
            workspace.catch_up()
        (run,) = workspace.runs.values()
        workspace.episodes.find(run)
        assert workspace.episodes.tables.last_read(run)
        workspace.close([logged.path])
        while workspace.runs:
            workspace.catch_up()
        assert workspace.episodes.tables.last_read(run) is None
    finally:
        workspace.stop()
