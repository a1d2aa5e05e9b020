"""Dataclasses as JSON files that carry a format version."""

import json
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

from ...base.errors import NewerFormatError, UnreadableError
from ...base.files import write_text_whole
from ..configs.parsing import read_config

FORMAT = "rollscope"
VERSION = 1

T = TypeVar("T")


def write_document(path: Path, document: object) -> None:
    write_text_whole(path, document_text(document))


def document_text(document: object) -> str:
    return json.dumps({"format": FORMAT, "version": VERSION, **plain(document)}, indent=2) + "\n"


def read_document(path: Path, build: Callable[[dict[str, Any]], T]) -> T:
    try:
        stored = read_config(path)
    except UnreadableError as error:
        raise UnreadableError(f"{path}: {error}") from None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise UnreadableError(f"{path}: it was not written by Rollscope")
    try:
        NewerFormatError.check(path, stored["version"], VERSION)
        return build(stored)
    except NewerFormatError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UnreadableError(f"{path}: it is damaged ({type(error).__name__}: {error})") from None


def known_fields(kind: Any, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Leaves out what a later release has added within the same version."""
    return {field.name: stored[field.name] for field in fields(kind) if field.name in stored}


def plain(value: Any) -> Any:
    """The nearest thing that JSON can hold; as a last resort, text."""
    match value:
        case None | str() | int() | float():
            return value
        case Mapping():
            return {str(key): plain(item) for key, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case type():
            return value.__qualname__
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    return plain(value.tolist()) if hasattr(value, "tolist") else str(value)
