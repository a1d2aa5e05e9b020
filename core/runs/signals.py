"""What happened at each step of a recorded episode."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .series import Floats

NO_REWARDS, NO_ENDING, LAST_FRAME_REPEATS = "no_rewards", "no_ending", "last_frame_repeats"
"""Details of a dataset's episode, which say what is only filled in: rewards of 0, `terminated`, the last frame."""
STORED_AT = "stored_at"
"""Another: the format, the path and the number with which it is opened."""


def without_rounding_error(returns: Floats) -> Floats:
    """Rewards such as 1 and ten times -0.1 cancel, but their floats add up to 1e-16."""
    return np.where(abs(returns) < 1e-13, 0.0, returns)


@dataclass(frozen=True, eq=False)
class EpisodeSignals:
    """An episode of n steps has n + 1 frames.

    Frame 0 is the reset. Action i is chosen in frame i, earns reward i, and leads to frame i + 1, so the last frame
    has neither. The return at frame i is the sum of the rewards before it.

    Observations and actions are keyed by their path within a Tuple or Dict space, joined with "/". The key of a
    plain space is "".

    :param rewards: n of them.
    :param actions: n each, as the environment was given them.
    :param observations: n + 1 each, as the environment gave them.
    :param values: n + 1 value estimates.
    :param action_probabilities: n x actions, for a discrete action space.
    :param counters: n + 1 each, reward terms among them; NaN before a counter first appears.
    :param terminated: False when it was cut off.
    :param seed: What the environment was reset with.
    :param action_names: Where the environment has them: of a Discrete space's choices, or of a Box's elements.
    :param details: JSON-like notes on how it was played, such as the discount or the checkpoint.
    :param action_masks: n + 1: the actions that the environment allowed, where the policy asked.
    :param agents: The names of a team's agents. `rewards` and `values` are then the sums of theirs.
    :param agent_values: n + 1 x agents; NaN where one is absent.
    :param agent_probabilities: n x agents x actions; NaN beyond an agent's own actions.
    :param observation_names: Of the first elements of a vector, where they are known.
    :param element_names: The same by key, for a dataset's observations and actions.
    :param task: What was asked for, in words, where a dataset says.
    """

    rewards: Floats
    actions: Mapping[str, NDArray[Any]]
    observations: Mapping[str, NDArray[Any]]
    values: Floats | None = None
    action_probabilities: Floats | None = None
    counters: Mapping[str, Floats] = field(default_factory=dict)
    terminated: bool = False
    seed: int | None = None
    action_names: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    action_masks: NDArray[np.bool_] | None = None
    agents: tuple[str, ...] = ()
    agent_values: Floats | None = None
    agent_probabilities: Floats | None = None
    observation_names: tuple[str, ...] = ()
    element_names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    task: str = ""

    @property
    def steps(self) -> int:
        """n."""
        return len(self.rewards)

    @cached_property
    def returns(self) -> Floats:
        """n + 1: the return so far in each frame."""
        return without_rounding_error(np.concatenate([[0.0], np.cumsum(self.rewards)]))
