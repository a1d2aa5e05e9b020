import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import rollscope
from rollscope.core.base.errors import InputError
from rollscope.core.base.progress import Progress
from rollscope.core.episodes.bookmarks import read_bookmarks, set_bookmark
from rollscope.core.episodes.comparison import ComparedEpisode, ComparisonMode, EpisodeComparison, export_comparison
from rollscope.core.episodes.highlights import HighlightKind, highlights, td_errors
from rollscope.core.formats.video import encoded
from rollscope.core.formats.video.opening import probe_video
from rollscope.core.formats.video.writing import write_video
from rollscope.core.runs.signals import EpisodeSignals
from support.clips import number_in, write_clip


def entry(path, levels, size=(16, 16)):
    write_video(path, (np.full((*size, 3), level, np.uint8) for level in levels), 10)
    return ComparedEpisode("run", probe_video(path), f"{path.stem} <ü>")


@pytest.fixture
def pair(tmp_path):
    return entry(tmp_path / "long.mp4", [0, 40, 80, 120]), entry(tmp_path / "short.gif", [0, 255], (8, 12))


def test_the_shorter_holds_its_last_frame_dimmed_and_two_merge(pair):
    with closing(EpisodeComparison(pair)) as comparison:

        def levels(*how):
            return pytest.approx([picture.mean() for picture in comparison.pictures(*how)], abs=4)

        assert levels(1) == [40, 255]
        assert levels(3) == [120, 125]
        assert levels(1, ComparisonMode.BLEND, 0.25) == [94]
        assert levels(1, ComparisonMode.DIFFERENCE) == [215]
        assert comparison.statuses(2) == ["Frame 2/3", "Ended at frame 1"]


@pytest.mark.parametrize(
    ("name", "mode"), [("out.mp4", ComparisonMode.SIDE_BY_SIDE), ("out.gif", ComparisonMode.BLEND)]
)
def test_an_export_has_every_frame_under_changing_labels(pair, tmp_path, name, mode):
    export_comparison(pair, tmp_path / name, Progress(), colours=["red", "blue"], mode=mode)
    with rollscope.open_video(tmp_path / name) as video:
        assert (len(video), round(video.fps)) == (4, 10)
        wanted = 40 if mode is ComparisonMode.SIDE_BY_SIDE else 147
        assert video[1][video.height // 2, 100].mean() == pytest.approx(wanted, abs=12)
        assert np.abs(video[0][:44].astype(int) - video[1][:44]).max() > 60
    with pytest.raises(InputError, match="one of the episodes"):
        export_comparison(pair, pair[0].video.file, Progress(), colours=["red", "blue"])


def episode(rewards, **more):
    return EpisodeSignals(np.array(rewards, float), {}, {}, **more)


def marked(signals, kind):
    return [mark.frame for mark in highlights(signals) if mark.kind is kind]


@pytest.mark.parametrize(
    ("rewards", "frames"),
    [
        ([0, 0, 1, 0, -1], [2, 4]),
        ([1] * 5, []),
        ([-1, -1, 9, -1], [2]),
        ([3, 1, 4, 9, 5], [1, 3]),
        ([0, 0, 0, -1, -1, 2], [3, 5]),
        ([], []),
    ],
)
def test_rewards_that_stand_out(rewards, frames):
    assert [mark.frame for mark in highlights(episode(rewards))] == frames


def test_counters_value_drop_and_td_error():
    counters = {"keys": np.array([np.nan, np.nan, 1, 1, 1]), "clock": np.arange(5.0)}
    values = np.array([4.0, 4, 1, 8, 8])
    signals = episode([1, 0, 0, 0], values=values, counters=counters, terminated=True, details={"gamma": 0.5})
    assert td_errors(signals).tolist() == [-1, -3.5, 3, -8]
    assert td_errors(replace(signals, terminated=False))[-1] == -4
    assert [
        marked(signals, kind) for kind in (HighlightKind.COUNTER, HighlightKind.VALUE_DROP, HighlightKind.TD_ERROR)
    ] == [[1, 2], [1], [3]]


def test_exact_values_of_scaled_rewards_have_no_td_error():
    details = {"gamma": 0.5, "values_are_scaled": True}
    signals = episode([10, 0, 40], values=np.array([2.0, 2, 4, 0]), terminated=True, details=details)
    assert np.allclose(td_errors(signals), 0)


def test_bookmarks_are_kept_by_episode_and_a_newer_file_is_left_alone(pair, rollscope_home):
    video, other = (each.video for each in pair)
    set_bookmark("run", video, 3, "falls <b>here</b>")
    set_bookmark("run", video, 1, "")
    assert read_bookmarks("run", video) == {1: "", 3: "falls <b>here</b>"}
    assert not read_bookmarks("run", other)
    assert set_bookmark("run", video, 3, None) == {1: ""}
    (file,) = (rollscope_home / "bookmarks").glob("*.json")
    file.write_text(newer := json.dumps(json.loads(file.read_text()) | {"version": 2}))
    with pytest.raises(InputError, match="newer Rollscope"):
        set_bookmark("run", video, 2, "lost")
    assert file.read_text() == newer


def test_a_jump_shows_stand_ins_side_by_side_but_no_difference_of_them(tmp_path, monkeypatch):
    monkeypatch.setattr(encoded, "APPROACH_S", 0)
    long = probe_video(write_clip(tmp_path / "long.mp4", 100, keyframe_every=1000))
    pair = ComparedEpisode("run", long, "long"), entry(tmp_path / "short.mp4", [200, 200])
    with closing(EpisodeComparison(pair)) as comparison:
        assert comparison.approach(90, ComparisonMode.DIFFERENCE, 0.5) is None
        shown = []
        while near := comparison.approach(90, ComparisonMode.SIDE_BY_SIDE, 0.5):
            shown.append(number_in(near[0]))
        assert shown == sorted(shown)
        assert 70 < shown[-1] < number_in(comparison.pictures(90)[0]) == 90
