import argparse
import pickle
import random
import tracemalloc
import zipfile

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from torch import nn

from rollscope.core.base.errors import UnreadableError
from rollscope.core.formats.checkpoints.opening import checkpoint_of, open_weights
from rollscope.core.runs import StepUnit


class Policy(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Linear(4, 2, bias=False))
        self.log_std = nn.Parameter(torch.ones(2))
        self.register_buffer("scratch", torch.ones(5), persistent=False)


MODEL = Policy()
STATE = MODEL.state_dict()


def legacy(saved, path, **options):
    torch.save(saved, path, _use_new_zipfile_serialization=False, **options)


def training_dict():
    model = Policy()
    optimizer = torch.optim.Adam(model.parameters())
    sum(parameter.sum() for parameter in model.parameters()).backward()
    optimizer.step()
    return {
        "loss": torch.tensor(0.5),
        "model_state_dict": STATE,
        "adam": optimizer.state_dict(),
        "rng_state": torch.get_rng_state(),
        "args": argparse.Namespace(lr=0.1),
        "returns": np.arange(5.0),
        "global_step": np.int64(48_000),
    }


def recompressed(path):
    torch.save(STATE, path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)


WRITERS = {
    "state.pt": lambda path: torch.save(STATE, path),
    "protocol5.pt": lambda path: torch.save(STATE, path, pickle_protocol=5),
    "legacy.pth": lambda path: legacy(STATE, path),
    "legacy4.pth": lambda path: legacy(STATE, path, pickle_protocol=4),
    "module.pt": lambda path: torch.save(MODEL, path),
    "legacy_module.pt": lambda path: legacy(MODEL, path),
    "training.pth.tar": lambda path: torch.save(training_dict(), path),
    "plain.pkl": lambda path: path.write_bytes(pickle.dumps(STATE)),
    "arrays.pkl": lambda path: path.write_bytes(pickle.dumps({"weights": as_arrays(STATE)})),
    "model.safetensors": lambda path: save_file(STATE, path),
    "recompressed.bin": recompressed,
}


def as_arrays(state):
    return {name: tensor.numpy() for name, tensor in state.items()}


def loaded(path):
    return {name: tensor.load() for name, tensor in open_weights(path).tensors.items()}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    for name, write in WRITERS.items():
        write(folder / name)
    return folder


@pytest.mark.parametrize("name", WRITERS)
def test_every_form_gives_the_models_state_dict(saved, name):
    np.testing.assert_equal(loaded(saved / name), as_arrays(STATE))
    checkpoint = checkpoint_of(open_weights(saved / name))
    assert checkpoint.parameters == sum(tensor.numel() for tensor in STATE.values())
    assert checkpoint.step == (48_000 if name.startswith("training") else None)
    assert checkpoint.size_bytes == (saved / name).stat().st_size


@pytest.mark.parametrize("save", [torch.save, save_file])
def test_every_type_has_torchs_name_and_values(tmp_path, save):
    names = ["bfloat16", "float16", "float64", "bool", "uint8", "int8", "int16", "uint16", "int32", "complex64"]
    state = {name: (torch.arange(6.0) * 1.7).to(getattr(torch, name)) for name in names}
    for name in "float8_e4m3fn", "float8_e5m2":
        state[name] = torch.arange(256, dtype=torch.uint8).view(getattr(torch, name))
    save(state, tmp_path / "types")
    tensors = open_weights(tmp_path / "types").tensors
    for name, written in state.items():
        assert tensors[name].dtype == name
        np.testing.assert_equal(tensors[name].load(), (written if written.is_complex() else written.double()).numpy())


@pytest.mark.parametrize("save", [torch.save, legacy])
def test_views_of_one_storage(tmp_path, save):
    whole = torch.arange(24.0).reshape(4, 6)
    state = {"t": whole.T, "part": whole[1:, ::2], "one": whole[2, 3], "wide": whole[0].expand(3, 6), "no": whole[:0]}
    save(state, tmp_path / "views.pt")
    np.testing.assert_equal(loaded(tmp_path / "views.pt"), as_arrays(state))


