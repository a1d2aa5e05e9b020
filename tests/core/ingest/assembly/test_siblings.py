import pytest

import rollscope as rs
from support.filmed_runs import film, write_means
from support.live import Live


def videos_by_run(folder):
    return {run.name: sorted(video.file.parent.name for video in run.videos) for run in rs.load(folder, cache=False)}


@pytest.fixture
def project(tmp_path):
    for name in "a", "b", "ALE/Pong", "c/PPO_1":
        write_means(tmp_path / "runs" / name)
    for name in "a", "a-eval", "ALE/Pong", "c", "deleted":
        film(tmp_path / "videos" / name / "clip.mp4")
    return tmp_path


def test_folders_that_are_named_after_a_run_join_it(project):
    joined = {"ALE/Pong": ["Pong"], "a": ["a", "a-eval"], "b": [], "c/PPO_1": ["c"]}
    assert videos_by_run(project / "runs") == joined
    assert videos_by_run(project / "runs" / "a") == {"a": ["a", "a-eval"]}
    assert videos_by_run(project) == {f"runs/{name}": it for name, it in joined.items()} | {
        "videos/deleted": ["deleted"]
    }


def test_what_was_stored_about_the_videos_own_run_holds_however_it_is_opened(project):
    apart = next(run for run in rs.load(project / "videos") if run.name == "a")
    for opened in project, project / "runs":
        run = next(run for run in rs.load(opened) if run.path.name == "a")
        assert apart.id in run.aliases
        assert apart.videos[0] in run.videos


def test_videos_that_come_later_are_found_beside_the_opened_folder(project):
    live = Live(project / "runs" / "b")
    assert not live.run().videos
    film(project / "videos" / "b" / "clip.mp4")
    assert len(live.run().videos) == 1


@pytest.mark.parametrize("logs", ["logs", "ppo_tensorboard"])
def test_a_folder_that_names_no_run_joins_the_only_one(tmp_path, logs):
    write_means(tmp_path / logs / "PPO_1")
    film(tmp_path / "videos" / "clip.mp4")
    live = Live(tmp_path)
    assert len(live.run().videos) == 1
    assert videos_by_run(tmp_path / logs) == {"PPO_1": ["videos"]}
    write_means(tmp_path / logs / "PPO_2")
    assert [len(run.videos) for run in live.runs() if run.series] == [0, 0]


def test_runs_of_one_name_do_not_say_whose_the_videos_are(tmp_path):
    for experiment in "first", "second":
        write_means(tmp_path / experiment / "seed1")
    film(tmp_path / "videos" / "seed1" / "clip.mp4")
    assert videos_by_run(tmp_path) == {"first/seed1": [], "second/seed1": [], "videos/seed1": ["seed1"]}
