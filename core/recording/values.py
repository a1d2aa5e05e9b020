"""Numbers and arrays as users hand them over: Python's, numpy's or torch's."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.errors import InputError


def as_array(data: Any, what: str) -> NDArray[Any]:
    """Takes a tensor on any device too, without importing torch."""
    if hasattr(data, "detach"):
        data = data.detach().cpu()
        if data.is_floating_point() and str(data.dtype) not in ("torch.float16", "torch.float32", "torch.float64"):
            data = data.float()  # numpy has no bfloat16
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError(f"{what} is not one array: its parts differ in size") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must hold numbers, not {type(data).__name__} of {array.dtype}")
    return array


def as_number(value: object, what: str) -> float:
    if isinstance(value, float | int | Real):
        return float(value)
    array = as_array(value, what)
    if array.size != 1:
        raise InputError(f"{what} must be one number, not an array of shape {array.shape}")
    return float(array.item())