@pytest.mark.parametrize(
    ("keys", "prefixes"), [(("actor", "critic"), ("actor.", "critic.")), (("model", "target"), ("", "target."))]
)
def test_several_networks_are_all_listed(tmp_path, keys, prefixes):
    torch.save({keys[0]: STATE, keys[1]: MODEL, "actor_optimizer": training_dict()["adam"]}, tmp_path / "two.pt")
    assert set(loaded(tmp_path / "two.pt")) == {prefix + name for prefix in prefixes for name in STATE}


def test_one_tensor_is_in_memory_at_a_time(tmp_path):
    torch.save({f"layer{number}": torch.zeros(1 << 18) for number in range(16)}, tmp_path / "large.pt")
    tracemalloc.start()
    try:
        assert sum(tensor.load().nbytes for tensor in open_weights(tmp_path / "large.pt").tensors.values()) == 16 << 20
        assert tracemalloc.get_traced_memory()[1] < 3 << 20
    finally:
        tracemalloc.stop()


def test_our_folder_is_its_model_file(tmp_path):
    save_file(STATE, tmp_path / "model.safetensors")
    save_file({"moment": torch.ones(9)}, tmp_path / "state.safetensors")
    np.testing.assert_equal(loaded(tmp_path), as_arrays(STATE))


@pytest.mark.parametrize(
    ("place", "wrap"),
    [
        ("learner_group/learner/rl_module/{}/module_state.pkl", lambda weights: weights),
        ("policies/{}/policy_state.pkl", lambda weights: {"weights": weights, "_optimizer_variables": [weights]}),
    ],
)
def test_an_rllib_folder_gives_each_policys_weights(tmp_path, place, wrap):
    (tmp_path / "algorithm_state.pkl").write_bytes(pickle.dumps({"training_iteration": 6}))
    for policy in "red", "blue":
        (file := tmp_path / place.format(policy)).parent.mkdir(parents=True)
        file.write_bytes(pickle.dumps(wrap(as_arrays(STATE))))
        (file.parent.parent / "state.pkl").write_bytes(pickle.dumps({"moments": np.ones(99)}))
    assert set(loaded(tmp_path)) == {f"{policy}.{name}" for policy in ("red", "blue") for name in STATE}
    assert (open_weights(tmp_path).step, open_weights(tmp_path).step_unit) == (6, StepUnit.ITERATION)


def test_a_trainables_folder_may_hold_anything(tmp_path):
    (tmp_path / "checkpoint.pkl").write_bytes(pickle.dumps({"position": 3}))
    (tmp_path / "notes.bin").write_bytes(b"no weights")
    assert checkpoint_of(open_weights(tmp_path)).parameters is None
    torch.save(STATE, tmp_path / "net.pt")
    torch.save(training_dict()["adam"], tmp_path / "adam.pt")
    assert list(loaded(tmp_path)) == list(STATE)


@given(name=st.sampled_from(sorted(WRITERS)), kept=st.floats(0, 0.999))
def test_a_cut_checkpoint_is_refused_by_name(saved, name, kept):
    data = (saved / name).read_bytes()
    (saved / "cut").write_bytes(data[: int(len(data) * kept)])
    with pytest.raises(UnreadableError, match="cut: "):
        open_weights(saved / "cut")


@given(name=st.sampled_from(sorted(WRITERS)), seed=st.integers(0, 1 << 30))
def test_a_damaged_checkpoint_fails_only_with_a_message_that_names_it(saved, name, seed):
    data, chance = bytearray((saved / name).read_bytes()), random.Random(seed)
    for _ in range(2):
        data[chance.randrange(len(data))] = chance.randrange(256)
    (path := saved / "damaged").write_bytes(data)
    try:
        outcome = all(tensor.load().shape == tensor.shape for tensor in open_weights(path).tensors.values())
    except UnreadableError as error:
        outcome = str(error).startswith(f"{path}: ")
    assert outcome
