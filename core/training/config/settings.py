"""A setting is a dataclass field that describes itself, and checks a value whether typed or given from Python."""

import dataclasses
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

from ...base.errors import InputError

Kind = Literal["int", "float", "bool", "text", "sizes", "mapping"]

AUTO = "auto"
_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_KIND_OF: dict[Any, Kind] = {
    int: "int",
    int | None: "int",
    float: "float",
    float | None: "float",
    bool: "bool",
    str: "text",
    tuple[int, ...]: "sizes",
    Mapping[str, Any]: "mapping",
}


@dataclass(frozen=True)
class Setting:
    name: str
    kind: Kind
    default: Any
    help: str
    group: str
    optional: bool = False
    """Whether it takes None, which is typed as "auto"."""
    low: float | None = None
    high: float | None = None
    above: float | None = None
    choices: tuple[str, ...] = ()
    shapes_weights: bool = False
    """Whether trained weights lose their shape or their meaning when it changes."""

    def parse(self, value: Any) -> Any:
        """The checked value, from a Python value or from text."""
        if isinstance(value, str):
            value = value.strip()
        if self.optional and (value is None or (isinstance(value, str) and value.lower() in (AUTO, "none", "null"))):
            return None
        try:
            parsed = _PARSERS[self.kind](value)
            if self.choices:
                parsed = parsed.lower()
            if self._allows(parsed):
                return parsed
        except (ValueError, TypeError, KeyError, OverflowError):
            pass
        raise InputError(f"{self.name} must be {self.expectation}, not {value!r}")

    def format(self, value: Any) -> str:
        """Text that `parse` turns back into the value."""
        return AUTO if value is None else as_typed(value)

    def with_entry(self, mapping: Any, key: str, value: Any) -> dict[str, Any]:
        """A mapping's value with one entry changed. Text is read as JSON where it is JSON."""
        if isinstance(value, str):
            with suppress(json.JSONDecodeError):
                value = json.loads(value)
        return self.parse(mapping) | {key: value}

    @property
    def expectation(self) -> str:
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        bounds = {"above": self.above, "at least": self.low, "at most": self.high}
        limits = " and ".join(f"{word} {bound:,}" for word, bound in bounds.items() if bound is not None)
        return _EXPECTED[self.kind] + (f" ({limits})" if limits else "") + (f" or {AUTO}" if self.optional else "")

    def _allows(self, value: Any) -> bool:
        if self.choices:
            return value in self.choices
        return all(
            (self.low is None or number >= self.low)
            and (self.high is None or number <= self.high)
            and (self.above is None or number > self.above)
            for number in (value if self.kind == "sizes" else [value])
        )


def as_typed(value: Any) -> str:
    """As it would stand after `--set KEY=`."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def setting(default: Any, help: str, group: str, **rules: Any) -> Any:
    """Declares a field of a config class. `rules` are the remaining fields of `Setting`."""
    metadata = {"help": help, "group": group, **rules}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=default.copy, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


def describe_field(field: dataclasses.Field[Any]) -> Setting:
    default = field.default_factory() if callable(field.default_factory) else field.default
    optional = field.type in (int | None, float | None)
    return Setting(field.name, _KIND_OF[field.type], default, optional=optional, **field.metadata)


def _number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real | str) or not math.isfinite(number := float(value)):
        raise ValueError(value)
    return number


def _whole_number(value: Any) -> int:
    """Takes 1e6 too, as step counts are often written."""
    number = _number(value)
    if not number.is_integer():
        raise ValueError(value)
    return int(value) if isinstance(value, Integral) or str(value).isdecimal() else int(number)


def _text(value: Any) -> str:
    if not isinstance(value, str | None):
        raise TypeError(value)
    return value or ""


def _sizes(value: Any) -> tuple[int, ...]:
    if isinstance(value, str):
        value = [part for part in re.split(r"[,\s]+", value.strip("[]()")) if part]
    return tuple(map(_whole_number, [value] if isinstance(value, Real) else value))


def _mapping(value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        value = json.loads(value or "{}")
    if not isinstance(value, Mapping):
        raise TypeError(value)
    # As it will be read back from the run folder, so that a resumed run sees the same values.
    return json.loads(json.dumps(dict(value), allow_nan=False, default=_plain))


def _plain(value: Any) -> Any:
    """Numpy's numbers are numbers. Any other object would come back as something else."""
    if not isinstance(value, Real):
        raise TypeError(value)
    return int(value) if isinstance(value, Integral) else float(value)


_PARSERS: dict[Kind, Any] = {
    "int": _whole_number,
    "float": _number,
    "bool": lambda value: _TRUTH[str(value).lower()],
    "text": _text,
    "sizes": _sizes,
    "mapping": _mapping,
}
_EXPECTED: dict[Kind, str] = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "text": "text",
    "sizes": "a list of sizes such as [64,64]",
    "mapping": 'a JSON object such as {"key": 1}',
}
