from dataclasses import replace
from pathlib import Path

import numpy as np

from rollscope.core.episodes.alignment import Moment
from rollscope.core.runs import Parent, Run, Series, StepMap, StepUnit, Video
from rollscope.core.workspace.colours import RunColours
from rollscope.core.workspace.cursor import TrainingCursor
from rollscope.core.workspace.run_tree import outline

ROOT = Path("/logs")


def run_with(steps, unit, **fields):
    videos = tuple(Video(ROOT / f"{number}.mp4", None, step, unit, 9, 8, 8) for number, step in enumerate(steps))
    series = Series.of("episode/return", [0, 9000], [0, 1], step_unit=StepUnit.ENV_STEP)
    return Run("id", "run", ROOT, ROOT, series={series.tag: series}, videos=videos, **fields)


def cursor_at(step):
    cursor = TrainingCursor()
    cursor.move(Moment(step, StepUnit.ENV_STEP))
    return cursor


def test_episode_numbers_are_converted_through_the_run():
    episodes = StepMap(np.array([0, 8, 27]), np.array([20, 300, 8000]))
    run = run_with([0, 8, 27], StepUnit.EPISODE, step_maps={StepUnit.EPISODE: episodes})
    mark = cursor_at(1000).episode(run)
    assert (mark.item.step, mark.step, mark.aligned) == (8, 300, True)
    assert TrainingCursor().episode(run).item.step == 27


def test_unknown_units_are_unaligned_until_the_user_gives_a_factor():
    run, cursor = run_with([0, 1, 2], None), cursor_at(4000)
    assert not cursor.episode(run).aligned
    cursor.set_factor(run, "videos", 4000)
    assert (cursor.episode(run).item.step, cursor.episode(run).aligned) == (1, True)


def test_one_aligned_episode_does_not_put_the_unaligned_ones_out_of_reach():
    run = run_with([0, 4000, 8000], None)
    run = replace(run, videos=run.videos + run_with([4000], StepUnit.ENV_STEP).videos)
    marks = [cursor_at(step).episode(run) for step in (3900, 7900)]
    assert [(mark.step, mark.aligned) for mark in marks] == [(4000, True), (8000, False)]


def test_a_chosen_episode_wins_over_its_twin_until_the_cursor_moves():
    run, cursor = run_with([500, 500, None], StepUnit.ENV_STEP), TrainingCursor()
    for video in run.videos[1:]:
        cursor.choose(run, video)
        assert (cursor.moment.step, cursor.episode(run).item) == (500, video)
    cursor.move(cursor.moment)
    assert cursor.episode(run).item == run.videos[0]


def test_colours_last_and_newcomers_take_free_ones():
    book = RunColours()
    book.admit("abc")
    book.admit("cd")
    book.admit("abcde")
    assert book.numbers == {"a": 0, "b": 1, "c": 2, "d": 0, "e": 3}


def test_the_outline_folds_lone_folders_and_lists_forks_under_their_parent():
    runs = [Run(name, name, ROOT / name, ROOT) for name in ("dqn/pong/1", "ppo/1", "ppo/2")]
    runs.append(Run("fork", "fork", Path("/fork"), Path("/fork"), parent=Parent("ppo/2", 10)))
    (top,) = outline([ROOT, Path("/fork")], runs, {})
    assert [branch.label for branch in top.walk()] == ["logs", "dqn/pong/1", "ppo", "1", "2", "fork"]
    assert top.children[1].children[1].run_ids == ["ppo/2", "fork"]
