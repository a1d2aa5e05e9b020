"""How to describe a training stack's tags. `stacks.py` holds the descriptions, and `meanings.py` applies them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from .steps import StepUnit


class Quantity(StrEnum):
    """What a curve measures. The values are shown to users."""

    ENTROPY = "entropy"
    NEGATIVE_ENTROPY = "minus the entropy"
    KL = "KL divergence"
    REFERENCE_KL = "KL divergence from the reference model"
    """It adds up over training, unlike that of one update."""
    VALUE_LOSS = "value loss"
    EXPLAINED_VARIANCE = "explained variance"
    Q_VALUE = "Q value"
    NEGATIVE_Q_VALUE = "about minus the Q value"
    LARGEST_REWARD = "size of the largest reward learnt from"
    DORMANT_SHARE = "share of dormant units"
    ACTION_STD = "action std"
    LEARNING_RATE = "learning rate"


class Hparam(StrEnum):
    """What a setting does, for those that a remedy may change. The values are shown to users."""

    LEARNING_RATE = "the learning rate"
    CRITIC_LEARNING_RATE = "the critic's learning rate"
    KL_LIMIT = "the limit on an update's KL divergence"
    CLIP_RANGE = "the clip range"
    ENTROPY_WEIGHT = "the weight of the entropy bonus"
    VALUE_WEIGHT = "the weight of the value loss"
    DISCOUNT = "the discount"
    TARGET_RATE = "the rate at which the target network follows"
    TARGET_INTERVAL = "the interval between updates of the target network"
    REWARD_NORMALIZATION = "the normalisation of rewards"
    OBSERVATION_NORMALIZATION = "the normalisation of observations"


class ValueScale(StrEnum):
    """How a family's values relate to an episode."""

    PER_EPISODE = "per episode"
    PER_SECOND = "per second"
    """The episode's sum over the seconds that an episode may last at most."""
    PER_STEP = "per step"


class Family(NamedTuple):
    """Tags that differ only in a name, for which the pattern's one `*` stands."""

    pattern: str
    scale: ValueScale = ValueScale.PER_EPISODE
    excluded: tuple[str, ...] = ()
    """Patterns of tags that fit but are no members, such as a total or a spread."""


class EpisodeTags(NamedTuple):
    """Curves with a point for every episode, as against means over episodes."""

    return_tag: str
    length_tag: str
    prefix: str
    """Of further values."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Counting:
    """Where a stack says how its counts relate. Keys are those of hparams; the first that a run has holds."""

    env_count_keys: tuple[str, ...] = ()
    rollout_length_keys: tuple[str, ...] = ()
    """The vector steps in an iteration."""
    counter_tag: str = ""
    """A curve of iterations against environment steps, or the other way round."""
    rate_tags: tuple[str, ...] = ()
    """Environment steps a second, then the times that make up an iteration."""
    resumes_its_count: bool = False
    """Whether a resumed launch logs on from its checkpoint's iteration, in a new folder, and plans from there."""
    resume_keys: tuple[str, ...] = ()
    """Set in a launch that began at a step which it does not log."""
    checkpoint_names: Mapping[str, StepUnit] = field(default_factory=dict)
    """By regular expression, in which `#` stands for the number: what that counts."""
    planned_keys: Mapping[str, StepUnit] = field(default_factory=dict)
    """By pattern: the length that was planned, and what it counts."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Stack:
    """In a pattern, `*` stands for any text. Of several tags or patterns, the most telling comes first."""

    name: str
    signs: tuple[str | tuple[str, ...], ...] = ()
    """A run is of this stack if it has one of these tags, or all the tags of one tuple."""
    formats: tuple[str, ...] = ()
    """Or if it was read in one of these formats."""
    step_unit: StepUnit | None = None
    """What the steps of its event files count. Other formats say that themselves."""
    step_units: Mapping[str, StepUnit] = field(default_factory=dict)
    """The exceptions, by pattern."""
    counting: Counting | None = None
    returns: tuple[str, ...] = ()
    """Tags of the mean return in training. They count in any run, as scripts borrow such names."""
    plain_returns: tuple[str, ...] = ()
    """The same, where the name may mean something else in a run of another stack."""
    evaluation_returns: tuple[str, ...] = ()
    episodes: EpisodeTags | None = None
    quantities: Mapping[str, Quantity | None] = field(default_factory=dict)
    """By pattern. None keeps tags from the patterns after it."""
    hparams: Mapping[str, Hparam] = field(default_factory=dict)
    """By the name that its users know, which may be the end of a longer key."""
    reward_terms: tuple[Family, ...] = ()
    terminations: tuple[Family, ...] = ()
    """A curve for each cause that ends episodes."""
