from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import rollscope as rs
from rollscope.core.base.errors import InputError
from rollscope.core.base.progress import Progress
from rollscope.core.episodes.sources import EpisodeFinder
from rollscope.core.episodes.table import Episodes
from rollscope.core.recording.run_folder import RunWriter
from rollscope.core.runs import Run, Series, StepUnit, Video
from rollscope.core.runs.signals import EpisodeSignals
from support.clips import write_clip
from support.live import age

NAN = np.nan
CLIP = Video(Path("clip.mp4"), "Eval", 0, None, 5, 8, 8)
FIVE = Episodes(
    {
        "step": np.array([10, 20, 30, 40, 5000.0]),
        "return": np.array([5, NAN, -1, 9, 9]),
        "length": np.full(5, NAN),
        "ended": np.array([1, 1, 0, 0, NAN]),
    },
    {"Dirt left": np.array([0, 1, 2, NAN, 4]), "dirt made": np.zeros(5)},
    {4: CLIP},
)


def table_of(run, finder=None):
    episodes = (finder or EpisodeFinder()).episodes(run, None, Progress())
    columns = {**episodes.columns, **episodes.counters}
    return episodes, {name: [None if np.isnan(cell) else cell for cell in cells] for name, cells in columns.items()}


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("RETURN>=5 step < 1,000", [0, 3]),
        ("ret != 9", [0, 2]),
        ("cut off", [2, 3]),
        ("term dirt_left = 1", [1]),
        ("recorded eval", [4]),
        ("return <", [0, 1, 2, 3, 4]),
        ("length", [0, 1, 2, 3, 4]),
        ("nonsense", []),
    ],
)
def test_a_filter_keeps_the_rows_for_which_every_term_holds(query, rows):
    assert FIVE.matching(query).tolist() == rows


@pytest.mark.parametrize(
    ("query", "cause"), [("x > 1", "No column"), ("dirt > 1", "could be"), ("step > 1,5", "number")]
)
def test_a_filter_that_is_unclear_says_why(query, cause):
    with pytest.raises(InputError, match=cause):
        FIVE.matching(query)


def test_ranks_and_order_leave_the_unknown_aside_and_prefer_what_was_recorded():
    rows = np.arange(5)
    assert [FIVE.pick(rows, rank) for rank in ("worst", "median", "best")] == [2, 0, 4]
    assert FIVE.pick(rows[1:2], "best") is None
    assert FIVE.ordered(rows, FIVE.columns["return"], descending=True).tolist() == [3, 4, 0, 2, 1]


def test_our_own_rows_are_followed_as_they_grow_and_a_damaged_one_costs_only_itself(tmp_path):
    writer, finder = RunWriter.create(tmp_path, step_unit=StepUnit.ENV_STEP), EpisodeFinder()
    writer.log_episode(10, 1.5, 10, True, {})
    writer.flush()
    assert table_of(*rs.load(tmp_path), finder)[1] == {"step": [10], "return": [1.5], "length": [10], "ended": [1]}
    writer.log_episode(10, -2, 7, False, {"dirt": 3})
    writer.close()
    with (tmp_path / "episodes.jsonl").open("a") as file:
        file.write('[1]\n{"step": 3')
    episodes, columns = table_of(*rs.load(tmp_path), finder)
    assert (columns["return"], columns["ended"], columns["dirt"]) == ([1.5, -2], [1, 0], [None, 3])
    assert episodes.problem.startswith("Skipped 1 damaged line")


def test_a_monitor_file_gives_rows_and_a_video_joins_the_episode_that_it_shows(tmp_path):
    (tmp_path / "monitor.csv").write_text('#{"t_start": 1.0}\nr,l,t,is_success\n1,5,1,0\n2,9,2,1\n3,20,3,1\n')
    shown = write_clip(tmp_path / "rl-video-episode-1.mp4", 10)
    other = write_clip(tmp_path / "eval-episode-2.mp4", 4)
    age(tmp_path)
    episodes, columns = table_of(*rs.load(tmp_path))
    assert (columns["step"], columns["return"]) == ([5, 14, 34, None], [1, 2, 3, None])
    assert columns["is_success"] == [0, 1, 1, None]
    assert {row: video.file for row, video in episodes.videos.items()} == {1: shown, 3: other}


def test_rewards_that_cancel_give_a_return_of_zero():
    rewards = np.array([1, *[-0.1] * 10])
    series = Series.of("episode/return", [1, 2], [sum(rewards), 1e-9])
    assert series.values[0]
    assert table_of(Run("run", "run", Path(), Path(), series={series.tag: series}))[1]["return"] == [0, 1e-9]
    assert EpisodeSignals(rewards, {}, {}).returns[-1] == 0


def test_values_are_left_out_where_it_is_unclear_whose_they_are_and_means_make_no_rows():
    series = [
        Series.of("episode/return", [8, 8, 9, 9], [1, 2, 3, 4]),
        Series.of("counters/dirt", [8, 9, 9], [10, 30, 40]),
    ]
    run = Run("run", "run", Path(), Path(), series={each.tag: each for each in series})
    assert table_of(run)[1]["dirt"] == [None, None, 30, 40]
    assert not len(table_of(replace(run, series={"rollout/ep_rew_mean": series[0]}))[0])


def test_a_what_if_is_the_worst_only_among_its_own_kind():
    what_if = replace(CLIP, tag="what-if", signals_file=Path("clip.npz"))
    episodes = replace(FIVE, videos={2: what_if})
    assert [episodes.pick(episodes.matching(query), "worst") for query in ("", "what-if")] == [0, 2]


def test_a_kept_episode_without_a_return_stays_equal_to_itself():
    episodes = replace(FIVE, columns={**FIVE.columns, "length": np.ones(5)}, logs=[Path("log")])
    episodes = replace(episodes, records=np.zeros((5, 2), np.int64))
    assert len({episodes.kept(1), episodes.kept(1)}) == 1
