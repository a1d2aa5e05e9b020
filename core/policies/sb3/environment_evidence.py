"""What a model remembers of its environment, against the one that it is to play in.

No file names the wrappers or keywords of a plain Stable-Baselines3 training, but its zip keeps traces of them.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from ...envs.limits import LONGEST_EPISODE, step_limit
from ...envs.making import Env
from ...runs.signals import EpisodeSignals
from ..mismatches import Mismatch
from ..saved_policy import SavedPolicy
from .normalizers import NormalizerChoice, doubtful_normalizer, foreign_normalizer, lost_normalizer
from .pairing import last_transition
from .state import Batch, ModelState, Statistics
from .transitions import EnvironmentTrial

FEWEST_AT_LIMIT, LEAST_SHARE_AT_LIMIT = 3, 0.2
"""Episodes of the greatest length, for that to be taken for a time limit."""


class EnvironmentEvidence:
    """It may step the environment, and `has_stepped` then says so.

    :param saved: The model, with the user's choices.
    :param env: With all wrappers.
    :param act: From an observation to a sampled action. None where it needs masks: random actions may be illegal.
    :param play: Plays a greedy episode of at most so many steps.
    """

    def __init__(
        self, saved: SavedPolicy, env: Env, act: Callable[[Any], object] | None, play: Callable[[int], EpisodeSignals]
    ) -> None:
        self._saved, self._env, self._act, self._play = saved, env, act, play
        self._model = ModelState.read(saved.checkpoint)
        self.has_stepped = False

    def mismatches(self, choice: NormalizerChoice, trained_for: spaces.Space[Any]) -> Iterator[Mismatch]:
        """Those that it shows.

        :param choice: Of its normaliser.
        :param trained_for: The model's observation space.
        """
        if choice.is_unsure:
            yield from self._of_normalizer(choice)
        yield from self._of_observation_wrapper(trained_for, has_statistics=choice.file is not None)
        yield from self._of_time_limit()

    def _trial(self, batch: Batch) -> EnvironmentTrial | None:
        """None where the environment's observations have another layout, as beneath a frame stack."""
        space = self._env.observation_space
        parts = space.spaces if isinstance(space, spaces.Dict) else {"": space}
        if (
            self._act
            and batch
            and all(key in parts and parts[key].shape == part.shape[1:] for key, part in batch.items())
        ):
            self.has_stepped = True
            return EnvironmentTrial(self._env, self._act, sorted(batch))
        return None

    def _of_normalizer(self, choice: NormalizerChoice) -> Iterator[Mismatch]:
        model = self._model
        if choice.file:
            before, after = last_transition(model, Statistics.read(choice.file))
            if (trial := self._trial(before)) and trial.is_no_transition(before, after, in_most=True):
                yield foreign_normalizer(model.file, choice.file)
            return
        seen, raw = model.last_observations()
        # VecNormalize gives nothing but float32.
        if trial := self._trial({key: part for key, part in seen.items() if key in raw and part.dtype == np.float32}):
            if trial.is_no_transition(raw, seen):
                yield lost_normalizer(model.file)
            elif not (choice.is_given or trial.is_transition(raw, seen)):
                yield doubtful_normalizer(model.file, "its last observation could be a raw or a normalised one")

    def _of_observation_wrapper(self, trained_for: spaces.Space[Any], has_statistics: bool) -> Iterator[Mismatch]:
        """Gymnasium's `NormalizeObservation` leaves a Box of float32 without bounds."""
        if not (isinstance(trained_for, spaces.Box) and trained_for.dtype == np.float32):
            return
        if trained_for.bounded_below.any() or trained_for.bounded_above.any():
            return
        title, seen = self._saved.env_title, self._model.last_observations()[0]
        if self._env.observation_space.dtype != np.float32:
            cause = f"was trained for observations of float32, but {title} gives {self._env.observation_space.dtype}"
        elif (
            not (has_statistics or self._saved.mismatches) and (trial := self._trial(seen)) and trial.cannot_give(seen)
        ):
            cause = f"last saw an observation that {title} does not give"
        else:
            return
        hint = (
            "Name the wrappers that it was trained with (--wrapper); NormalizeObservation needs its statistics restored"
        )
        yield Mismatch(f"it {cause}", f"{self._model.file.name} {cause}. {hint}")

    def _of_time_limit(self) -> Iterator[Mismatch]:
        lengths, limit = self._model.episode_lengths(), step_limit(self._env)
        name, title, longest = self._model.file.name, self._saved.env_title, max(lengths, default=0)
        # A wrapper that repeats actions makes a monitor count other steps than the policy's.
        if longest > limit != LONGEST_EPISODE and not self._saved.wrappers:
            cause = f"was trained on episodes of up to {longest:,} steps, but {title} ends them after {limit:,}"
            hint = "Register an environment with its limit in a plugin, and name that (--plugin, --env)"
            yield Mismatch(f"it {cause}", f"{name} {cause}. {hint}")
        elif longest < limit and lengths.count(longest) >= max(FEWEST_AT_LIMIT, LEAST_SHARE_AT_LIMIT * len(lengths)):
            # The task itself may end them there, or thereabouts.
            self.has_stepped = True
            trial = self._play(steps := min(2 * longest, limit))
            if trial.steps == steps and not trial.terminated:
                cause = f"was trained on episodes that ended after {longest:,} steps, but {title} goes on"
                yield Mismatch(f"it {cause}", f'{name} {cause}. Name its limit (--wrapper "TimeLimit({longest})")')
