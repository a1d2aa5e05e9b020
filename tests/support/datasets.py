"""Datasets for tests, by the real Minari and LeRobot or in D4RL's layout."""

import json
import os
import warnings
from pathlib import Path
from unittest import mock

import gymnasium as gym
import h5py
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer

LEROBOT = Path(__file__).parents[1] / "fixtures/lerobot"
ODD_ONES = {3: "saturated", 5: "jerky", 7: "odd length", 9: "still", 11: "non-finite"}


def write_minari(root, buffers, **how):
    """Gives the dataset as Minari reads it. It lies in `root / "demo-v0"`."""
    with mock.patch.dict(os.environ, MINARI_DATASETS_PATH=str(root)), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return minari.create_dataset_from_buffers("demo-v0", buffers, **how)


def episode_buffer(observations, actions, rewards, terminated=False, **more):
    ends = [False] * (len(rewards) - 1)
    return EpisodeBuffer(
        observations=observations,
        actions=actions,
        rewards=list(rewards),
        terminations=[*ends, terminated],
        truncations=[*ends, not terminated],
        **more,
    )


def write_pendulum(root, **how):
    """12 episodes, with `ODD_ONES`. Every third succeeds."""
    env, random, buffers = gym.make("Pendulum-v1"), np.random.default_rng(0), []
    for number in range(12):
        oddity = ODD_ONES.get(number)
        steps = 8 if oddity == "odd length" else 40
        actions = np.sin(np.arange(steps) / 9 + number)
        actions = {"saturated": actions * 0 + 2, "jerky": random.uniform(-2, 2, steps)}.get(oddity, actions)
        actions = actions[:, None].astype(np.float32)
        first, (reached, rewards) = env.reset(seed=0)[0], zip(*(env.step(it)[:2] for it in actions), strict=True)
        observations = np.array([first] * (steps + 1) if oddity == "still" else [first, *reached])
        if oddity == "non-finite":
            observations[4, 1] = np.nan
        infos = {"success": (np.arange(steps + 1) == steps) & (number % 3 == 0)}
        buffers.append(episode_buffer(observations, actions, rewards, infos=infos, seed=number))
    write_minari(root, buffers, env=env, **how)
    return root / "demo-v0"


def write_d4rl(path):
    """Episodes of 3, 4 and 3 steps: terminated, timed out and unfinished."""
    steps = np.arange(10)
    with h5py.File(path, "w") as file:
        file["observations"] = np.stack([steps, -steps], axis=1).astype(np.float32)
        file["next_observations"] = file["observations"][()] + 0.5
        file["actions"], file["rewards"] = steps[:, None] / 10, steps.astype(np.float32)
        file["terminals"], file["timeouts"] = steps == 2, steps == 6
        file["infos/qpos"], file["metadata/algorithm"] = np.zeros((10, 4)), "SAC"
    return path


def write_robomimic(path):
    with h5py.File(path, "w") as file:
        data = file.create_group("data")
        data.attrs["env_args"] = json.dumps({"env_name": "Lift", "env_kwargs": {"control_freq": 20}})
        for number in 1, 2, 10:
            demo, steps = data.create_group(f"demo_{number}"), np.arange(number + 1)
            demo["actions"], demo["rewards"], demo["dones"] = np.zeros((len(steps), 7)), steps * 1.0, steps == number
            for name, values in ("obs", steps), ("next_obs", steps + 1):
                demo[f"{name}/robot0_eef_pos"] = np.tile(values[:, None], 3) * 1.0
                demo[f"{name}/agentview_image"] = np.tile(values[:, None, None, None], (16, 16, 3)).astype(np.uint8)
    return path


def write_chunks(folder, lengths, size=4):
    """One worker's episodes, whose rows count up, in DreamerV3's layout."""
    steps = np.concatenate([np.arange(length + 1) for length in lengths])
    rows, is_last = np.arange(len(steps)), np.append(steps[1:] == 0, True)
    columns = {"is_first": steps == 0, "is_last": is_last, "is_terminal": is_last, "reward": np.float32(steps > 0)}
    columns |= {"action": rows, "image": np.tile(rows[:, None, None, None], (16, 16, 3)).astype(np.uint8)}
    columns["dyn/deter"] = np.zeros((len(rows), 8))
    folder.mkdir(parents=True)
    for at, start in enumerate(range(0, len(rows), size)):
        for count, following in {(2, "0" * 22), (len(rows[start : start + size]), f"id{at + 1}")}:
            name = f"20260101T0000{at:02}F000000-id{at}-{following}-{count}.npz"
            np.savez_compressed(folder / name, **{key: it[start : start + count] for key, it in columns.items()})
    return folder
