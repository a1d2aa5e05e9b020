"""Loggers for the user's own training code, one file a backend."""

import inspect
import os
from importlib import import_module
from pathlib import Path
from typing import cast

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


def get_logger(kind: str, log_dir: str | os.PathLike[str], exp_name: str, **options: object) -> Logger:
    """A logger for your own training loop. Close it, or use it in a `with` statement.

    :param kind: The format to write: "rollscope", "csv" (TorchRL's layout), "tensorboard", "wandb" or "mlflow".
    :param log_dir: The folder that the run goes under. It is made if need be.
    :param exp_name: The run's name. For MLflow, that of its experiment.
    :param options: For "rollscope", `step_unit`: what your steps count, such as "env_step", "iteration" or "episode".
        For "csv", `video_format`: "pt", "memmap" or "mp4". For "wandb", `offline` and any argument of `wandb.init`. For
        "mlflow", `tracking_uri`, `run_name` and `tags`.
    :raises InputError: For an unknown kind or option, or a kind whose extra is not installed.
    """
    check_logger(kind)
    backend = getattr(import_module(f".{kind}_logger", __name__), _CLASS_OF[kind])
    arguments = Path(log_dir).expanduser().resolve(), checked_name(exp_name, "experiment name")
    try:
        inspect.signature(backend).bind(*arguments, **options)
    except TypeError as error:
        raise InputError(f"the {kind} logger {error}") from None
    return cast(Logger, backend(*arguments, **options))
