import json
import shutil

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import rollscope as rs
from rollscope.core.commands import run_command
from rollscope.core.episodes.bookmarks import read_bookmarks, set_bookmark
from rollscope.core.episodes.datasets.marks import read_marks, set_marks
from rollscope.core.episodes.signal_plots import default_plots, named_signals
from rollscope.core.runs import Video
from support.datasets import LEROBOT
from support.texts import former_id, lines


@pytest.fixture(params=["v2", "v3"])
def folder(request, tmp_path):
    return shutil.copytree(LEROBOT / request.param, tmp_path / "arm")


def test_it_is_one_run_whose_cameras_show_the_very_frame(folder):
    (run,) = rs.load(folder.parent)
    assert (run.hparams["robot_type"], run.videos, run.problems, run.unread_files) == ("so101", (), (), [])
    table = rs.episodes(run).table()
    assert table[["length", "return", "success"]].values.tolist() == [[8, 0, False], [9, 9, True], [10, 20, False]]
    assert table["task"][1] == "Open the drawer"
    for listed in rs.episodes(run):
        with listed.open() as episode:
            steps = np.arange(listed.length)
            assert (len(episode.frames), episode.frames.fps) == (listed.length + 1, 10)
            np.testing.assert_allclose(episode.signals.actions[""][:, 0], np.sin(steps / 5 + listed.number), atol=1e-6)
            for step in steps[::-1]:
                top = episode.camera("observation.images.top", step)[0, 0]
                np.testing.assert_allclose(top, (20 + 60 * listed.number, 16 * step, 0), atol=6)
                assert episode.camera("observation.images.side", step)[0, 0, 0] == step


def test_what_was_commanded_is_plotted_against_what_was_measured():
    with rs.episodes(rs.load(LEROBOT / "v3")[0])[0].open() as episode:
        lines = named_signals(episode.signals)
    joints = "shoulder.pos", "elbow.pos", "gripper.pos"
    assert default_plots(list(lines)) == [(f"action {joint}", f"state {joint}") for joint in joints]
    assert len(lines["state elbow.pos"]) == 8, "the last frame was not recorded"


def test_replay_writes_all_cameras(folder, capsys):
    assert not run_command("replay", [str(folder), "--episode", "2", "--out", str(folder.parent / "out.mp4"), "--json"])
    assert json.loads(capsys.readouterr().out) == {"return": 20, "length": 10}
    with rs.open_video(folder.parent / "out.mp4") as video:
        assert (len(video), video.width // video.height) == (11, 2)


def test_a_missing_file_costs_only_its_episode(tmp_path):
    folder = shutil.copytree(LEROBOT / "v2", tmp_path / "arm")
    (folder / "data/chunk-000/episode_000001.parquet").write_bytes(b"PAR1")
    listed = list(rs.episodes(rs.load(folder)[0]))
    assert [each.playable for each in listed] == [True, False, True]
    assert "episode_000001.parquet" in listed[1].problem


def test_a_missing_video_costs_only_its_camera(folder):
    shutil.rmtree(next(folder.rglob("observation.images.top")))
    with (
        pytest.warns(UserWarning, match="images.top is not shown"),
        rs.episodes(rs.load(folder)[0])[0].open() as episode,
    ):
        assert episode.frames.cameras == ["observation.images.wrist", "observation.images.side"]


def test_a_path_does_not_lead_out_of_the_dataset(folder):
    info = json.loads((folder / "meta/info.json").read_text())
    (folder / "meta/info.json").write_text(json.dumps(info | {"data_path": "../other.parquet"}))
    assert "leads out of the dataset" in rs.episodes(rs.load(folder)[0])[0].problem


@pytest.mark.slow
def test_on_a_host_large_files_are_fetched_when_an_episode_is_opened(ssh_host, monkeypatch):
    monkeypatch.setattr("rollscope.core.remote.kinds.LARGEST_EAGER_MEDIA_BYTES", 500)
    monkeypatch.setattr("rollscope.core.remote.kinds.LARGEST_EAGER_DATA_BYTES", 5000)
    shutil.copytree(LEROBOT / "v2", ssh_host.home / "arm")
    (run,) = rs.load("box:arm")
    listed = rs.episodes(run)[1]
    assert (len(rs.episodes(run)), listed.playable, "still on the host" in listed.problem) == (3, True, True)
    with listed.open() as episode:
        assert episode.camera("observation.images.top", 0)[0, 0, 0] == pytest.approx(80, abs=6)


def test_marks_stay_with_their_episodes_when_one_is_deleted_and_the_rest_numbered_anew(folder):
    def without_first(rows):
        return [row | {"episode_index": number} for number, row in enumerate(rows[1:])]

    (run,) = rs.load(folder)
    set_marks(run.id, run.dataset, {0: "bad", 2: "good"})
    for file in folder.glob("meta/episodes*.jsonl"):
        file.write_text(lines(*without_first(list(map(json.loads, file.read_text().splitlines())))))
    for file in folder.glob("meta/episodes/*/*.parquet"):
        parquet.write_table(pa.Table.from_pylist(without_first(parquet.read_table(file).to_pylist())), file)
    (run,) = rs.load(folder)
    assert read_marks(run.id, run.dataset) == {1: "good"}


def test_it_takes_the_notes_of_the_runs_that_its_parts_once_were(folder):
    parts = {file.parent for file in folder.rglob("*.mp4")}
    parts |= set(folder.glob("data/*/episode_*.parquet")) or {folder / "data/chunk-000"}
    assert set(map(former_id, parts)) <= set(rs.load(folder)[0].aliases)


def test_bookmarks_on_its_video_files_show_in_their_episodes(folder):
    file = max(folder.glob("videos/**/observation.images.top/**/*.mp4"))
    frames_before = 8 + 9 if file.stem == "file-000" else 0
    set_bookmark(former_id(file.parent), Video(file, None, 0, None, 0, 0, 0), frames_before + 3, "slips")
    (run,) = rs.load(folder)
    episodes = [run.dataset.video(number) for number in range(3)]
    assert [read_bookmarks(run.id, each, run.aliases) for each in episodes] == [{}, {}, {3: "slips"}]
    assert set_bookmark(run.id, episodes[2], 5, "drops", run.aliases) == {3: "slips", 5: "drops"}
    for frame in 3, 5:
        set_bookmark(run.id, episodes[2], frame, None, run.aliases)
    assert read_bookmarks(run.id, episodes[2], run.aliases) == {}
