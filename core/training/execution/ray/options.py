"""What the Ray executor asks of Ray."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RayOptions:
    address: str | None
    """None starts Ray on this machine."""
    cpus_per_trial: float
    gpus_per_trial: float
