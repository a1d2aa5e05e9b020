"""What the doctor reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from ...runs import Run, StepUnit


class Fault(StrEnum):
    """What can be found wrong with a run. Causes come before what they may lead to, and findings keep this order."""

    UPDATES_TOO_LARGE = "updates_too_large"
    """Each update moves the policy too far."""
    Q_DIVERGED = "q_diverged"
    """Q values are beyond what the rewards allow."""
    CRITIC_DIVERGED = "critic_diverged"
    """The value loss has blown up."""
    NON_FINITE = "non_finite"
    """Something became NaN or infinite."""
    SUCCESS_FALLS = "success_falls"
    """Success falls while the return does not."""
    REWARD_TERM_TAKEOVER = "reward_term_takeover"
    """One term of the reward grows at the cost of another."""
    DORMANT_UNITS = "dormant_units"
    """Nearly all of a layer no longer responds to observations."""
    ENTROPY_COLLAPSE = "entropy_collapse"
    """The entropy or the action std fell to almost nothing before the return rose."""
    CRITIC_NOT_LEARNING = "critic_not_learning"
    """The critic has never explained the returns."""
    FAILED = "failed"
    """It ended with an error."""
    SILENT = "silent"
    """It stopped writing before it had finished."""


_TITLES = {
    Fault.Q_DIVERGED: "Q values beyond the rewards",
    Fault.NON_FINITE: "Non-finite values",
    Fault.SUCCESS_FALLS: "Success falls, return does not",
    Fault.REWARD_TERM_TAKEOVER: "A reward term takes over",
    Fault.SILENT: "Gone silent",
}


class Symptom(NamedTuple):
    """What a rule saw."""

    fault: Fault
    step: float | None
    unit: StepUnit | None
    evidence: str
    tags: tuple[str, ...]


@dataclass(frozen=True)
class Finding:
    """One thing that `diagnose` found wrong with a run."""

    run: Run
    """The run as it stood."""
    name: Fault
    """What is wrong."""
    step: float | None
    """Where the trouble began. None for a run that logged nothing."""
    step_unit: StepUnit | None
    """What `step` counts: environment steps wherever the run tells them."""
    evidence: str
    """The numbers that show it."""
    tags: tuple[str, ...]
    """The curves that show it, the most telling first."""
    remedy: str
    """What to try, in the setting names of the run's stack."""
    changes: Mapping[str, float | bool | str] = field(default_factory=dict)
    """The remedy as new values of the run's hparams. Empty where it is no matter of settings that the run recorded."""

    @property
    def title(self) -> str:
        """Its name in words."""
        return _TITLES.get(self.name) or self.name.replace("_", " ").capitalize()
