import json
import pickle

import pytest
import torch
from torch.testing._internal.two_tensor import TwoTensor

import rollscope as rs
from rollscope.core.ingest.rollout_store import RolloutStore


def messages(runs):
    return " ".join(f"{problem.file.name}: {problem.message}" for problem in runs.problems)


@pytest.mark.parametrize("file", ["model.pt", "checkpoint_000001/model.pt"])
def test_tensors_of_a_kind_that_is_not_read_are_named(tmp_path, file):
    eye = torch.eye(2)
    model = {"dense": eye, "sparse": eye.to_sparse(), "subclass": TwoTensor(eye, eye.clone())}
    (tmp_path / file).parent.mkdir(exist_ok=True)
    torch.save({"model": model}, tmp_path / file)
    runs = rs.load(tmp_path)
    assert [checkpoint.parameters for checkpoint in runs[0].checkpoints] == [4]
    assert "shown without sparse, subclass;" in messages(runs)


def write_trial(folder, **result):
    (folder / "params.json").write_text("{}")
    (folder / "result.json").write_text(json.dumps({"training_iteration": 1, "loss": 1, **result}) + "\n")


def test_tunes_damaged_notes_on_checkpoints_are_named(tmp_path):
    (trial := tmp_path / "a").mkdir()
    write_trial(trial)
    (trial / "checkpoint_000000").mkdir()
    (trial / "checkpoint_000000/.tune_metadata").write_bytes(pickle.dumps({"iteration": 9})[:-5])
    entry = {"status": "TERMINATED", "relative_logdir": "a", "checkpoint_manager": {"value": "80zz"}}
    (tmp_path / "experiment_state-2024.json").write_text(json.dumps({"trial_data": [entry]}))
    said = messages(rs.load(tmp_path))
    assert ".tune_metadata: " in said
    assert "the list of checkpoints of 1 of its trials is damaged" in said


def test_tunes_lists_that_defy_thirty_bins_get_one_or_are_named(tmp_path):
    write_trial(tmp_path, close=[1.0, 1.0000000000000002], same=[1e300, 1e300], huge=[10**400])
    runs = rs.load(tmp_path)
    histograms = {tag: each[0] for tag, each in runs[0].histograms.items()}
    assert {tag: each.counts.sum() for tag, each in histograms.items()} == {"close": 2, "same": 2}
    assert all(each.edges[0] < each.edges[-1] for each in histograms.values())
    assert "huge lists a number that is too large" in messages(runs)


def test_rollouts_that_cannot_be_read_are_named_until_they_can(tmp_path):
    store = RolloutStore()
    store.folder = tmp_path / "rollouts"

    def files_at_fault():
        store.poll()
        return [problem.file.name for problem in store.problems]

    assert files_at_fault() == []
    store.folder.symlink_to(tmp_path / "unmounted")
    assert files_at_fault() == ["rollouts"]
    (tmp_path / "unmounted/a").mkdir(parents=True)
    (store.folder / "a/rollout.json").write_text("{")
    assert files_at_fault() == ["rollout.json"]
    (store.folder / "a/rollout.json").unlink()
    assert files_at_fault() == []
