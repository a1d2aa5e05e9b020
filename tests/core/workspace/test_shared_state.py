"""What panels share works from a script, with no window."""

import time
from pathlib import Path

import numpy as np
import pytest

from rollscope.core.analysis.curves.plots import Plot
from rollscope.core.analysis.seeds.grouping import Rule
from rollscope.core.episodes.comparison import ComparedEpisode, EpisodeComparison
from rollscope.core.episodes.highlights import Highlight, HighlightKind
from rollscope.core.runs import Checkpoint, Run
from rollscope.core.workspace.checkpoint_pairs import FIRST
from rollscope.core.workspace.workspace import Workspace
from support.episodes import write_episode, write_returns
from support.simple_logs import write_run


@pytest.fixture
def workspace():
    workspace = Workspace()
    yield workspace
    workspace.stop()


def read(workspace, folder):
    workspace.open([folder])
    while workspace.busy:
        time.sleep(0.01)
        workspace.catch_up()


def test_groups_follow_the_runs_and_the_rule(workspace, tmp_path):
    for lr in 1, 2:
        for seed in range(3):
            write_run(tmp_path / "logs" / f"lr{lr}-seed{seed}", {"return": [0, seed]}, {"lr": lr, "seed": seed})
    read(workspace, tmp_path / "logs")
    grouping, messages = workspace.grouping, []
    workspace.grouper.rule_dropped.connect(messages.append)
    assert [len(group.run_ids) for group in grouping.groups] == [3, 3]
    assert len(set(workspace.colours.in_use.values())) == 2

    grouping.change(rule=Rule(keys=("seed",)))
    assert [len(group.run_ids) for group in grouping.groups] == [2, 2, 2]
    grouping.change(rule=Rule(keys=("gamma",)))
    assert (grouping.rule, len(grouping.groups), messages) == (Rule(), 2, ["Grouped by config, as no run has gamma"])


def test_a_plot_is_pinned_once_and_in_order(workspace):
    curves, (loss, reward) = workspace.curves, map(Plot.of_tag, ("loss", "reward"))
    for plot in reward, loss, reward:
        curves.pin(plot)
    assert curves.pinned == (reward, loss)
    curves.toggle_pin(reward)
    assert curves.pinned == (loss,)


def test_the_side_by_side_shares_the_playhead_and_the_marks(workspace, tmp_path):
    folder = write_returns(tmp_path / "run", np.arange(9.0).tolist())
    for step, frames in (100, 4), (200, 6), (300, 3):
        write_episode(folder, step, frames)
    read(workspace, folder)
    run, side_by_side, marks = workspace.current, workspace.side_by_side, workspace.frame_marks
    side_by_side.compare([ComparedEpisode.of(run, video) for video in run.videos[:2]])
    comparison = EpisodeComparison(side_by_side.entries())
    try:
        side_by_side.take_loaded(comparison)
    finally:
        comparison.close()
    assert workspace.playhead.count == 6

    marks.take_comparison(run.videos[:2], 2)
    for video, of_episode, of_comparison in (run.videos[0], [2, 1], [2, 1]), (run.videos[2], [1], [2]):
        marks.take_episode(video)
        assert [mark.frame for mark in marks.marks] == [2]
        marks.set_marks("bookmarks", [Highlight(1, HighlightKind.BOOKMARK, "here")])
        assert [mark.frame for mark in marks.of_episode] == of_episode
        assert [mark.frame for mark in marks.of_comparison] == of_comparison

    side_by_side.take_loaded(None)
    side_by_side.forget(run.videos[0].file.parent)
    assert (workspace.playhead.count, side_by_side.pinned) == (0, [])


def test_a_checkpoint_is_compared_with_the_baseline(workspace):
    files = [Path(f"{step}.pt") for step in range(3)]
    checkpoints = tuple(Checkpoint(file, step, None, 1, 1, 0.0) for step, file in enumerate(files))
    run, comparison = Run("id", "run", Path(), Path(), checkpoints=checkpoints), workspace.checkpoint_comparison
    assert [comparison.files(run, each)[0] for each in checkpoints] == [files[0], files[0], files[1]]
    comparison.set_baseline(FIRST)
    assert comparison.files(run, checkpoints[2]) == (files[0], files[2])
    comparison.compare_weights(Path("other.pt"), "other")
    assert comparison.files(run, checkpoints[2]) == (Path("other.pt"), files[2])
