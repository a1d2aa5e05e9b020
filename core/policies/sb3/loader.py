"""The loader of Stable-Baselines3's model zips."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from ...base.extras import require_extra
from ...runs import Checkpoint, Run, StepUnit
from ...training.checkpoints.holds import CheckpointHold
from ..checkpoint_run import env_named_by, run_around
from ..loader import PolicyLoader
from ..recorded_setup import as_recorded
from ..saved_policy import SavedPolicy
from .files import survey_sb3
from .state import ModelState

if TYPE_CHECKING:
    from ..agent import Agent


class Sb3Loader(PolicyLoader):
    """With RL Zoo's settings and the saved `VecNormalize` that lie around the zip."""

    title = "Stable-Baselines3"
    runs_code = True

    def recognizes(self, checkpoint: Path) -> bool:
        return ModelState.find(checkpoint) is not None

    def offers(self, run: Run, checkpoint: Checkpoint) -> bool:
        return checkpoint.library == "sb3"

    def survey(self, checkpoint: Path, run: Run | None, env: str | None) -> SavedPolicy:
        files = survey_sb3(checkpoint)
        require_extra("stable_baselines3", "sb3", f"Playing {checkpoint}")
        record = files.record
        # RL Zoo's settings and a fork's recipe say more than any log.
        run = None if files.env or record else run or run_around(checkpoint.resolve())
        policy = SavedPolicy(
            loader=self,
            checkpoint=checkpoint,
            run_id=record.run_id if record else None,
            step=files.step,
            step_unit=None if files.step is None else StepUnit.ENV_STEP,
            env=files.env or (None if env else env_named_by(run)),
            env_kwargs=files.env_kwargs,
            wrappers=files.wrappers,
            trained_wrappers=files.wrappers,
            unreadable_settings=files.unreadable,
            normalizer=files.normalizer,
            # For its plugins and environment function. Its pickles are asked about as any zip's.
            recipe=replace(record.recipe, trainable="") if record else None,
            hold=CheckpointHold(checkpoint.parent) if record else None,
        )
        return as_recorded(policy, run)

    def agent(self, saved: SavedPolicy, plugins: Sequence[ModuleType]) -> "Agent":
        from .agent import Sb3Agent

        return Sb3Agent(saved, plugins)
