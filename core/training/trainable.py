"""What the run loop runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from ..formats.rollscope.recipe import SB3_FORK
from ..runs import StepUnit
from .reporter import Reporter

PARENT_ENV = "parent_env"
"""In the config of an algorithm that begins from another run's checkpoint: the id or `CodeName` of its environment."""

JOB = "job"
"""In the config of a Stable-Baselines3 fork, which needs its job's end, folder and warnings."""

MODEL_STEP = "model_step"
"""In its recipe's config: the step of the zip that it began from."""

WITH_OWN_PACKAGE = {"index_search": "IndexSearch", SB3_FORK: "Sb3Trainable"}
"""Rollscope's Trainables that are no `Algorithm`, with their class. Each has a package in `core` of its name, with
the modules `trainable` and `command_line`. A search's `config` has its `SETTINGS`."""


class Trainable:
    """Anything that learns in steps. Subclass it, and hand the class to `rollscope.run`."""

    config: Any
    """What `setup` is given."""

    _reporter = Reporter()

    def setup(self, config: dict[str, Any]) -> None:
        """Builds the initial state. An `InputError` from here refuses the run before anything is written.

        :param config: What `run` was given as `config`.
        """

    def step(self) -> dict[str, Any]:
        """Does one iteration. The numbers in the result become curves, and `"done": True` ends the run.

        Report `timesteps_this_iter` or `timesteps_total` to have curves drawn over those instead of iterations.
        """
        raise NotImplementedError(f"{type(self).__name__} must define step()")

    def save_checkpoint(self, checkpoint_dir: Path) -> Any:
        """Writes all state into a folder, or returns it as a dict of plain values, arrays and tensors.

        :param checkpoint_dir: A new folder, which exists already.
        """

    def load_checkpoint(self, checkpoint: Any) -> None:
        """Takes the state back, after `setup`.

        :param checkpoint: The dict that `save_checkpoint` returned, or else the folder that it wrote.
        """

    def cleanup(self) -> None:
        """Releases what `setup` took, however the run ends."""

    def heartbeat(self) -> None:
        """Call it often in a long step: here the run lets the window paint, pauses and stops."""
        self._reporter.heartbeat()


class BuiltInTrainable(Trainable):
    """One of Rollscope's own or an `Algorithm`, which has more to tell the run loop than a step's result."""

    step_unit: ClassVar[StepUnit] = StepUnit.ENV_STEP
    """What its curves are drawn over: the `timesteps_total` of its results, or iterations."""

    stop_grace_s: ClassVar[float] = 60.0
    """How long a step may go on after a request to stop, so that it ends in a checkpoint."""

    saves_within_a_step: ClassVar[bool] = False
    """Whether a step that is abandoned at a heartbeat leaves a state to save, from which the step goes on."""

    @property
    def reporter(self) -> Reporter:
        return self._reporter

    def free_space(self, expendable: Sequence[Path]) -> None:
        """May delete files within these checkpoints: the run's older ones that are neither pinned nor in use."""

    def finish(self) -> None:
        """Called after the last step, before the last checkpoint. It must not change how training would go on."""
