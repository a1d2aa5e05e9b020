from argparse import Namespace

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO, TD3
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise
from torch.utils.tensorboard import SummaryWriter

from rollscope import compare, load
from rollscope.core.analysis.seeds.grouping import Rule, group_runs


def write_cleanrl(folder, experiment, seed, time, level):
    with SummaryWriter(folder / f"CartPole-v1__{experiment}__{seed}__{time}") as writer:
        arguments = {"exp_name": experiment, "seed": seed, "env_id": "CartPole-v1", "learning_rate": 2.5e-4}
        rows = "\n".join(f"|{key}|{value}|" for key, value in arguments.items())
        writer.add_text("hyperparameters", f"|param|value|\n|-|-|\n{rows}")
        for step in range(100, 1100, 100):
            writer.add_scalar("charts/episodic_return", level, step)


def test_cleanrl_scripts_are_experiments_and_a_rerun_is_no_further_seed(tmp_path):
    for experiment, level in ("ppo", 400), ("ppo_lstm", 100):
        for seed in 1, 2, 3:
            write_cleanrl(tmp_path, experiment, seed, 1_798_218_097 + seed // 2, level + seed)
    before = compare(tmp_path).summary()
    assert before[["name", "n", "mean"]].to_numpy().tolist() == [
        ["CartPole-v1__ppo", 3, 402],
        ["CartPole-v1__ppo_lstm", 3, 102],
    ]
    write_cleanrl(tmp_path, "ppo", 1, 1_798_299_999, 401)
    after = compare(tmp_path).summary().iloc[0]
    assert (after.n, after.seeds, after["mean"], after.ci_low) == (4, 3, 402, before.ci_low[0])
    assert after.note == "seed 1 ran 2 times: reruns count as one seed"


def train_sb3(folder, number, seed, saved=True, **settings):
    run = folder / f"run_{number}"
    run.mkdir()
    with Monitor(gym.make("CartPole-v1"), f"{run}/") as env:
        small = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "policy_kwargs": {"net_arch": [4]}}
        model = PPO("MlpPolicy", env, seed=seed, tensorboard_log=str(run), device="cpu", **small, **settings)
        model.learn(48).logger.close()
    if saved:
        model.save(run / "model")


def linear(start):
    return lambda remaining: start * remaining


def quadratic(start):
    return lambda remaining: start * remaining * remaining


def from_arguments(arguments):
    return lambda remaining: arguments.lr * remaining


def members(folder):
    runs = load(folder)
    numbers = {run.id: int(run.name.rpartition("_")[2]) for run in runs}
    return sorted(sorted(map(numbers.get, group.run_ids)) for group in group_runs(runs, Rule()))


@pytest.mark.slow
def test_sb3_schedules_mark_experiments_and_a_seed_without_its_zip_stays_in_its_own(tmp_path):
    schedules = [
        lambda seed: {"learning_rate": linear(1e-3)},
        lambda seed: {"learning_rate": linear(1e-4)},
        lambda seed: {"learning_rate": quadratic(1e-3)},
        lambda seed: {"learning_rate": from_arguments(Namespace(seed=seed, lr=5e-3, name=f"run{seed}"))},
        lambda seed: {"learning_rate": linear(1e-3), "clip_range": linear(0.2)},
    ]
    for number in range(10):
        train_sb3(tmp_path, number, seed=number, **schedules[number // 2](number))
    train_sb3(tmp_path, 10, seed=10, saved=False, learning_rate=linear(1e-4))
    train_sb3(tmp_path, 11, seed=11, saved=False, learning_rate=0.5)
    assert members(tmp_path) == [[0, 1], [2, 3, 10], [4, 5], [6, 7], [8, 9], [11]]
    assert load(tmp_path / "run_0")[0].hparams["learning_rate"].startswith("linear.<lambda>(0.001) #")


def test_sb3_action_noise_counts_by_its_settings_and_not_by_its_state(tmp_path):
    for seed, sigma in enumerate([0.1, 0.1, 0.3, 0.3]):
        noise = OrnsteinUhlenbeckActionNoise(np.zeros(1), np.full(1, sigma))
        model = TD3("MlpPolicy", "Pendulum-v1", buffer_size=9, action_noise=noise, seed=seed, device="cpu",
                    policy_kwargs={"net_arch": [4]})  # fmt: skip
        (tmp_path / f"run_{seed}").mkdir()
        model.learn(3).save(tmp_path / f"run_{seed}/model")
    assert members(tmp_path) == [[0, 1], [2, 3]]
