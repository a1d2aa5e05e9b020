"""What the columns of a table of samples mean."""

import math
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ...runs.text_episode import Turn
from .turns import ASSISTANT, REASONING, TOOL_CALL, plain_text, turns_of

PROMPTS = ("prompt", "input", "query", "question", "problem", "instruction")
ANSWERS = ("completion", "output", "response", "generation", "answer")
CONVERSATIONS = ("messages", "conversation", "conversations")
STEPS = ("step", "global_step", "training_step", "iteration")
REWARDS = ("reward", "score", "total_reward", "return")
PARTS = ("rewards", "reward_components")
GROUPS = ("group", "group_id")
CUT_FLAGS = ("truncated", "is_truncated", "cut_off")
ADVANTAGE = "advantage"
TOKENS = "completion_tokens"
_TOKEN_IDS = ("completion_ids", "response_ids")
_FINISH_REASONS = ("finish_reason", "stop_reason", "done_reason")
_CUT_BY_REASON = dict.fromkeys(["length", "max_tokens", "max_output_tokens", "model_length"], 1.0) | dict.fromkeys(
    ["stop", "stop_sequence", "eos", "eos_token", "end_turn", "tool_calls", "tool_use"], 0.0
)
_VERL_UID = re.compile(r"(.+)_[0-9]+_[0-9]+")
"""The prompt's id, the session and the index."""
_MODELS_ROLES = (ASSISTANT, REASONING, TOOL_CALL)


class Sample(NamedTuple):
    """NaN stands for what the row does not say."""

    prompt: list[Turn]
    answer: list[Turn]
    step: float
    reward: float
    reward_name: str
    """Its column, which stays among `numbers`: in TRL it may be a reward function of that name."""
    cut_off: float
    group: str
    numbers: dict[str, float]
    """Its other numbers. A reward function's are under `rewards/NAME`, where the row says that it is one."""
    notes: dict[str, str]
    """Its other texts, such as the ground truth."""


def are_sample_columns(names: Collection[str]) -> bool:
    lowered = {name.lower() for name in names}
    return not lowered.isdisjoint(CONVERSATIONS) or not (lowered.isdisjoint(PROMPTS) or lowered.isdisjoint(ANSWERS))


def sample_of(row: Mapping[str, object]) -> Sample | None:
    """None where it has no text."""
    cells = {name: value for name, value in row.items() if value is not None}
    names = {name.lower(): name for name in cells}

    def take(choices: tuple[str, ...]) -> object:
        return next((cells.pop(names[choice]) for choice in choices if choice in names), None)

    if isinstance(messages := take(CONVERSATIONS), list | tuple | str) and (turns := turns_of(messages, "text")):
        start = next((at for at, turn in enumerate(turns) if turn.role in _MODELS_ROLES), len(turns))
        prompt, answer = turns[:start], turns[start:] or turns_of(take(ANSWERS[:-1]), "completion")
    else:
        prompt, answer = turns_of(take(PROMPTS), "prompt"), turns_of(take(ANSWERS), "completion")
    if not (prompt or answer):
        return None
    step, group, cut_off = _number(take(STEPS)), take(GROUPS), _number(take(CUT_FLAGS))
    if group is None and (uid := _VERL_UID.fullmatch(str(cells.get("uid")))):
        group = uid[1]
    reward_name = next((names[name] for name in REWARDS if name in names), "")
    parts = cells.pop(reward_name) if isinstance(cells.get(reward_name), dict) else take(PARTS)
    if math.isnan(cut_off):
        chat = messages or next((row[names[name]] for name in ANSWERS if name in names), None)
        cut_off = _cut_by_reason(row, chat[-1] if isinstance(chat, list) and chat else None)
    if isinstance(usage := cells.get("usage"), dict):
        cells.setdefault(TOKENS, usage.get(TOKENS, usage.get("output_tokens", math.nan)))
    elif isinstance(ids := next((cells[name] for name in _TOKEN_IDS if name in cells), None), list):
        cells.setdefault(TOKENS, len(ids))
    if isinstance(parts, dict):
        cells |= {f"rewards/{name}": value for name, value in parts.items() if value is not None}
    elif parts is not None:
        cells["rewards"] = parts
    numbers = {plain_text(name): _number(value) for name, value in cells.items() if isinstance(value, int | float)}
    notes = {plain_text(name): plain_text(value) for name, value in cells.items() if not isinstance(value, int | float)}
    step = step if abs(step) < 2**53 else math.nan
    reward, group = _number(cells.get(reward_name)), "" if group is None else str(group)
    return Sample(prompt, answer, step, reward, reward_name, cut_off, group, numbers, notes)


def _cut_by_reason(*places: object) -> float:
    """By the first finish reason that is known. SGLang's is a mapping with a type, and vLLM's stop reason a token."""
    for place in places:
        for name, reason in place.items() if isinstance(place, Mapping) else ():
            if str(name).lower() in _FINISH_REASONS:
                word = str(reason.get("type") if isinstance(reason, dict) else reason).lower()
                if word in _CUT_BY_REASON:
                    return _CUT_BY_REASON[word]
    return math.nan


def _number(value: object) -> float:
    """Early releases of TRL give the step as text."""
    try:
        return float(value) if isinstance(value, int | float | str) else math.nan
    except (ValueError, OverflowError):
        return math.nan
