"""What DQN and SAC do alike: play into a replay buffer, and learn from samples of it."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..checkpoints.replay_files import trim_to_budget
from ..config.built_in import ReplayConfig
from .algorithm import Algorithm
from .policy import uses_action_masks
from .replay import ReplayBuffer
from .replay_store import ReplayStore
from .state_files import as_tensors, weights_of

STEPS_PER_ITERATION = 100


class Batch(NamedTuple):
    inputs: Tensor
    actions: Tensor
    rewards: Tensor
    """Discounted and summed over up to `return_steps` steps."""
    reached: Tensor
    discounts: Tensor
    """Of the value of what was reached after those steps; 0 where the episode terminated."""
    forbidden: Tensor | None = None
    """The actions that the environment's mask ruled out in what was reached."""


class OffPolicyAlgorithm(Algorithm):
    settings: ReplayConfig
    target: nn.Module
    """A copy of the critic that lags behind it, so that what is learnt from holds still."""
    _largest_reward = 0.0

    @abstractmethod
    def _explore(self, at_random: bool) -> Tensor:
        """An action for each environment, on the CPU."""

    @abstractmethod
    def _update(self, batch: Batch, lr: float) -> dict[str, Tensor]:
        """One gradient step. Returns the numbers to log."""

    def _after_step(self, steps_before: int) -> None:
        """Follows each step of the environments, and its updates if it had any."""

    def _prepare_replay(self, critic: nn.Module, action_dtype: type) -> None:
        self.target = deepcopy(critic).requires_grad_(False)
        policy = self.policy
        self._buffer = ReplayBuffer(self.settings.buffer_size, policy.feature_space, policy.actions.shape, action_dtype)
        self._store = ReplayStore(self._buffer)

    def learn(self) -> dict[str, float]:
        """Where an iteration ends has no bearing on what is learnt, so it can end just where something is due."""
        settings, start = self.settings, self.env_steps
        intervals = (STEPS_PER_ITERATION, settings.steps, settings.eval_interval, settings.checkpoint_interval)
        measured: list[dict[str, Tensor]] = []
        self._largest_reward = 0.0  # in size, and as it is learnt from: over 1 - gamma, it bounds Q
        while not any(self.times_due(start, interval) for interval in intervals):
            before = self.env_steps
            self._play()
            if len(self._buffer) >= min(settings.learning_starts, settings.buffer_size):
                measured += self._train(self.times_due(before, settings.train_every) * settings.gradient_steps)
            self._after_step(before)
        if not measured:
            return {}
        means = {tag: float(torch.stack([each[tag] for each in measured]).mean()) for tag in measured[0]}
        means |= self._dormancy(start, self._last_inputs)
        return means | {"train/lr": settings.lr_at(self.env_steps), "train/largest_reward": self._largest_reward}

    def _play(self) -> None:
        features = self.features
        with torch.no_grad():
            actions = self._explore(at_random=self.env_steps < self.settings.learning_starts)
        rewards, reached, terminated, ended = self.act(actions)
        row = {"features": features, "actions": actions.numpy(), "rewards": rewards, "reached": reached}
        if self.reached_action_masks is not None:
            row["forbidden"] = ~self.reached_action_masks
        self._buffer.add(ended, terminated=terminated, **row)

    def _train(self, updates: int) -> list[dict[str, Tensor]]:
        if not updates:
            return []
        self.policy.set_training(True)
        lr = self.settings.lr_at(self.env_steps)
        measured = [self._update(self._sample(), lr) for _ in range(updates)]
        self.policy.set_training(False)
        # Before the next action, which an environment might choke on.
        self._check_finite({tag: float(value) for tag, value in measured[-1].items()})
        return measured

    def _sample(self) -> Batch:
        self.heartbeat()
        gamma, steps = self.settings.gamma, self.settings.return_steps
        rows = self._buffer.sample(self.settings.batch_size, self.random, steps)
        rewards = self.scaled_rewards(rows["rewards"]) * rows["taken"]
        self._largest_reward = max(self._largest_reward, float(np.abs(rewards).max()))
        self._last_inputs = self.policy.inputs(rows["features"])
        return Batch(
            self._last_inputs,
            self.tensor(rows["actions"]),
            self.tensor(gamma ** np.arange(steps) @ rewards),
            self.policy.inputs(rows["reached"]),
            self.tensor(gamma ** rows["taken"].sum(axis=0) * ~rows["terminated"]),
            self.tensor(rows["forbidden"]) if "forbidden" in rows and uses_action_masks(self.settings) else None,
        )

    def save_checkpoint(self, checkpoint_dir: Path) -> None:
        super().save_checkpoint(checkpoint_dir)
        self._store.save(Path(checkpoint_dir))

    def free_space(self, expendable: Sequence[Path]) -> None:
        trim_to_budget(expendable, self.settings.replay_disk_gb * 1e9)

    def state(self) -> dict[str, Any]:
        return super().state() | {"target": weights_of(self.target), "buffer": self._buffer.extent()}

    def restore(self, state: Mapping[str, Any], checkpoint: Path) -> list[int]:
        self.target.load_state_dict(as_tensors(state["target"]))
        if self.env_changed:  # what the old environment did says nothing of this one
            self._store.clear(state["buffer"]["end"])
        elif lost := self._store.restore(checkpoint, state["buffer"]):
            self.reporter.report_inexact_restore(f"{lost:,} steps of its replay buffer are no longer on disk")
        continued_envs = super().restore(state, checkpoint)
        if not len(continued_envs) == self.envs.count == len(state["envs"]["episodes"]):
            self._store.cut_episodes()
        return continued_envs
