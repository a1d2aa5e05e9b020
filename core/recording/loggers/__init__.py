"""Loggers for the user's own training code, one file a backend."""

import inspect
import os
from importlib import import_module
from pathlib import Path
from typing import Any, cast

from ...base.errors import InputError
from ...base.extras import require_extra
from .logger import Logger, checked_name

_CLASS_OF = {
    "rollscope": "RollscopeLogger",
    "csv": "CsvLogger",
    "tensorboard": "TensorBoardLogger",
    "wandb": "WandbLogger",
    "mlflow": "MlflowLogger",
}
_EXTRAS = ("wandb", "mlflow")
LOGGER_KINDS = tuple(_CLASS_OF)


def check_logger(kind: str) -> None:
    """Refuses a kind that `get_logger` would refuse, and writes nothing."""
    if kind not in LOGGER_KINDS:
        raise InputError(f"unknown logger {kind!r}: choose from {', '.join(LOGGER_KINDS)}")
    if kind in _EXTRAS:
        require_extra(kind, extra=kind, needed_by=f"the {kind} logger")


def get_logger(kind: str, log_dir: str | os.PathLike[str], exp_name: str, **options: Any) -> Logger:
    """A logger that writes the run `exp_name` under `log_dir`. Close it, or use it in a `with` statement.

    The kinds, with their options:

    - "rollscope": `step_unit` ("env_step", "iteration" or "episode").
    - "csv", in TorchRL's layout: `video_format` ("pt", "memmap" or "mp4").
    - "tensorboard".
    - "wandb": `offline`, and any argument of `wandb.init`.
    - "mlflow": `tracking_uri`, `run_name` and `tags`.
    """
    check_logger(kind)
    backend = getattr(import_module(f".{kind}_logger", __name__), _CLASS_OF[kind])
    arguments = Path(log_dir).expanduser().resolve(), checked_name(exp_name, "experiment name")
    try:
        inspect.signature(backend).bind(*arguments, **options)
    except TypeError as error:
        raise InputError(f"the {kind} logger {error}") from None
    return cast(Logger, backend(*arguments, **options))
