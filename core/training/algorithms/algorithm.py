"""What all algorithms do alike: step environments, evaluate, and save and restore their state."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ...envs.action_masks import Mask, stacked_masks
from ...envs.making import Env, make_env
from ...envs.vector import TrainingEnvs
from ...models.normalizers import RewardNormalizer
from ..checkpoints.replay_files import TRAINER_FILE
from ..code_names import name_of
from ..config.algorithm_config import AlgorithmConfig
from ..config.devices import find_device
from ..execution.env_processes import ProcessEnvs
from ..reporter import RunFailedError
from ..trainable import PARENT_ENV, BuiltInTrainable
from .dormancy import dormant_by_layer
from .episodes.evaluation import Evaluator
from .episodes.keeping import EpisodeKeeper
from .optimiser import Adam
from .policy import Policy, uses_action_bounds, uses_action_masks
from .state_files import as_tensors, read_state, write_state
from .team.policy import new_policy

DORMANCY_MEASUREMENTS = 50
DORMANCY_INPUTS = range(32, 257)
"""How many inputs a measurement takes. With fewer, units that rarely fire would count as dormant."""


class Transition(NamedTuple):
    """What one step of every environment led to."""

    rewards: NDArray[np.float64]
    reached: NDArray[Any]
    """The features that followed the actions; where an episode ended, its last, not the next one's first."""
    terminated: NDArray[np.bool_]
    """Nothing more can be earned. An episode that was only cut off keeps the value of the state that it reached."""
    ended: NDArray[np.bool_]


