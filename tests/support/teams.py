"""A small PettingZoo environment with all that makes a team awkward."""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

import rollscope as rs

SHIFTS = {"early": range(3), "late": range(2, 6), 7: range(6)}
"""The steps in which each agent acts."""
QUICK = {"n_envs": 2, "n_steps": 9, "n_epochs": 1, "batch_size": 18, "hidden": [8], "eval_episodes": 2}


class Shifts(ParallelEnv):
    """The first agent terminates, the second joins, and the last has other spaces. Two of them are cut off.

    "early" earns 1 for naming its cue, and "late" for naming the next number. Their masks forbid the third choice.
    Agent 7 pays 1 a step whatever it does.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    possible_agents = list(SHIFTS)  # noqa: RUF012

    def __init__(self, render_mode=None):
        self.render_mode, self.np_random = render_mode, np.random.default_rng()

    def observation_space(self, agent):
        return spaces.Dict(time=spaces.Box(0, 6, (1,))) if agent == 7 else spaces.Discrete(3)

    def action_space(self, agent):
        return spaces.Box(1, 2, (2,)) if agent == 7 else spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.np_random = self.np_random if seed is None else np.random.default_rng(seed)
        self.time, self.monitors = 0, {agent: rs.Monitor() for agent in SHIFTS}
        return self._look([])

    def step(self, actions):
        assert list(actions) == self.agents
        rewards = {7: -1.0}
        for agent in set(actions) - {7}:
            assert actions[agent] != (self.cue + 2) % 3
            rewards[agent] = float(actions[agent] == (self.cue + (agent == "late")) % 3)
            self.monitors[agent].add("answers")
        self.time += 1
        observations, infos = self._look(self.agents)
        terminated = {agent: agent == "early" and agent not in self.agents for agent in observations}
        return observations, rewards, terminated, dict.fromkeys(observations, self.time == 6), infos

    def render(self):
        return np.full((16, 16, 3), 40 * self.time, np.uint8)

    def _look(self, before):
        self.agents, self.cue = [each for each in SHIFTS if self.time in SHIFTS[each]], self.np_random.integers(3)
        shown = dict.fromkeys([*before, *self.agents])
        seen = {agent: {"time": np.float32([self.time])} if agent == 7 else self.cue for agent in shown}
        mask = (np.arange(3) != (self.cue + 2) % 3).astype(np.int8)
        return seen, {agent: {"action_mask": mask, "monitor": self.monitors[agent]} for agent in shown}


parallel_env = Shifts


def team_run(folder, **settings):
    return rs.train("support.teams", steps=36, out=folder, **{"eval_every": 18} | QUICK | settings)
