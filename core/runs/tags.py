"""What the names that different tools give their curves mean."""

import re

from .run import Run

EPISODE_RETURN_TAGS = (
    "episode/return",  # Rollscope
    "rollout/ep_rew_mean",  # Stable-Baselines3
    "charts/episodic_return",  # CleanRL
    "env_runners/episode_return_mean",  # RLlib
    "env_runners/episode_reward_mean",
    "episode_reward_mean",
    "AverageEpRet",  # Spinning Up
    "episode/score",  # DreamerV3
    "eprewmean",  # OpenAI Baselines
    "EpRewMean",
    "mean 100 episode reward",
    "monitor/r",
    "train/return",
    "train/reward",  # TorchRL's examples
    "rollout/return",
)
"""The usual names for the return of training episodes, the most telling first."""

COUNTER_PREFIX = "counters/"

_RETURN_LIKE = re.compile(r"return|reward|(?<![a-z])(rew|score)(?![a-z])|epret|eprew|^monitor/r$", re.IGNORECASE)


def is_return_like(tag: str) -> bool:
    return _RETURN_LIKE.search(tag) is not None


def return_tag(run: Run) -> str | None:
    """The tag that best says how well a run is doing."""
    usual = next((tag for tag in EPISODE_RETURN_TAGS if tag in run.series), None)
    return usual or min(filter(is_return_like, run.series), key=lambda tag: (len(tag), tag), default=None)


def natural_key(text: str) -> list[str | int]:
    """Sorts "seed2" before "seed10", whatever the letter case."""
    parts = re.split(r"([0-9]{1,30})", text.casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]
