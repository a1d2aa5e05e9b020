"""Dataclasses as JSON files that carry a format version."""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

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


def read_document(path: Path, record_type: type[T]) -> T:
    try:
        stored = read_config(path)
    except UnreadableError as error:
        raise UnreadableError(f"{path}: {error}") from None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise UnreadableError(f"{path}: it was not written by Rollscope")
    return versioned_record(path, stored, record_type, VERSION)


def versioned_record(path: Path, stored: Mapping[str, Any], record_type: type[T], version: int) -> T:
    """What the file at `path` holds, unless that is damaged or of a later version than this."""
    try:
        NewerFormatError.check(path, stored["version"], version)
        return to_record(stored, record_type)
    except NewerFormatError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise UnreadableError(f"{path}: it is damaged ({cause})") from None


def to_record(stored: object, record_type: type[T]) -> T:
    """Raises `ValueError` for a wrong value. Ignores fields that a later release has added within the same version."""
    try:
        return msgspec.convert(stored, record_type, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(error) from None


def plain(value: object) -> Any:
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
