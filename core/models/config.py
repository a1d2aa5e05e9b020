"""The keys of `model_config`: their defaults, and what each accepts."""

import copy
import difflib
from collections.abc import Callable, Collection, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

from ..base.errors import InputError

ModelConfig = Mapping[str, Any]

ACTIVATIONS = ("tanh", "relu", "elu", "gelu", "silu", "linear")
CONTINUOUS_DISTRIBUTIONS = ("gaussian", "squashed_gaussian", "deterministic", "dirichlet")
CUSTOM_KEYS = ("custom_model", "custom_action_dist", "custom_preprocessor")


class _Rule(NamedTuple):
    wanted: str
    accepts: Callable[[Any], bool]


def is_count(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0


def _is_list_of(value: object, accepts: Callable[[Any], bool]) -> bool:
    return isinstance(value, list | tuple) and all(map(accepts, value))


def _is_extent(value: Any) -> bool:
    return is_count(value) or (_is_list_of(value, is_count) and len(value) == 2)


def _is_filter(value: Any) -> bool:
    return _is_list_of(value, _is_extent) and len(value) == 3 and is_count(value[0])


def _one_of(names: Collection[str]) -> _Rule:
    return _Rule(f"one of {', '.join(names)}", lambda value: value in names)


_FLAG = _Rule("true or false", lambda value: isinstance(value, bool))
_COUNT = _Rule("a whole number above 0", is_count)
_SIZES = _Rule("a list of layer sizes, such as [64, 64]", lambda value: _is_list_of(value, is_count))
_FILTERS = _Rule("a list of [channels, kernel, stride]", lambda value: _is_list_of(value, _is_filter) and bool(value))
_CODE = _Rule("a registered name, a dotted path or a class", lambda value: isinstance(value, str | type))

_KEYS: dict[str, tuple[Any, _Rule]] = {
    "fcnet_hiddens": ([256, 256], _SIZES),
    "fcnet_activation": ("tanh", _one_of(ACTIVATIONS)),
    "conv_filters": (None, _FILTERS),
    "conv_activation": ("relu", _one_of(ACTIVATIONS)),
    "post_fcnet_hiddens": ([], _SIZES),
    "channels_first": (None, _FLAG),
    "convolve_stacks": (True, _FLAG),
    "dim": (None, _COUNT),
    "output_gain": (1.0, _Rule("a number, 0 or more", lambda value: isinstance(value, Real) and float(value) >= 0)),
    "free_log_std": (False, _FLAG),
    "log_std_init": (0.0, _Rule("a number", lambda value: isinstance(value, Real))),
    "use_lstm": (False, _FLAG),
    "lstm_cell_size": (256, _COUNT),
    "action_dist": ("gaussian", _one_of(CONTINUOUS_DISTRIBUTIONS)),
    **dict.fromkeys(CUSTOM_KEYS, (None, _CODE)),
    "custom_model_config": ({}, _Rule("a dict", lambda value: isinstance(value, Mapping))),
}
DEFAULTS: ModelConfig = {key: default for key, (default, _) in _KEYS.items()}


def complete(model_config: ModelConfig | None) -> dict[str, Any]:
    """A checked copy with every key; None stands for a key's default."""
    if not isinstance(model_config, Mapping | None):
        raise InputError(f"model_config must be a dict, not {model_config!r}")
    config = copy.deepcopy(dict(DEFAULTS))
    for key, value in (model_config or {}).items():
        if key not in _KEYS:
            close = difflib.get_close_matches(str(key), _KEYS, n=1, cutoff=0.7)
            hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(_KEYS)}"
            raise InputError(f"unknown model_config key {key!r}: {hint}")
        if value is not None:
            rule = _KEYS[key][1]
            if not rule.accepts(value):
                raise InputError(f"{key} must be {rule.wanted}, not {value!r}")
            config[key] = value
    return config


def custom_code(model_config: ModelConfig | None) -> list[str]:
    """The names of the code outside Rollscope that this configuration needs. Nothing is imported."""
    named = [(model_config or {}).get(key) for key in CUSTOM_KEYS]
    return [f"{code.__module__}.{code.__qualname__}" if isinstance(code, type) else code for code in named if code]
