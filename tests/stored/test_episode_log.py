"""The first version of the episode log opens whole. Its file is never written again."""

import shutil

import pytest

import rollscope as rs
from support.points import only_run
from support.releases import STORED

LOG = STORED / "log-version-1.episodes"


def test_its_episodes_are_listed_and_replayed(tmp_path):
    listed = rs.episodes(only_run(shutil.copy(LOG, tmp_path)))
    assert [(each.step, each.length, each.playable) for each in listed] == [(4, 4, True), (8, 4, True)]
    for each in listed:
        with each.open() as episode:
            assert episode.signals.actions[""].tolist() == [0, 1, 2, 3]
            assert episode.signals.returns[-1] == pytest.approx(each.episode_return)


def test_a_newer_one_is_refused(tmp_path):
    (tmp_path / "a.episodes").write_bytes(LOG.read_bytes().replace(b"episodes 1\n", b"episodes 1000\n"))
    (problem,) = rs.load(tmp_path).problems
    assert "newer Rollscope" in problem.message


def test_a_run_from_before_it_lists_its_episodes(stored):
    run = only_run(stored / "logs/ppo")
    training = [each for each in rs.episodes(run) if each.tag == "train"]
    assert [each.episode_return for each in training] == run.series["episode/return"].values.tolist()
    assert {each.playable for each in training} == {(run.path / "episode_logs").exists()}
