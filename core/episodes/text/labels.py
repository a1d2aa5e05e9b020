"""Words for a text episode's reward and flags."""

import math

import numpy as np

from ...base.numbers import number_text
from .table import Conversation, TextEpisodes


def rank_text(conversation: Conversation) -> str:
    is_ranked = conversation.rank is not None and conversation.group_size > 1
    return f"#{conversation.rank} of {conversation.group_size}" * is_ranked


def outcome_text(conversation: Conversation) -> str:
    reward, advantage = conversation.episode.episode_return, conversation.advantage
    parts = (
        "" if reward is None else f"Reward {number_text(reward, 4)}",
        "" if math.isnan(advantage) else f"advantage {advantage:+.3g}",
    )
    return " · ".join(filter(None, parts)) or "No reward was logged"


def parts_text(conversation: Conversation) -> str:
    """Each reward function's value, with its weight where that is not 1, and then the other numbers."""
    parts = [
        f"{part_name(name)} {number_text(value, 4)}" + ("" if weight in (None, 1) else f" × {weight:g}")
        for name, value, weight in conversation.parts
    ]
    return " · ".join([*parts, *(f"{name} {number_text(value, 4)}" for name, value in conversation.numbers.items())])


def part_name(column: str) -> str:
    return column.removeprefix("rewards/")


def flags_text(conversation: Conversation) -> str:
    """What holds for the answer itself."""
    flags = {"Superseded by a resume": conversation.episode.superseded}
    flags["Cut off at the length limit"] = conversation.cut_off == 1
    return " · ".join(text for text, holds in flags.items() if holds)


def group_text(conversation: Conversation) -> str:
    """What holds for its group or its step."""
    notes = ["No spread: the whole group has one reward."] * conversation.has_no_spread
    if math.isnan(conversation.cut_off) and conversation.cut_share > 0:
        notes.append(f"{conversation.cut_share:.0%} of this step's answers were cut off; the log does not say which.")
    return " ".join(notes)


def flag_counts(texts: TextEpisodes) -> list[str]:
    flat, cut, unknown = np.unique(texts.groups[texts.no_spread]), texts.cut_off == 1, np.isnan(texts.cut_off)
    counts = [f"no spread in {len(flat):,} of {texts.groups.max() + 1:,} groups"] * bool(len(flat))
    return counts + ["at least " * bool(unknown.any()) + f"{cut.sum():,} cut off"] * bool(cut.any())
