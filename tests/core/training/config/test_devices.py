"""Device handling, checked without a GPU by a stand-in device that is as strict as one."""

from functools import partial

import pytest
import torch
from gymnasium import spaces
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from rollscope.core.base.errors import InputError
from rollscope.core.training.algorithms import algorithm
from rollscope.core.training.algorithms.policies import load_policy
from rollscope.core.training.config import devices
from rollscope.core.training.config.devices import find_device
from support.learners import learner, saved, train_to, weights
from support.toy_envs import Aim, AnySpaces, Guess

ELSEWHERE = torch.device("meta")
_NESTED = spaces.Dict(a=spaces.MultiDiscrete([2, 3]), b=spaces.Box(0, 1, (2,)), c=spaces.MultiBinary(2))


class StrictDevice(TorchFunctionMode):
    """Marks the storage of tensors that are sent ELSEWHERE, and computes on the CPU under a GPU's rules.

    The meta device alone would not do: it holds no values, so no environment could be stepped.
    """

    _CROSSING = frozenset({"copy_", "__getitem__", "_has_compatible_shallow_copy_type"})

    def __init__(self):
        super().__init__()
        self._marked = {}

    def holds(self, tensor):
        return tensor.untyped_storage()._cdata in self._marked

    def _mark(self, result):
        for tensor in filter(torch.is_tensor, tree_leaves(result)):
            assert tensor.dtype != torch.float64, "Apple's GPUs have no float64"
            self._marked[tensor.untyped_storage()._cdata] = tensor.untyped_storage()
        return result

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = func.__name__, kwargs or {}
        given = tree_leaves((args, kwargs))
        tensors = list(filter(torch.is_tensor, given))
        away = [self.holds(tensor) for tensor in tensors]
        if name == "__get__" and func.__self__ is torch.Tensor.device:
            return ELSEWHERE if away[0] else func(*args)
        if name == "_parse_to":
            return func(*args, **kwargs)
        sent = any(isinstance(each, torch.device) and each == ELSEWHERE for each in given)
        args, kwargs = tree_map(
            lambda each: torch.device("cpu") if isinstance(each, torch.device) else each, (args, kwargs)
        )
        if name in ("to", "cpu") and (name == "cpu" or len(tensors) == 2 or isinstance(args[1], str | torch.device)):
            moved = func(*args, **kwargs).clone()
            return self._mark(moved) if sent or away[1:] == [True] else moved
        assert not (any(away) and name in ("numpy", "__array__") and not kwargs.get("force")), "not on the CPU"
        assert not ((sent or any(away)) and kwargs.get("generator")), f"{name} got a CPU generator"
        if any(away) and name not in self._CROSSING and name != "__set__":
            assert all(there or not tensor.ndim for tensor, there in zip(tensors, away, strict=True)), f"{name} mixes"
        result = func(*args, **kwargs)
        return self._mark(result) if sent or (away[0] if name == "copy_" else any(away)) else result


@pytest.mark.parametrize(
    ("algo", "env", "settings"),
    [
        ("ppo", partial(AnySpaces, _NESTED, _NESTED), {"use_lstm": True, "lstm_size": 4, "n_steps": 10}),
        ("ppo", Aim, {"ent_coef": 0.01, "n_steps": 10, "batch_size": 8}),
        ("dqn", Guess, {"target_every": 10, "learning_starts": 10, "train_every": 10}),
        ("sac", Aim, {"learning_starts": 10, "train_every": 10}),
    ],
)
def test_another_device_trains_as_the_cpu_does_and_its_checkpoint_opens_without_it(
    tmp_path, monkeypatch, algo, env, settings
):
    make = partial(learner, algo, env, steps=20, max_episode_steps=4, normalize_obs=True, eval_episodes=2, **settings)
    with make() as on_cpu:
        train_to(on_cpu, 40)

    monkeypatch.setattr(algorithm, "find_device", lambda name: ELSEWHERE)
    with StrictDevice() as device:
        with make(device="cuda") as first:
            train_to(first, 20)
            saved(first, tmp_path / "first")
        with make(device="cuda", restore=tmp_path / "first") as second:
            assert all(map(device.holds, second.policy.networks.parameters()))
            train_to(second, 40)
            second.finish()
            saved(second, tmp_path / "second")

    opened = load_policy(tmp_path / "second")
    assert torch.nn.utils.parameters_to_vector(opened.networks.parameters()).tolist() == weights(on_cpu)


def test_the_stand_in_is_strict():
    with StrictDevice():
        there = torch.ones(2).to(ELSEWHERE)
        assert (there.cpu() + torch.ones(2)).numpy().tolist() == [2, 2]
        for mistake in (lambda: there.exp() + torch.ones(2), there.numpy, there.double):
            with pytest.raises(AssertionError):
                mistake()


@pytest.mark.parametrize(("present", "automatic"), [((), "cpu"), (("mps",), "mps"), (("cuda", "mps"), "cuda")])
def test_auto_takes_the_best_device_and_a_missing_one_is_refused(monkeypatch, present, automatic):
    for kind in ("cuda", "mps"):
        monkeypatch.setitem(devices._AVAILABLE, kind, partial(present.__contains__, kind))
    assert find_device("auto").type == automatic
    for kind in {"cuda", "mps"} - set(present):
        with pytest.raises(InputError, match=f"no {kind} device.*use device cpu"):
            find_device(kind)
