"""A setting is a dataclass field that describes itself, and checks a value whether typed or given from Python."""

import dataclasses
import inspect
import json
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from typing import Any, Literal, cast, get_type_hints

from ...base.errors import InputError

Kind = Literal["int", "float", "bool", "text", "sizes", "mapping"]

RUN, LEARNING, NETWORK, ENVIRONMENT, RECORDING = GROUPS = ("Run", "Learning", "Network", "Environment", "Recording")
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
    dict[str, Any]: "mapping",
}


@dataclass(frozen=True)
class Setting:
    name: str
    kind: Kind
    default: Any
    help: str
    group: str
    optional: bool = False
    """Whether it takes None, which is typed as "auto" or "none"."""
    low: float | None = None
    high: float | None = None
    above: float | None = None
    choices: tuple[str, ...] = ()
    shapes_weights: bool = False
    """Whether trained weights lose their shape or their meaning when it changes."""
    none_text: str = AUTO
    """How None is shown: "none" where it means off."""

    def parse(self, value: object) -> Any:
        """The checked value, from a Python value or from text."""
        if isinstance(value, str):
            value = value.strip()
        if self.optional and (value is None or (isinstance(value, str) and value.lower() in (AUTO, "none", "null"))):
            return None
        try:
            parsed = _PARSERS[self.kind](value)
            if self.choices:
                parsed = {choice.lower(): choice for choice in self.choices}[parsed.lower()]
            if self._allows(parsed):
                return parsed
        except (ValueError, TypeError, KeyError, OverflowError):
            pass
        raise InputError(f"{self.name} must be {self.expectation}, not {value!r}")

    def format(self, value: object) -> str:
        """Text that `parse` turns back into the value."""
        return self.none_text if value is None else as_typed(value)

    def with_entry(self, mapping: object, key: str, value: object) -> dict[str, Any]:
        """A mapping's value with one entry changed. Text is read as JSON where it is JSON."""
        if isinstance(value, str):
            with suppress(json.JSONDecodeError):
                value = json.loads(value)
        return cast(dict[str, Any], self.parse(mapping) | {key: value})

    @property
    def expectation(self) -> str:
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        bounds = {"above": self.above, "at least": self.low, "at most": self.high}
        limits = " and ".join(f"{word} {bound:,}" for word, bound in bounds.items() if bound is not None)
        return (
            _EXPECTED[self.kind]
            + (f" ({limits})" if limits else "")
            + (f" or {self.none_text}" if self.optional else "")
        )

    def _allows(self, value: Any) -> bool:
        if self.choices:
            return value in self.choices
        return all(
            (self.low is None or number >= self.low)
            and (self.high is None or number <= self.high)
            and (self.above is None or number > self.above)
            for number in (value if self.kind == "sizes" else [value])
        )


def as_typed(value: object) -> str:
    """As it would stand after `--set KEY=`."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def setting(
    default: object,
    help: str,
    group: str = LEARNING,
    *,
    low: float | None = None,
    high: float | None = None,
    above: float | None = None,
    choices: Iterable[str] = (),
    shapes_weights: bool = False,
) -> Any:
    """Declares a setting in a subclass of `AlgorithmConfig`.

    Annotate it as `int`, `float`, `bool`, `str`, `tuple[int, ...]` or `dict[str, Any]`. With `int | None` or
    `float | None` it also takes None, which users type as "auto".

    :param default: Its value where the user gives none.
    :param help: One line, shown beside it in the window's form.
    :param group: Its part of the form: "Run", "Learning", "Network", "Environment", "Recording", or a new title.
    :param low: The lowest number that it takes.
    :param high: The highest number that it takes.
    :param above: A number that it must exceed.
    :param choices: The only texts that it takes.
    :param shapes_weights: Whether trained weights depend on it, so that a fork may not change it.
    """
    rules = {"low": low, "high": high, "above": above, "choices": tuple(choices), "shapes_weights": shapes_weights}
    metadata = {"help": help, "group": group, **rules}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=default.copy, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


def describe_settings(config_class: type) -> Mapping[str, Setting]:
    """The settings of a config class by name, in the order of the form. Refuses a class that declares one wrongly."""
    return _settings_of(config_class)


@cache
def _settings_of(config_class: Any) -> Mapping[str, Setting]:
    for kind in config_class.__mro__:
        if inspect.get_annotations(kind) and "__dataclass_fields__" not in vars(kind):
            raise InputError(f"{kind.__name__} needs @dataclass(frozen=True, kw_only=True)")
        for name, value in vars(kind).items():
            is_setting = isinstance(value, dataclasses.Field) or name in config_class.__dataclass_fields__
            if is_setting and name != "algo" and name not in inspect.get_annotations(kind):
                raise InputError(f"{kind.__name__}.{name} needs a type, as in `{name}: float = ...`")
    types = get_type_hints(config_class)
    described = [_described(config_class, field, types[field.name]) for field in dataclasses.fields(config_class)]
    groups = [*GROUPS, *(each.group for each in described)]
    return {each.name: each for each in sorted(described, key=lambda each: groups.index(each.group))}


def _described(config_class: type, field: dataclasses.Field[Any], annotation: object) -> Setting:
    """One that only has another default keeps the help and rules that it inherits."""
    title = f"{config_class.__name__}.{field.name}"
    declared = (getattr(kind, "__dataclass_fields__", {}).get(field.name) for kind in config_class.__mro__)
    metadata = next((each.metadata for each in declared if each and "help" in each.metadata), None)
    if metadata is None:
        raise InputError(f"{title} must be declared with rollscope.setting(...)")
    if annotation not in _KIND_OF or (metadata["choices"] and annotation is not str):
        allowed = (
            "str, as it has choices"
            if metadata["choices"]
            else "int, float, bool, str, tuple[int, ...] or dict[str, Any]"
        )
        raise InputError(f"{title} must be annotated as {allowed}")
    default = field.default_factory() if callable(field.default_factory) else field.default
    optional = annotation in (int | None, float | None)
    return Setting(field.name, _KIND_OF[annotation], default, optional=optional, **metadata)


def _number(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real | str) or not math.isfinite(number := float(value)):
        raise ValueError(value)
    return number


def _whole_number(value: Any) -> int:
    """Takes 1e6 too, as step counts are often written."""
    number = _number(value)
    if not number.is_integer():
        raise ValueError(value)
    return int(value) if isinstance(value, Integral) or str(value).isdecimal() else int(number)


def _text(value: object) -> str:
    if not isinstance(value, str | None):
        raise TypeError(value)
    return value or ""


def _sizes(value: Any) -> tuple[int, ...]:
    if isinstance(value, str):
        value = [part for part in re.split(r"[,\s]+", value.strip("[]()")) if part]
    return tuple(map(_whole_number, [value] if isinstance(value, Real) else value))


def _mapping(value: object) -> dict[str, Any]:
    if isinstance(value, str):
        value = json.loads(value or "{}")
    if not isinstance(value, Mapping):
        raise TypeError(value)
    # As it will be read back from the run folder, so that a resumed run sees the same values.
    return cast(dict[str, Any], json.loads(json.dumps(dict(value), allow_nan=False, default=_plain)))


def _plain(value: object) -> Any:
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
