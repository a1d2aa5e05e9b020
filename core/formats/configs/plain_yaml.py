"""YAML, read as plain data and within limits: nothing in it is imported or called."""

import base64
import re
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import yaml

from ...base.errors import IncompleteError, UnreadableError
from .plain_data import DEEPEST_NESTING, EXPONENT, TOO_DEEP

MOST_VALUES = 1_000_000
"""Counting a YAML alias as all that it stands for."""

_REMEMBERED_SCALARS = 4096
"""The configs of a sweep share all their keys and most of their values."""
_CONSTRUCTOR = yaml.constructor.SafeConstructor()
_NUMBER_TYPE = re.compile(r"b1|[iu][1248]|f[248]")


def parse_yaml(text: str | bytes) -> Any:
    """A tagged value is the data under its tag. Dates, and words such as `on` and `no`, stay text."""
    try:
        _check_yaml_limits(text)
        return yaml.load(text, _PlainLoader)
    except yaml.MarkedYAMLError as error:
        line = f" in line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise IncompleteError(f"it is not valid YAML: {error.problem}{line}") from None
    except yaml.reader.ReaderError as error:
        raise IncompleteError(f"it is not valid YAML: {error.reason} at byte {error.position:,}") from None


def _check_yaml_limits(text: str | bytes) -> None:
    """Walks the events, before anything is built: building recurses, and aliases multiply whatever follows."""
    values = 0
    anchored: dict[str | None, tuple[int, int]] = {}
    unclosed: list[tuple[str | None, int]] = []
    depths = [0]
    for event in iter(_PlainLoader(text).get_event, None):
        if isinstance(event, yaml.ScalarEvent):
            size = 1 + len(event.value) // 100
            anchored[event.anchor] = size, 0
            values += size
        elif isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, values))
            depths.append(0)
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, before), depth = unclosed.pop(), depths.pop() + 1
            anchored[anchor] = values - before, depth
            depths[-1] = max(depths[-1], depth)
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in unclosed):
                raise UnreadableError(f"the alias *{event.anchor} stands for a value that contains it")
            size, depth = anchored.get(event.anchor, (1, 0))
            values, depths[-1] = values + size, max(depths[-1], depth)
        if len(unclosed) + depths[-1] > DEEPEST_NESTING:
            raise UnreadableError(TOO_DEEP)
        if values > MOST_VALUES:
            raise UnreadableError(f"it holds more than {MOST_VALUES:,} values, once its aliases are filled in")


class _PlainLoader(yaml.CSafeLoader):
    """Builds only what JSON could hold."""

    resolve = staticmethod(lru_cache(_REMEMBERED_SCALARS)(yaml.resolver.Resolver().resolve))

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return _scalar(node.tag, node.value, node.style)
        if isinstance(node, yaml.MappingNode):
            self.flatten_mapping(node)
            return {str(self.construct_object(key)): self.construct_object(value) for key, value in node.value}
        items = [self.construct_object(item) for item in node.value]
        match items:
            case [list(pairs)] if node.tag.endswith("OrderedDict") and all(map(_is_pair, pairs)):
                return {str(key): value for key, value in pairs}
            case [{"args": [str(kind), *_], "state": [_, "<" | "|", *_]}, str(data)] if "numpy." in node.tag:
                return _numpy_number(kind, data)
            case [str(), *_] if "apply:pathlib." in node.tag:
                return str(PurePosixPath(*map(str, items)))
        return items


@lru_cache(_REMEMBERED_SCALARS)
def _scalar(tag: str, text: str, style: str | None) -> Any:
    kind = tag.removeprefix("tag:yaml.org,2002:")
    if kind == "str" and not style and EXPONENT.match(text):  # YAML 1.1 takes 4e-05 for text
        return float(text)
    if kind == "bool" and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if kind in ("null", "int", "float") and ":" not in text:  # nor is 12:30 a number in base 60
        try:
            return _CONSTRUCTOR.yaml_constructors[tag](_CONSTRUCTOR, yaml.ScalarNode(tag, text))
        except (ValueError, IndexError):
            return text
    return text or kind.partition("python/name:")[2]


def _numpy_number(kind: str, data: str) -> Any:
    """`yaml.dump` writes a numpy scalar as its type and its bytes."""
    try:
        return np.frombuffer(base64.b64decode(data), f"<{kind}").item() if _NUMBER_TYPE.fullmatch(kind) else data
    except ValueError:
        return data


def _is_pair(item: object) -> bool:
    return isinstance(item, list) and len(item) == 2
