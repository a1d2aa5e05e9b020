"""Which of a run's tags is its return: by its stack where that is known, else by the tags' words."""

import re
from functools import lru_cache
from typing import NamedTuple

from .meanings import stacks_of
from .run import Run
from .stacks import STACKS

_STACK_RETURN_TAGS = tuple(tag for stack in STACKS for tag in stack.returns)

EPISODE_RETURN_TAGS = (*_STACK_RETURN_TAGS, "train/return", "rollout/return", "train/reward")
"""The usual names for the return of training episodes, the most telling first."""

EVALUATION_RETURN_TAGS = tuple(tag for stack in STACKS for tag in stack.evaluation_returns)

_RETURN_LIKE = re.compile(r"return|reward|(?<![a-z])(rew|score)(?![a-z])|epret|eprew|^monitor/r$", re.IGNORECASE)
_WORD = re.compile(r"/|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_REWARD = _words("reward rewards rew")
_RETURN = _words("return returns ret score scores epret eprew")
_WHOLE_EPISODE = _RETURN | _words("episode episodes episodic ep cumulative cum total sum")
_EVALUATION = _words("eval evaluation evaluator test testing val valid validation")
_PLAIN = _words(
    "/ mean median avg average ave ema moving running rolling smoothed last per raw true undiscounted extrinsic "
    "train training rollout collection charts metrics stats stat env environment agent iter iteration epoch"
)
_ANOTHER_QUANTITY = _words(
    "max maximum min minimum p percentile quantile std stdev stddev var variance sem best worst highest lowest "
    "hist hparam hparams step steps timestep instant instantaneous batch buffer replay "
    "gail airl amp disc discriminator intrinsic curiosity icm rnd shaped shaping bonus penalty cost aux style "
    "discounted normalized normalised norm scaled scale clipped clip "
    "loss losses error pred predicted estimate imagined model target advantage value weight coef "
    "length len count frac time"
)
_SPREAD_OR_SHARE = _words("std stdev stddev var variance sem frac fraction ratio")


def is_return_like(tag: str) -> bool:
    return _RETURN_LIKE.search(tag) is not None


def is_spread_or_share(tag: str) -> bool:
    return any(word.lower() in _SPREAD_OR_SHARE for word in _WORD.findall(tag))


def is_evaluation(tag: str) -> bool:
    return any(word.lower() in _EVALUATION for word in _WORD.findall(tag))


def return_tag(run: Run) -> str | None:
    """The run's mean return: of training if it logs that, else of evaluation. None if no tag clearly is one."""
    if tags := [tag for tag in _STACK_RETURN_TAGS if tag in run.series]:
        # The curve that a recorder adds does not displace the trainer's own.
        return tags[1] if tags[0] == "episode/return" and run.kept_episodes and tags[1:] else tags[0]
    if tag := next((tag for stack in stacks_of(run) for tag in stack.plain_returns if tag in run.series), None):
        return tag
    ranked = sorted((rank, len(tag), tag) for tag in run.series if (rank := return_rank(tag)))
    # Several that only the user's own words tell apart are terms, or one for each agent.
    is_family = len(ranked) > 1 and ranked[0][0].is_qualified and ranked[0][0] == ranked[1][0]
    return ranked[0][2] if ranked and not is_family else None


class ReturnRank(NamedTuple):
    """Doubts about a tag being the mean return, the gravest first."""

    is_qualified: bool
    may_be_per_step: bool
    has_own_prefix: bool
    is_evaluation: bool
    is_median: bool
    is_unusual: bool


@lru_cache(maxsize=1 << 16)
def return_rank(tag: str) -> ReturnRank | None:
    """Lower is more surely the mean return. None for a maximum, a spread, a reward for one step, or one term."""
    words = [word.lower() for word in _WORD.findall(tag)]
    nouns = [place for place, word in enumerate(words) if word in _REWARD | _RETURN]
    if not nouns or not _ANOTHER_QUANTITY.isdisjoint(words):
        return None
    unknown = [place for place, word in enumerate(words) if word not in _REWARD | _WHOLE_EPISODE | _EVALUATION | _PLAIN]
    whole_episode = not _WHOLE_EPISODE.isdisjoint(words) or tag in EVALUATION_RETURN_TAGS
    # A word of the user's own may name a term, as in `reward_ctrl` and `forward_reward`, unless it is only a prefix.
    qualifiers = [place for place in unknown if "/" not in words[place : nouns[0]]]
    if qualifiers and _RETURN.isdisjoint(words) and (qualifiers[-1] >= nouns[0] - 1 or not whole_episode):
        return None
    return ReturnRank(
        bool(qualifiers),
        not whole_episode,
        bool(unknown),
        is_evaluation(tag),
        "median" in words,
        tag not in EPISODE_RETURN_TAGS,
    )


_NUMBER = re.compile(
    r"((?:(?<==)-)?(?:(?<![.v])[0-9]{1,30}(?:\.[0-9]{1,30})?(?:e-[0-9]{1,2}|e[0-9]{1,2}(?![a-z]))?(?![.0-9])|[0-9]{1,30}))"
)
"""The dots in layers.0.10 and v1.10 are no decimal points."""


def natural_key(text: str) -> list[str | float]:
    """Sorts "seed2" before "seed10" and "lr=3e-4" before "lr=0.001", whatever the letter case."""
    parts = _NUMBER.split(text.casefold())
    return [(int(part) if part.isdigit() else float(part)) if place % 2 else part for place, part in enumerate(parts)]
