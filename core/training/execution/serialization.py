"""An object as bytes for another process, with what that needs to find its classes."""

import pickle
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...base.errors import InputError, describe
from ...base.plugins import load_plugin


def pack(value: object, plugins: Sequence[Path] = ()) -> bytes:
    """`plugins` are the files to run before `value` is unpickled, since it may refer to what they define."""
    import cloudpickle

    try:
        return pickle.dumps((sys.path, plugins, cloudpickle.dumps(value)))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"this run cannot be sent to another process: {describe(error)}") from error


def unpack(packed: bytes) -> Any:
    import_paths, plugins, value = pickle.loads(packed)
    sys.path[:] = dict.fromkeys([*import_paths, *sys.path])
    for plugin in plugins:
        load_plugin(plugin)
    return pickle.loads(value)