class Algorithm(BuiltInTrainable, ABC):
    """Trains a `Policy`. Subclass it in a plugin file, or in a package with the entry point `rollscope.algorithms`.

    A subclass names its `config_class` and `policy_class`, and defines `prepare` and `learn`. Rollscope makes the
    environments and the policy, logs episodes, evaluates, and saves the weights, optimisers and generators. For a run
    to repeat and resume exactly, draw only from `generator` and `random`, and extend `state` and `restore` with
    whatever else lasts from one `learn` to the next.
    """

    config_class: ClassVar[type[AlgorithmConfig]]
    """Holds its name and its settings."""
    policy_class: ClassVar[type[Policy]]
    """The `Policy` that it trains."""

    settings: AlgorithmConfig
    """This run's instance of `config_class`."""
    policy: Policy
    """This run's instance of `policy_class`."""
    features: NDArray[Any]
    """Each environment's present observation, preprocessed. `policy.inputs` turns it into the networks' inputs."""
    action_masks: Mask | None
    """The actions that each environment allows now. None unless it has masks and a setting `use_action_masks` is on."""
    reached_action_masks: Mask | None
    """The same for what the last `act` reached."""
    env_steps: int
    """Steps taken so far, summed over all environments."""
    generator: torch.Generator
    """The run's seeded source of random numbers for torch. It is on the CPU, whatever the device."""
    random: np.random.Generator
    """The run's seeded source of random numbers for numpy."""
    device: torch.device
    """Where the networks run, as the setting `device` chose."""
    optimisers: dict[str, Adam]
    """What `add_optimiser` has made, by name."""
    env_changed: bool = False
    """Whether the checkpoint being restored is from another environment, so that its experience must be dropped."""

    def __init__(self) -> None:
        self.optimisers = {}
        self._resources = ExitStack()

    @abstractmethod
    def prepare(self) -> None:
        """Makes the optimisers with `add_optimiser`, and whatever else learning needs. The policy exists by now."""

    @abstractmethod
    def learn(self) -> dict[str, float]:
        """Plays some steps with `act`, and learns from them. Returns the numbers to log, by tag.

        Evaluations and checkpoints come between two calls. In a long update, call `heartbeat` often.
        """

    def add_optimiser(
        self,
        name: str,
        parameters: Iterable[torch.Tensor],
        *,
        max_grad_norm: float | None = None,
        epsilon: float = 1e-8,
    ) -> Adam:
        """An Adam that checkpoints hold. Its `minimise(loss, lr)` takes one gradient step.

        :param name: Its key in `optimisers` and in checkpoints.
        :param parameters: What it changes.
        :param max_grad_norm: Longer gradients are scaled down to this; 0 for off. By default, the setting.
        :param epsilon: Added to the denominator of Adam's update, for stability.
        """
        limit = self.settings.max_grad_norm if max_grad_norm is None else max_grad_norm
        self.optimisers[name] = Adam(parameters, limit, epsilon)
        return self.optimisers[name]

    def setup(self, config: dict[str, Any]) -> None:
        self.settings = settings = self.config_class.from_saved(config)
        self.device = find_device(settings.device)
        for_torch, for_numpy, for_envs, for_evaluation = np.random.SeedSequence(settings.seed).spawn(4)
        self.generator = torch.Generator().manual_seed(int(for_torch.generate_state(1)[0]))
        self.random = np.random.default_rng(for_numpy)

        self._env_source, self._parent_env = config["env"], config.get(PARENT_ENV)
        make = self._env_maker(settings.max_episode_steps)
        masked = uses_action_masks(settings)
        copies = partial(ProcessEnvs, settings.env_processes, config["env"]) if settings.env_processes else TrainingEnvs
        self.envs = envs = copies(make, settings.n_envs, for_envs, settings.keep_episodes, masked)
        self._resources.callback(envs.close)
        self._keeper = self._resources.enter_context(closing(EpisodeKeeper(envs, make, settings)))
        action_space = envs.bounded_action_space if uses_action_bounds(settings) else envs.action_space
        spaces = envs.observation_space, action_space
        self.policy = new_policy(self.policy_class, settings, *spaces, self.device, self.generator)
        self._evaluator = self._resources.enter_context(closing(Evaluator(make, self.policy, for_evaluation)))
        self._reward_scale = RewardNormalizer(settings.n_envs, settings.gamma) if settings.normalize_reward else None

        self.env_steps = 0
        self._evaluated_at: int | None = None
        self._see(envs.observations())
        self.prepare()

    def _env_maker(self, limit: int) -> Callable[..., Env]:
        settings = self.settings
        return partial(make_env, self._env_source, settings.env_kwargs, limit, trust=True, wrappers=settings.wrappers)

    def step(self) -> dict[str, Any]:
        before = self.env_steps
        metrics = self.learn()
        if not isinstance(metrics, Mapping):
            raise TypeError(f"{type(self).__name__}.learn() must return a dict of numbers, not {metrics!r}")
        if self.env_steps == before:
            raise RunFailedError(f"{type(self).__name__}.learn() played no step: each call must call act()")
        self._check_finite(metrics)
        self._check_weights()
        # The first evaluation comes at once, so that there is an episode to watch while the run gets going.
        if self.settings.eval_interval and (before == 0 or self.times_due(before, self.settings.eval_interval)):
            self._evaluate()
        if self.times_due(before, self.settings.checkpoint_interval):
            self.reporter.ask_for_checkpoint()
        return {"timesteps_total": self.env_steps, **metrics}

    def finish(self) -> None:
        if self._evaluated_at != self.env_steps:
            self._evaluate()

    def cleanup(self) -> None:
        self._resources.close()

    def _evaluate(self) -> None:
        self.policy.env_statistics = self.envs.observation_statistics()
        self.reporter.evaluation_pending = True
        with self.reporter.given_up_at_a_stop():
            self._evaluator.evaluate(self.reporter, self.env_steps)
            self._evaluated_at, self.reporter.evaluation_pending = self.env_steps, False

    def times_due(self, since: int, interval: int) -> int:
        """How many multiples of an interval `env_steps` has reached, for work that is due every so many steps.

        :param since: An earlier value of `env_steps`.
        :param interval: In environment steps; 0 for never.
        """
        return self.env_steps // interval - since // interval if interval else 0

    def _dormancy(self, since: int, inputs: torch.Tensor) -> dict[str, float]:
        """That of the worst layer, since one dormant layer is enough to blind a network."""
        is_due = self.times_due(since, max(self.settings.steps // DORMANCY_MEASUREMENTS, 1))
        if not is_due or len(inputs) < DORMANCY_INPUTS[0]:
            return {}
        shares = dormant_by_layer(self.policy, inputs[:: math.ceil(len(inputs) / DORMANCY_INPUTS[-1])])
        return {"train/dormant_share": max(shares.values())} if shares else {}

    def _see(self, observations: object) -> None:
        self.features = self.policy.preprocessor.transform_batch(observations)
        self.action_masks = self.reached_action_masks = self.envs.masks()
        if self.policy.normalizer:
            self.policy.normalizer.update(self.features)

    def act(self, actions: object) -> Transition:
        """Steps every environment, and moves `features` on to where the next actions are chosen.

        Returns arrays with an entry for each environment: `rewards`; `ended`, where an episode is over and the next has
        begun; `terminated`, where it was not merely cut off; and `reached`, the features that the action led to.

        :param actions: One for each of the `settings.n_envs` environments, as a distribution samples them.
        """
        self.heartbeat()
        observations, rewards, terminated, truncated, episodes = self.envs.step(self.policy.actions.to_env(actions))
        if not math.isfinite(total := rewards.sum()):
            self._check_weights()
            self._check_finite({"the environment's reward": total})
        self.env_steps += self.envs.count
        self._see(observations)
        reached = self.features.copy() if episodes else self.features
        for episode in episodes:
            reached[episode.env_index] = self.policy.preprocessor.transform(episode.last_observation)
            self._keeper.log(self.reporter, self.env_steps, episode)
        if episodes:
            last_masks = {episode.env_index: episode.last_mask for episode in episodes}
            self.reached_action_masks = stacked_masks(
                [last_masks.get(n, self.envs[n].mask) for n in range(self.envs.count)]
            )
        ended = terminated | truncated
        if self._reward_scale:
            self._reward_scale.update(rewards, ended)
        return Transition(rewards, reached, terminated, ended)

    def scaled_rewards(self, rewards: NDArray[Any]) -> NDArray[Any]:
        """What to learn from: the rewards, scaled if the setting `normalize_reward` is on.

        :param rewards: As `act` gave them.
        """
        return self._reward_scale(rewards) if self._reward_scale else rewards

    def tensor(self, array: NDArray[Any]) -> torch.Tensor:
        """An array as a tensor on the run's device. It is never float64, which Apple's GPUs lack.

        :param array: It may share its memory with the tensor.
        """
        return torch.from_numpy(array.astype(np.float32) if array.dtype == np.float64 else array).to(self.device)

    def _check_finite(self, metrics: Mapping[str, float]) -> None:
        for name, value in metrics.items():
            if not math.isfinite(value):
                shown = "NaN" if math.isnan(value) else "infinite"
                raise RunFailedError(f"{name} became {shown} at step {self.env_steps:,}")

    def _check_weights(self) -> None:
        largest = torch.stack([parameter.detach().abs().max() for parameter in self.policy.networks.parameters()])
        self._check_finite({"a weight": float(largest.max())})

    def save_checkpoint(self, checkpoint_dir: Path) -> None:
        self.policy.env_statistics = self.envs.observation_statistics()
        self.policy.save(Path(checkpoint_dir))
        write_state(Path(checkpoint_dir) / TRAINER_FILE, self.state())

    def load_checkpoint(self, checkpoint: Path) -> None:
        """Settings are no part of the state, so whatever a fork changed stays changed."""
        self.policy.restore(Path(checkpoint))
        state = read_state(Path(checkpoint) / TRAINER_FILE)
        is_replaced = self._is_env_replaced(state)
        if is_replaced:
            self.reporter.note("it has another environment than its parent, and takes over none of that one's steps")
        self.env_changed = is_replaced or not self._has_same_task(state)
        self.restore(state, Path(checkpoint))

    def _is_env_replaced(self, state: Mapping[str, Any]) -> bool:
        """Whether a fork has another id or function than its parent."""
        source, parents = self._env_source, self._parent_env
        if parents is None:
            return False
        if isinstance(source, str) or isinstance(parents, str):
            return bool(source != parents)
        if (function := name_of(source)).name != parents.name:
            return True
        if not self._has_same_task(state):
            return False
        # A name says nothing of a lambda, a closure or a namesake in another file: those are told by how they play.
        is_in_doubt = function.is_local or function != parents
        make = self._env_maker(state["env_settings"][1])
        return self.envs.differs_from(state["envs"], make if is_in_doubt else None)

    def _has_same_task(self, state: Mapping[str, Any]) -> bool:
        saved = {"env_kwargs": state["env_settings"][0], "wrappers": state.get("wrappers", "")}
        return self.settings.has_same_task(self.settings.changed(saved))

    def _env_settings(self) -> list[Any]:
        return [self.settings.env_kwargs, self.settings.max_episode_steps]

    def state(self) -> dict[str, Any]:
        """What a checkpoint holds beside the policy. Add JSON values, arrays and tensors to `super().state()`."""
        return {
            "env_steps": self.env_steps,
            "evaluated_at": self._evaluated_at,
            "owes_evaluation": self.reporter.evaluation_pending,
            "optimisers": {name: optimiser.state() for name, optimiser in self.optimisers.items()},
            "reward_scale": self._reward_scale.state_dict() if self._reward_scale else None,
            "seed": self.settings.seed,
            "generator": self.generator.get_state(),
            "random": self.random.bit_generator.state,
            "env_settings": self._env_settings(),
            "wrappers": self.settings.wrappers,
            "envs": self.envs.state(),
        }

    def restore(self, state: Mapping[str, Any], checkpoint: Path) -> list[int]:
        """Takes the state back, after `prepare`. Returns, from `super()`, which environments go on with their episode.

        :param state: What `state` gave, with arrays in place of tensors. A fork may have other settings by now.
        :param checkpoint: Its folder.
        """
        self.env_steps, self._evaluated_at = state["env_steps"], state["evaluated_at"]
        self.reporter.evaluation_pending = state.get("owes_evaluation", False)
        for name, optimiser in self.optimisers.items():
            optimiser.restore(state["optimisers"][name])
        if self._reward_scale and state["reward_scale"]:
            self._reward_scale.load_state_dict(as_tensors(state["reward_scale"]))
        if state["seed"] == self.settings.seed:
            self.generator.set_state(torch.from_numpy(state["generator"]))
            self.random.bit_generator.state = state["random"]
            self.envs.restore_seeds(state["envs"])
        continued_envs: list[int] = []
        if not self.env_changed and state["env_settings"] == self._env_settings():
            continued_envs = self.envs.restore_episodes(state["envs"])
            if len(continued_envs) < min(self.envs.count, len(state["envs"]["episodes"])):
                self.reporter.report_inexact_restore(
                    "the environment did not repeat an episode from its seed and actions, so that one began afresh"
                )
        else:
            self.envs.restore_statistics(state["envs"])
        if self.envs.lacks_statistics(state["envs"]):
            self.reporter.report_inexact_restore(
                "it does not hold the statistics of the environment's normalising wrappers, so they began afresh"
            )
        self.features = self.policy.preprocessor.transform_batch(self.envs.observations())
        self.action_masks = self.envs.masks()
        return continued_envs
