"""Running a user's own Trainable from Python."""

import threading
from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from ..base.home import data_folder
from ..runs import Checkpoint, Run
from .control import LOOK_EVERY_S
from .foreground import signals_held_back
from .jobs import PathLike, absolute, check_trainable, trainable_job
from .launching import run_in
from .placement import Placement
from .plugins import refuse_within_plugin
from .trainable import Trainable


def run(
    trainable: type[Trainable],
    name: str | None = None,
    config: Mapping[str, Any] | None = None,
    stop: Mapping[str, float] | None = None,
    storage_path: PathLike | None = None,
    checkpoint_frequency: int = 0,
    restore: Checkpoint | PathLike | None = None,
    executor: str = "thread",
    *,
    keep_checkpoints: int = 0,
    mirror: Any = None,
    ray_address: str | None = None,
    cpus_per_trial: float = 1,
    gpus_per_trial: float = 0,
) -> list[Run]:
    """Runs a Trainable in the new folder `storage_path/name/Class_<id>`, and waits for it.

    It ends, with a checkpoint, when a result is "done" or reaches any of the values in `stop`. `restore` is a
    checkpoint to begin from, counters included. With `keep_checkpoints`, only that many of the newest are kept, and
    the one with the highest "score". A run that fails raises `RuntimeError`.

    `executor` is "thread", "process" or "ray". Ray is started on this machine, unless `ray_address` names a cluster.
    """
    refuse_within_plugin()
    check_trainable(trainable, config)
    storage = data_folder("runs") if storage_path is None else absolute(storage_path)
    job = trainable_job(
        trainable,
        config,
        stop,
        storage / (name or trainable.__name__) / f"{trainable.__name__}_{uuid4().hex[:8]}",
        checkpoint_frequency=checkpoint_frequency,
        keep_checkpoints=keep_checkpoints,
        restore=restore,
    )
    interrupted = threading.Event()
    chosen = Placement(executor, ray_address, cpus_per_trial, gpus_per_trial).make_executor()
    with signals_held_back(interrupted), chosen:
        chosen.prepare(job.folder.parent)
        launch = chosen.start(job.mirrored(mirror))
        while not launch.wait(LOOK_EVERY_S):
            if interrupted.is_set():
                launch.stop()
    if launch.failure:
        raise launch.failure.as_error()
    return [run_in(job.folder)]
