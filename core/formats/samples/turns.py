"""A text, or chat messages in the shapes of OpenAI, Anthropic, Transformers and ShareGPT, as turns."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from ...runs.text_episode import Turn

TOOL_CALL, TOOL, REASONING, ASSISTANT = "tool call", "tool", "reasoning", "assistant"
_SHARE_GPT_ROLES = {"human": "user", "gpt": ASSISTANT, "function_call": TOOL_CALL, "observation": TOOL}


def turns_of(value: object, role: str) -> list[Turn]:
    """`role` is that of a bare text."""
    if value is None:
        return []
    if messages := _messages_in(value):
        return [turn for message in messages for turn in _turns_of_message(message)]
    return [Turn(role, plain_text(value))]


def plain_text(value: object) -> str:
    """JSON can spell half of a surrogate pair, which Arrow and terminals refuse."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text if text.isascii() else text.encode(errors="replace").decode()


def _messages_in(value: object) -> list[Mapping[str, Any]]:
    """TRL stores messages of differing shapes as JSON text, each by itself or, for W&B, all together."""
    value = _decoded(value, '[{"')
    items = [_decoded(item, '{"') for item in value] if isinstance(value, list | tuple) else [value]
    return items if all(isinstance(item, dict) and (item.get("role") or item.get("from")) for item in items) else []


def _decoded(value: object, start: str) -> Any:
    if isinstance(value, str) and value.startswith(start):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _turns_of_message(message: Mapping[str, Any]) -> list[Turn]:
    role = plain_text(message.get("role") or message["from"])
    role = _SHARE_GPT_ROLES.get(role, role)
    thought = message.get("reasoning_content") or message.get("thinking") or message.get("reasoning")
    turns = [Turn(REASONING, plain_text(thought))] if thought else []
    turns += _turns_of_content(message.get("content", message.get("value")), role)
    calls = message.get("tool_calls") or []
    turns += map(_call, calls if isinstance(calls, list) else [calls])
    return turns or [Turn(role, "")]


def _turns_of_content(content: object, role: str) -> Iterator[Turn]:
    for block in content if isinstance(content, list) else [content]:
        match block:
            case None | "":
                pass
            case {"type": "thinking", "thinking": text}:
                yield Turn(REASONING, plain_text(text))
            case {"type": "tool_use"}:
                yield _call(block)
            case {"type": "tool_result", "content": result}:
                yield from _turns_of_content(result, TOOL)
            case {"text": str(text)}:
                yield Turn(role, plain_text(text))
            case {"type": "image" | "image_url" | "audio" | "input_audio" | "video" as kind}:
                yield Turn(role, f"[{kind}]")
            case _:
                yield Turn(role, plain_text(block))


def _call(call: object) -> Turn:
    match _decoded(call, '{"'):
        case (
            {"function": {"name": name, "arguments": arguments}}
            | {"name": name, "arguments": arguments}
            | {"name": name, "input": arguments}
        ):
            return Turn(TOOL_CALL, f"{plain_text(name)}({plain_text(arguments)})")
    return Turn(TOOL_CALL, plain_text(call))
