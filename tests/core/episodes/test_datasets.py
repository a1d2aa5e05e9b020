import json

import h5py
import numpy as np
import pytest

import rollscope as rs
from rollscope.core.base.progress import Progress
from rollscope.core.episodes.datasets.marks import export_marks, read_marks, set_marks, with_marks
from rollscope.core.episodes.datasets.survey import survey
from support.datasets import LEROBOT, ODD_ONES, write_pendulum


@pytest.fixture(scope="module")
def pendulum(tmp_path_factory):
    return write_pendulum(tmp_path_factory.mktemp("minari"))


def test_each_odd_episode_has_its_flag_and_no_other(pendulum):
    (run,) = rs.load(pendulum)
    assert rs.episodes(run).table(flags=True)["flags"].dropna().to_dict() == ODD_ONES
    found = survey(run.dataset, Progress())
    assert found.successes == (4, 12)
    returns, lengths, actions = found.distributions
    assert (returns.counts.sum(), lengths.median, actions.high, actions.counts.sum()) == (12, 40, 2, 11 * 40 + 8)


def test_without_declared_limits_the_extremes_count_and_a_gripper_is_no_saturation(tmp_path):
    with h5py.File(tmp_path / "demo.hdf5", "w") as file:
        for number in range(6):
            arm = np.sin(np.arange(40) / 6 + number) * (9 if number == 4 else 0.8)
            file[f"data/demo_{number}/actions"] = np.stack([arm.clip(-1, 1), np.sign(arm)], axis=1)
    flags = rs.episodes(rs.load(tmp_path)[0]).table(flags=True)["flags"].fillna("")
    assert flags.str.contains("saturated").tolist() == [number == 4 for number in range(6)]


def test_marks_are_kept_filtered_and_exported(pendulum, tmp_path):
    (run,) = rs.load(pendulum)
    set_marks(run.id, run.dataset, {1: "good", 3: "bad", 4: "bad"})
    set_marks(run.id, run.dataset, {4: None})
    table = with_marks(survey(run.dataset, Progress()).episodes, read_marks(run.id, run.dataset))
    queries = {"good": [1], "bad": [3], "flagged unmarked": [5, 7, 9, 11], "odd length": [7], "succeeded": [0, 3, 6, 9]}
    assert {query: table.matching(query).tolist() for query in queries} == queries
    assert [each.mark for each in rs.episodes(run)[:4]] == [None, "good", None, "bad"]
    for name in "marks.json", "marks.csv":
        export_marks(run.id, run.dataset, tmp_path / name)
    exported = json.loads((tmp_path / "marks.json").read_text())
    assert (exported["good"], exported["bad"], len(exported["unmarked"])) == ([1], [3], 10)
    assert (tmp_path / "marks.csv").read_text().startswith("episode,mark\n0,unmarked\n1,good\n")


@pytest.mark.slow
def test_a_checkpoint_is_asked_where_the_spaces_fit(pendulum, tmp_path):
    from rollscope.core.policies.probing import predict_on_episode
    from rollscope.core.policies.registry import saved_policy

    trained = rs.train("Pendulum-v1", "sac", 2, out=tmp_path / "run", eval_every=0)
    policy = saved_policy(trained.checkpoints[-1].file, trained)
    with rs.episodes(rs.load(pendulum)[0])[0].open() as episode:
        assert predict_on_episode(policy, episode.signals).actions[""].shape == (40, 1)
    # Its state of 3 numbers is found among the cameras, but it has 3 actions.
    with rs.episodes(rs.load(LEROBOT / "v3")[0])[0].open() as episode, pytest.raises(rs.InputError, match="actions"):
        predict_on_episode(policy, episode.signals)
