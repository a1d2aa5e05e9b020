"""JSON, YAML and printed Python values, read as plain data: nothing in them is imported or called."""

import ast
import json
import re
from pathlib import Path
from typing import Any

from ...base.errors import IncompleteError, UnreadableError
from .plain_data import DEEPEST_NESTING, EXPONENT, TOO_DEEP

HYDRA_FOLDER = ".hydra"
LARGEST_CONFIG_BYTES = 16 << 20
LONGEST_LITERAL = 10_000

_NUMBER = re.compile(r"[-+]?(?:(?P<whole>0|[1-9][0-9]{0,99})|(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)")
_ONLY_LIKE_A_NUMBER = re.compile(r"[1-9][0-9]?\.[1-9]0|[0-9]{4,}e[0-9]+")
"""A version such as 1.10, or a commit such as 1234e56. Python prints no float like that."""
_WORDS = {"True": True, "False": False, "None": None} | {word: float(word) for word in ("nan", "inf", "-inf")}


def read_config(path: Path, largest: int = LARGEST_CONFIG_BYTES) -> Any:
    """The data in a JSON file, or by any other suffix a YAML file."""
    with path.open("rb") as file:
        if file.seek(0, 2) > largest:
            raise UnreadableError(f"it is larger than {largest >> 20} MB, the limit for a config")
        file.seek(0)
        data = file.read()
    if path.suffix.lower() == ".json":
        return parse_json(data)
    from .plain_yaml import parse_yaml  # slow to import, and most logs have no YAML

    return parse_yaml(data)


def parse_json(text: str | bytes) -> Any:
    """Takes bare NaN and Infinity too. What does not parse may be half written, so that is an `IncompleteError`."""
    try:
        data = json.loads(text)
    except RecursionError:
        raise UnreadableError(TOO_DEEP) from None
    except ValueError as error:
        raise IncompleteError(f"it is not valid JSON: {error}") from None
    level = [data]
    for _ in range(DEEPEST_NESTING + 1):
        containers = [item.values() if type(item) is dict else item for item in level if type(item) in (dict, list)]
        if not (level := [item for container in containers for item in container]):
            return data
    raise UnreadableError(TOO_DEEP)


def literal_or_text(text: str) -> Any:
    """The value that Python's `str()` turned into this text, where it is made of JSON's types; else the text."""
    if text in _WORDS:
        return _WORDS[text]
    if _ONLY_LIKE_A_NUMBER.fullmatch(text):
        return text
    if number := _NUMBER.fullmatch(text):
        return int(text) if number["whole"] else float(text)
    if EXPONENT.match(text):
        return float(text)
    if text.startswith(("(", "[", "{")) and len(text) <= LONGEST_LITERAL and "\\" not in text:
        try:
            return parse_json(json.dumps(ast.literal_eval(text)))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            pass
    return text
