"""CleanRL is scripts and no library, so its networks and wrappers are built here as its scripts lay them out."""

import ale_py
import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3.common import atari_wrappers as atari
from torch import nn
from torch.utils.tensorboard import SummaryWriter

import rollscope
from rollscope.core.base.errors import InputError
from rollscope.core.formats.rollscope.signals_file import read_signals
from rollscope.core.ingest.rollout_store import RolloutStore
from rollscope.core.policies.probing import saliency
from rollscope.core.policies.registry import checkpoint_behind, saved_policy
from rollscope.core.policies.rollouts import roll_out
from rollscope.core.policies.state_dicts import agent

gym.register_envs(ale_py)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def save(tmp_path):
    def save(env, saved):
        file = tmp_path / f"runs/{env}__script__1__1700000000/script.cleanrl_model"
        file.parent.mkdir(parents=True, exist_ok=True)
        torch.save(saved, file)
        return saved_policy(file).with_wrappers(["TimeLimit(12)"], typed=True)

    return save


def layers(inputs, outputs, activation=nn.ReLU):
    return nn.Sequential(nn.Linear(inputs, 16), activation(), nn.Linear(16, 8), activation(), nn.Linear(8, outputs))


def played(policy, **how):
    signals = read_signals(roll_out(policy, **how).videos[0].signals_file)
    return signals, torch.tensor(signals.observations[""]).float()


def assert_greedy(signals, q_values):
    assert signals.actions[""].tolist() == q_values.argmax(dim=1)[:-1].tolist()
    np.testing.assert_allclose(signals.values, q_values.amax(dim=1).detach(), atol=1e-5)


def test_dqn_plays_in_the_environment_that_its_folder_names(save):
    network = layers(4, 2)
    policy = save("CartPole-v1", nn.ModuleDict({"network": network}).state_dict())
    signals, seen = played(policy)
    assert_greedy(signals, network(seen))
    with pytest.raises(InputError, match="how its actions were sampled"):
        roll_out(policy, greedy=False)


def test_its_rollouts_lie_where_the_model_does_although_it_has_no_step(save):
    policy = save("CartPole-v1", nn.ModuleDict({"network": layers(4, 2)}).state_dict())
    with SummaryWriter(policy.checkpoint.parent) as writer:
        for step in 100, 200:
            writer.add_scalar("charts/episodic_return", 1, step)
    signals, _ = played(policy)
    (store := RolloutStore()).poll()
    (run,) = map(store.with_rollouts, rollscope.load(policy.checkpoint.parent))
    assert [video.env_step for video in run.videos] == [200]
    assert checkpoint_behind(run, run.videos[0], signals).file == policy.checkpoint


def test_a_model_of_another_layout_is_asked_about_like_any_mlp(save):
    assert save("CartPole-v1", layers(4, 2).state_dict()).summary == "A plain MLP: 4 → 16 → 8 → 2"


def test_c51_takes_the_expected_return_over_its_atoms(save):
    network, atoms = layers(4, 2 * 11), torch.linspace(-10, 30, 11)
    weights = nn.ModuleDict({"network": network}).state_dict() | {"atoms": atoms}
    signals, seen = played(save("renamed", {"model_weights": weights, "args": {"env_id": "CartPole-v1"}}))
    assert_greedy(signals, (network(seen).view(-1, 2, 11).softmax(dim=2) * atoms).sum(dim=2))


@pytest.mark.parametrize("count", [1, 2])
def test_ddpg_and_td3_scale_their_actions_and_value_them(save, count):
    def named(network, *names):
        return nn.ModuleDict(zip(names, network[::2], strict=True)).state_dict()

    actor, critics = layers(3, 1), [layers(4, 1) for _ in range(count)]
    scaling = {"action_scale": torch.tensor([2.0]), "action_bias": torch.zeros(1)}
    saved = named(actor, "fc1", "fc2", "fc_mu") | scaling, *(named(each, "fc1", "fc2", "fc3") for each in critics)
    signals, seen = played(save("Pendulum-v1", saved))
    actions = 2 * actor(seen).tanh().detach()
    values = torch.cat([critic(torch.cat([seen, actions], dim=1)) for critic in critics], dim=1).amin(dim=1)
    np.testing.assert_allclose(signals.actions[""], actions[:-1], atol=1e-5)
    np.testing.assert_allclose(signals.values, values.detach(), atol=1e-5)


def test_continuous_ppo_is_refused_until_its_normaliser_is_accounted_for(save, tmp_path, monkeypatch):
    networks = nn.ModuleDict({"critic": layers(3, 1, nn.Tanh), "actor_mean": layers(3, 1, nn.Tanh)})
    policy = save("Pendulum-v1", networks.state_dict() | {"actor_logstd": torch.zeros(1, 1)})
    with pytest.raises(InputError, match="does not save its observation normaliser"):
        roll_out(policy)

    monkeypatch.setattr(agent, "ESTIMATION_STEPS", 30)
    estimated = roll_out(policy.inexact())
    assert estimated.inexact
    assert "did not save its observation normaliser" in estimated.warnings[0]

    np.savez(file := tmp_path / "statistics.npz", mean=[0.5, 0, 1], var=[4, 1e-4, 1])
    for given, mean, std in ("none", 0, 1), (str(file), torch.tensor([0.5, 0, 1]), torch.tensor([2, 0.01, 1])):
        signals, seen = played(policy.with_typed_normalizer(given))
        expected = networks.actor_mean(((seen - mean) / std).clamp(-10, 10))
        np.testing.assert_allclose(signals.actions[""], expected[:-1].detach(), atol=1e-4)
        assert not signals.details["inexact"]
    np.savez(file, mean=[0], var=[1])
    with pytest.raises(InputError, match="have 3 numbers each"):
        roll_out(policy.with_normalizer(file))


@pytest.mark.slow
def test_atari_is_seen_through_the_scripts_wrappers(save):
    convolutions = nn.Conv2d(4, 4, 8, 4), nn.ReLU(), nn.Conv2d(4, 4, 4, 2), nn.ReLU(), nn.Conv2d(4, 4, 3), nn.ReLU()
    network = nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(196, 8), nn.ReLU(), nn.Linear(8, 4))
    policy = save(name := "BreakoutNoFrameskip-v4", nn.ModuleDict({"network": network}).state_dict())
    policy = policy.with_wrappers(["TimeLimit(80)"], typed=True)
    signals, seen = played(policy, seed=2)
    assert_greedy(signals, network(seen / 255))

    env = atari.FireResetEnv(atari.EpisodicLifeEnv(atari.MaxAndSkipEnv(atari.NoopResetEnv(gym.make(name)))))
    env = gym.wrappers.GrayscaleObservation(gym.wrappers.ResizeObservation(env, (84, 84)))
    with gym.wrappers.FrameStackObservation(env, 4) as env:
        frames = [env.reset(seed=2)[0], *(env.step(action)[0] for action in signals.actions[""][:5])]
    assert np.array_equal(frames, signals.observations[""][:6])
    assert saliency(policy, signals)["action"].images[""].shape[1:] == (84, 84)


def test_an_edited_script_is_refused_with_what_is_unknown(save):
    weights = nn.ModuleDict({"network": layers(4, 2), "norm": nn.LayerNorm(4)}).state_dict()
    with pytest.raises(InputError, match=r"does not know \(norm.weight, norm.bias\).*--policy"):
        save("CartPole-v1", weights)
