import pickle
import random
from collections import deque, namedtuple

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from stable_baselines3 import DQN, PPO
from torch import nn

from rollscope.core.formats.checkpoints import sniffing
from rollscope.core.formats.checkpoints.opening import open_weights
from rollscope.core.policies.registry import playable_checkpoints, saved_policy
from rollscope.core.runs import StepUnit
from support.live import Live, age
from support.sb3_models import BRIEF, assert_plays_as, played, predicted, sharpened, small

STATE = nn.Linear(3, 2).state_dict()
PARAMETERS = 8
BATCH = {"obs": torch.zeros(50, 3), "actions": torch.zeros(50, 2), "rewards": torch.zeros(50)}
Transition = namedtuple("Transition", "state action reward")


def random_states():
    device = torch.zeros(16, dtype=torch.uint8)
    return {"python": random.getstate(), "numpy": np.random.RandomState(0).get_state()} | {
        "cpu": torch.get_rng_state(),
        "cuda": [device, device.clone()],
    }


@pytest.mark.parametrize(
    ("name", "step"), [("ppo.cleanrl_model", None), ("actor", None), ("model.ckpt-1000", 1000), ("net_500.dat", 500)]
)
@pytest.mark.parametrize("save", [torch.save, save_file])
def test_a_checkpoint_is_found_under_any_suffix(tmp_path, save, name, step):
    save(STATE, tmp_path / name)
    save(STATE, tmp_path / "unfinished.pt.tmp")
    (tmp_path / "LICENSE").write_text("Text")
    (tmp_path / "empty").touch()
    run = Live(tmp_path).run()
    assert [(each.file.name, each.step, each.parameters) for each in run.checkpoints] == [(name, step, PARAMETERS)]
    assert not run.problems


def test_one_that_was_empty_at_first_is_found_once_written(tmp_path):
    (tmp_path / "agent.model").touch()
    live = Live(tmp_path)
    assert not live.runs()
    torch.save(STATE, tmp_path / "agent.model")
    assert live.run().checkpoints[0].parameters == PARAMETERS


@pytest.mark.slow
@pytest.mark.parametrize("name", ["agent.v1", "ppo_lr0.001", "model.pkl"])
def test_an_sb3_model_under_another_suffix_has_its_settings_and_plays(tmp_path, name):
    model = sharpened(small(PPO, "CartPole-v1", **BRIEF).learn(16))
    model.save(tmp_path / name)
    run = Live(tmp_path).run()
    (checkpoint,) = playable_checkpoints(run)
    assert (checkpoint.file.name, checkpoint.step, run.hparams["n_steps"]) == (name, 16, 16)
    assert_plays_as(played(saved_policy(checkpoint.file, env="CartPole-v1")), predicted(model, model.get_env()))


def test_few_files_of_a_large_folder_are_opened(tmp_path):
    for number in range(300):
        (tmp_path / f"shard_{number}").write_bytes(b"data" * 10)
        (tmp_path / f"{number:x}.rec").write_bytes(b"data" * 10)
    torch.save(STATE, tmp_path / "policy")
    torch.save(STATE, tmp_path / "policy.model")
    assert {each.file.name for each in Live(tmp_path).run().checkpoints} == {"policy", "policy.model"}
    names = frozenset(file.name for file in tmp_path.iterdir())
    assert not any(sniffing.is_worth_opening(name, tmp_path, names) for name in names if name.endswith(".rec"))


@pytest.mark.parametrize(
    "beside",
    [
        {"seeds": random_states()},
        {"buffer_agents": {"_storage": {"_storage": BATCH}, "_sampler": {"_sample_list": torch.arange(50)}}},
        {"data": {"_storage": {"pixels": torch.zeros(50, 3)}, "_sampler": {}}},
        {"extra": {"buffer": {"x": torch.zeros(50, 3)}}},
        {"last_batch": BATCH},
        {"memory": deque([(torch.zeros(3), 1, 0.5)] * 5)},
    ],
)
def test_random_states_and_stored_transitions_are_no_parameters(tmp_path, beside):
    torch.save({"actor": STATE, **beside}, tmp_path / "all.pt")
    assert list(open_weights(tmp_path / "all.pt").tensors) == ["actor.weight", "actor.bias"]


def test_networks_and_their_buffers_count_whatever_they_are_called(tmp_path):
    saved = {"memory": nn.GRU(1, 1).state_dict(), "world": {"reward": STATE, "action": STATE}, "buffer": torch.ones(2)}
    torch.save(saved, tmp_path / "all.pt")
    assert open_weights(tmp_path / "all.pt").parameters == 12 + 2 * PARAMETERS + 2


def test_files_of_only_those_are_no_checkpoints(tmp_path):
    torch.save(STATE, tmp_path / "model.pt")
    torch.save(random_states(), tmp_path / "rng_state.pth")
    torch.save(BATCH, tmp_path / "data.pt")
    torch.save([Transition(torch.zeros(3), torch.ones(1), 0.5)], tmp_path / "steps.pt")
    age(tmp_path)
    run = Live(tmp_path).run()
    assert ([each.file.name for each in run.checkpoints], run.problems) == (["model.pt"], ())


def test_sb3s_replay_buffer_in_a_checkpoint_folder_is_left_out(tmp_path):
    torch.save(STATE, tmp_path / "model.weights")
    buffer = small(DQN, "CartPole-v1", buffer_size=20).replay_buffer
    (tmp_path / "buffer.pkl").write_bytes(pickle.dumps(buffer))
    assert open_weights(tmp_path).parameters == PARAMETERS


@pytest.mark.parametrize("counter", [{"num_frames": 64}, {"frame": 64, "epoch": 2}, {"state": {"total_frames": 64}}])
def test_stored_frames_are_environment_steps(tmp_path, counter):
    torch.save({"model": STATE, **counter}, tmp_path / "last_ep_2.pth")
    (checkpoint,) = Live(tmp_path).run().checkpoints
    assert (checkpoint.step, checkpoint.step_unit) == (64, StepUnit.ENV_STEP)
