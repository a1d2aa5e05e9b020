"""Episode logs of random play, and the truth to hold their replays against."""

from copy import deepcopy

import gymnasium as gym

import rollscope as rs
from rollscope.core.envs.capture import EpisodeCapture, describe_env
from rollscope.core.envs.making import is_registered
from rollscope.core.formats.episode_log.writing import EpisodeLogWriter


def made(env_id, steps=12, **kwargs):
    assert is_registered(env_id)
    return gym.make(env_id, max_episode_steps=steps, **kwargs)


def keep_random_play(env, folder, episodes=3, change_header=dict):
    """Gives the run, and for each episode the observations and rewards that the player saw."""
    log, played, steps = EpisodeLogWriter(folder / "a.episodes", {"env": change_header(describe_env(env))}), [], 0
    env = EpisodeCapture(env, lambda trace: log.add(trace, steps))
    env.action_space.seed(0)
    for number in range(episodes):
        observations, rewards, ended = [deepcopy(env.reset(seed=None if number else 1)[0])], [], False
        while not ended:
            steps += 1
            observation, reward, terminated, truncated, _ = env.step(env.action_space.sample())
            observations.append(deepcopy(observation))
            rewards.append(float(reward))
            ended = terminated or truncated
        played.append((observations, rewards))
    log.close()
    return rs.load(folder)[0], played
