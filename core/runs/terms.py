"""Which tags are a reward's terms, or causes that end episodes: by the run's stack, else by the tags' words."""

import re
from collections import defaultdict
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from .meanings import recognised, reward_terms, terminations
from .run import Run
from .stack import ValueScale
from .stacks import ANY_RUN, COUNTER_PREFIX
from .tags import EPISODE_RETURN_TAGS, return_rank

_NAMINGS = tuple(
    re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for pattern in (
        r"(?P<family>(.*[/_])?(rewards?|rew)(_(terms?|components?|parts|breakdown))?/)(?P<name>.+)",
        r"(?P<family>(.*/)?)(rewards?|rew|rwd|(?<=counters/)r)[_.](?P<name>[^/]+)",
        r"(?P<family>(.*/)?)(?P<name>(?![^/]*reward[_.][^/]*rew)[^/]+)(?<!episode)(?<!total)(?<!mean)_(reward|rew)",
        r"(?P<family>(.*/)?)(?P<name>([^/]+_(penalty|cost|bonus)|(penalty|cost|bonus)_[^/]+))",
    )
)
_CAUSE = re.compile(r"(.*[/_])?(terminations?|dones?|terminated)(_(reason|cause)s?)?/(?P<name>[^/]+)", re.IGNORECASE)
_STATISTIC = re.compile(r"[/_](mean|avg|(?P<spread>std|var|max|min|median))$", re.IGNORECASE)
_NOT_A_REWARD = re.compile(r"loss|hparam|gradient_penalty|reward_(model|scale|weight)|(scale|weight|coef)s?$", re.I)
_TOTALS = frozenset({"total", "sum", "all", "reward", "return", "episode"})
_PLAIN_WORD = re.compile(
    r"total|sum|all|rewards?|returns?|episodes?|episodic|ep|cum|cumulative|mean|avg|average|std|max|min|median"
    r"|best|last|final|running|moving|rolling|smoothed|raw|true|shaped|scaled|clipped|normali[sz]ed|discounted|batch"
    r"|train|training|eval|evaluation|test|val|rollout|per|steps?|iter|frame|time|epoch"
    r"|chosen|rejected|margins|accuracies"  # of preference training
    r"|ppo|trpo|dqn|ddqn|ddpg|sac|td|tqc|reinforce|random|baseline|expert|ours|seed|trial"
)
"""A name of only these says how the whole reward was measured, or whose it is."""


class TermTags(NamedTuple):
    tags: dict[str, str]
    """By the term's name."""
    scale: ValueScale | None
    """None where only the numbers can tell."""
    totals: tuple[str, ...] = ()
    """Tags beside the terms that are named like their sum."""


class _Member(NamedTuple):
    family: str
    name: str
    is_spread: bool


def term_tags(run: Run) -> TermTags | None:
    """Of several families, such as one for training and one for evaluation, the largest."""
    if family := reward_terms(run):
        return TermTags(family.tags, family.scale)
    if not (families := _families(run.series)):
        return None
    prefix = min(families, key=lambda prefix: (-len(families[prefix]), "eval" in prefix.lower(), prefix))
    named = {tag: member for tag in run.series if (member := _member(tag)) and member.family == prefix}
    totals = [tag for tag, member in named.items() if member.name.lower() in _TOTALS and not member.is_spread]
    return TermTags(families[prefix], None, tuple(totals))


def cause_tags(run: Run) -> dict[str, str]:
    """By the name of what ends an episode."""
    if family := terminations(run):
        return family.tags
    causes = {found["name"]: tag for tag in run.series if (found := _CAUSE.fullmatch(tag))}
    return causes if len(causes) > 1 else {}  # one alone has no share among others


def terms_among(tags: Collection[str]) -> set[str]:
    """The tags of terms and of their spreads, whichever runs they come from."""
    families = _families(tags)
    by_words = {tag for tag in tags if (it := _member(tag)) and it.name in families.get(it.family, ())}
    # Where no return is logged beside them, they may be returns themselves.
    if not any(return_rank(tag) or tag in EPISODE_RETURN_TAGS for tag in tags if tag not in by_words):
        by_words = set()
    patterns = [family.pattern for stack in (*recognised(tags), ANY_RUN) for family in stack.reward_terms]
    return by_words | {tag for tag in tags if any(fnmatchcase(tag, pattern) for pattern in patterns)}


def _families(tags: Collection[str]) -> dict[str, dict[str, str]]:
    """One name alone is no sign of a sum of terms, unless the environment itself reported it."""
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for tag in tags:
        if (member := _member(tag)) and not member.is_spread and _names_a_term(member.name):
            terms = families[member.family]
            terms[tag.removeprefix(member.family) if member.name in terms else member.name] = tag
    return {prefix: terms for prefix, terms in families.items() if len(terms) > 1 or prefix == COUNTER_PREFIX}


def _names_a_term(name: str) -> bool:
    return not all(map(_PLAIN_WORD.fullmatch, re.findall(r"[^\W\d_]+", name.lower().replace("a2c", ""))))


@lru_cache(maxsize=1 << 16)
def _member(tag: str) -> _Member | None:
    statistic = _STATISTIC.search(tag)
    plain = tag[: statistic.start()] if statistic else tag
    found = next(filter(None, (naming.fullmatch(plain) for naming in _NAMINGS)), None)
    if not found or _NOT_A_REWARD.search(plain):
        return None
    family = COUNTER_PREFIX if tag.startswith(COUNTER_PREFIX) else found["family"]
    return _Member(family, found["name"], bool(statistic and statistic["spread"]))
