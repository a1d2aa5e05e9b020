"""Which answers hit the length limit, where their rows do not say so themselves."""

from collections.abc import Mapping

import numpy as np

from ...formats.samples.rows import TOKENS
from ...runs import Floats

_LENGTHS = (TOKENS, "output_tokens", "response_tokens", "completion_length", "response_length")
_LIMITS = ("max_completion_length", "max_response_length", "max_new_tokens", "max_completion_tokens", "max_tokens")


def cut_by_length(numbers: Mapping[str, Floats], hparams: Mapping[str, object], count: int) -> Floats:
    """1, 0 or NaN. The limit is the row's own, or the one on which the run's settings agree."""
    lengths = next((numbers[name] for name in _LENGTHS if name in numbers), None)
    limits = next((numbers[name] for name in _LIMITS if name in numbers), np.full(count, _limit_in(hparams)))
    # An answer that is longer shows that these count other things, such as characters or several turns.
    if lengths is None or (lengths > limits).any():
        return np.full(count, np.nan)
    return np.where(np.isnan(lengths + limits), np.nan, lengths == limits)


def _limit_in(hparams: Mapping[str, object]) -> float:
    for name in _LIMITS:
        told = (value for key, value in hparams.items() if key.rpartition(".")[2] == name)
        if limits := {value for value in told if isinstance(value, int | float) and 0 < value < 2**53}:
            return limits.pop() if len(limits) == 1 else np.nan
    return np.nan
