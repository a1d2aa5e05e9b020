"""Scores a policy by greedy episodes, in environments of its own, so that training goes on as if it had not."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

import numpy as np
import torch
from gymnasium.vector.utils import batch_space, iterate
from numpy.typing import NDArray

from ....base.errors import describe
from ....envs.action_masks import MaskReader, stacked_masks
from ....envs.limits import step_limit
from ....envs.making import Env, layers_of
from ....envs.rendering import GuardedRendering
from ....envs.team.env import is_team
from ....envs.true_episodes import with_true_rewards
from ....envs.vector import SEED_LIMIT
from ....recording.counters import LIFE_LOST
from ....runs.agents import RETURN, REWARDS, agent_key
from ...reporter import Reporter
from ..policy import Policy, uses_action_masks
from .playing import LiveEpisode, cut_off_warning

FILMING_SHARE = 0.2
"""Of a run's time, what drawing without a GPU may take."""


class Evaluator:
    """Every evaluation of a run plays the same seeds, so that its scores and recorded episodes can be compared."""

    def __init__(self, make_env: Callable[..., Env], policy: Policy, seed: np.random.SeedSequence) -> None:
        self._make_env, self._policy = make_env, policy
        self._seeds = np.random.default_rng(seed).integers(SEED_LIMIT, size=policy.config.eval_episodes).tolist()
        self._envs: list[Env] = []
        self._made = ExitStack()
        self._began_s, self._filming_s = time.monotonic(), 0.0

    def evaluate(self, reporter: Reporter, step: int) -> None:
        while len(self._envs) < len(self._seeds):
            render = reporter.keeps_videos and not self._envs
            self._envs.append(with_true_rewards(self._made.enter_context(self._make_env(render=render))))
        for env in self._envs:
            self._policy.freeze_normalizers(env)
        config = self._policy.config
        first = LiveEpisode(
            self._envs[0],
            self._policy,
            self._seeds[0],
            max_steps=config.max_episode_steps,
            heartbeat=reporter.heartbeat,
            details={"gamma": config.gamma, "values_are_scaled": config.normalize_reward},
            on_render_failure=lambda error: reporter.note(
                f"episodes show the observation, because the environment could not render: {describe(error)}"
            ),
        )
        agents_paid: list[NDArray[np.float64]] = []
        others = self._envs[1:], self._policy, self._seeds[1:]
        returns, lengths, any_cut_off = play_together(*others, reporter.heartbeat, agents_paid)
        # Last, so that an evaluation that is given up leaves nothing.
        if reporter.keeps_videos and self._has_time_to_film(reporter, step):
            start_s = time.monotonic()
            signals = first.record(reporter.log_video, "eval", step)
            self._filming_s += time.monotonic() - start_s
        else:
            signals = first.play()
        if (first.was_cut_off or any_cut_off) and not config.max_episode_steps:
            reporter.note(f"in evaluation: {cut_off_warning(step_limit(self._envs[0]))}")
        score = float(np.mean([signals.returns[-1], *returns]))
        reporter.log_scalar("eval/return", score, step)
        reporter.log_scalar("eval/length", float(np.mean([signals.steps, *lengths])), step)
        if signals.agents:
            earned = np.sum([*signals.observations[REWARDS], *agents_paid], axis=0) / len(self._seeds)
            for agent, mean in zip(signals.agents, earned.tolist(), strict=True):
                reporter.log_scalar(f"eval/{agent_key(agent, RETURN)}", mean, step)
        reporter.report_score(score)

    def _has_time_to_film(self, reporter: Reporter, step: int) -> bool:
        config = self._policy.config
        is_slow = any(isinstance(each, GuardedRendering) and each.draws_slowly for each in layers_of(self._envs[0]))
        is_optional = is_slow and config.eval_every is None and step < config.steps
        if is_optional and self._filming_s > FILMING_SHARE * (time.monotonic() - self._began_s):
            reporter.note(
                "some evaluations have no video, as MuJoCo has no GPU to draw with. Set eval_every to film all"
            )
            return False
        return True

    def close(self) -> None:
        self._made.close()


@torch.no_grad()
def play_together(
    envs: Sequence[Env],
    policy: Policy,
    seeds: Sequence[int],
    heartbeat: Callable[[], None],
    agents_paid: list[NDArray[np.float64]] | None = None,
) -> tuple[list[float], list[int], bool]:
    """The return and length of a greedy episode in each environment, and whether any had to be cut off.

    One pass of the network serves them all. Of a team, `agents_paid` gets the agents' rewards at every step.
    """
    if not envs:
        return [], [], False
    transform, batched = policy.preprocessor.transform, batch_space(policy.action_space, len(envs))
    starts = [env.reset(seed=seed) for env, seed in zip(envs, seeds, strict=True)]
    features = np.stack([transform(observation) for observation, _ in starts])
    readers = [MaskReader(env) for env in envs if uses_action_masks(policy.config)]
    masks = [reader.read(*start) for reader, start in zip(readers, starts, strict=False)]
    returns, lengths = [0.0] * len(envs), [0] * len(envs)
    playing, memory = set(range(len(envs))), None
    for _ in range(step_limit(envs[0], policy.config.max_episode_steps)):
        heartbeat()
        distribution, memory = policy.allowed_choices(policy.inputs(features), memory, stacked_masks(masks))
        actions = list(iterate(batched, policy.actions.to_env(distribution.mode())))
        for index in sorted(playing):
            observation, reward, terminated, truncated, info = envs[index].step(actions[index])
            features[index] = transform(observation)
            if readers:
                masks[index] = readers[index].read(observation, info)
            returns[index] += np.asarray(reward, np.float64).item()
            lengths[index] += 1
            if agents_paid is not None and is_team(policy.observation_space):
                agents_paid.append(observation[REWARDS])
            if memory is not None and LIFE_LOST in info:  # as in training
                memory[index] = 0.0
            if terminated or truncated:
                playing.remove(index)
        if not playing:
            break
    return returns, lengths, bool(playing)
