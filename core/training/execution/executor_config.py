"""Where runs are to be done."""

import math
from dataclasses import dataclass
from numbers import Real

from ...base.errors import InputError
from .executors import Executor, ProcessExecutor, ThreadExecutor
from .ray.executor import RayExecutor
from .ray.options import RayOptions

EXECUTORS = ("thread", "process", "ray")


@dataclass(frozen=True)
class ExecutorConfig:
    executor: str = "process"
    ray_address: str | None = None
    """None starts Ray on this machine."""
    cpus_per_trial: int | float = 1
    gpus_per_trial: int | float = 0

    def __post_init__(self) -> None:
        if self.executor not in EXECUTORS:
            raise InputError(f"unknown executor {self.executor!r}: choose one of {', '.join(EXECUTORS)}")
        if not isinstance(self.ray_address, str | None):
            raise InputError(f"the Ray address must be text such as HOST:PORT, not {self.ray_address!r}")
        for kind, amount in ("CPUs", self.cpus_per_trial), ("GPUs", self.gpus_per_trial):
            if not isinstance(amount, Real) or not 0 <= amount < math.inf or (amount > 1 and amount % 1):
                raise InputError(f"{kind} per trial must be a whole number, or a share below 1, not {amount!r}")
        if not self.cpus_per_trial:
            raise InputError("CPUs per trial must be above 0")
        if self.executor != "ray" and (self.ray_address or (self.cpus_per_trial, self.gpus_per_trial) != (1, 0)):
            raise InputError(f"a Ray address, CPUs and GPUs per trial are for the ray executor, not {self.executor}")

    def make_executor(self) -> Executor:
        if self.executor == "ray":
            return RayExecutor(RayOptions(self.ray_address, self.cpus_per_trial, self.gpus_per_trial))
        return ThreadExecutor() if self.executor == "thread" else ProcessExecutor()
