"""The loader of Rollscope's own checkpoint folders."""

from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from ...base.errors import InputError
from ...envs.wrappers import parse_wrappers
from ...formats.rollscope import layout
from ...formats.rollscope.checkpoint_file import read_checkpoint_file
from ...formats.rollscope.recipe import SB3_FORK
from ...runs import Checkpoint, Run
from ...training.algorithms.registry import is_algorithm
from ...training.checkpoints.holds import CheckpointHold
from ..loader import PolicyLoader
from ..saved_policy import SavedPolicy
from ..sb3.loader import Sb3Loader

if TYPE_CHECKING:
    from ..agent import Agent


class OwnLoader(PolicyLoader):
    """They hold no pickles. The code that their recipe names is asked about on its own."""

    title = "Rollscope"
    runs_code = False

    def recognizes(self, checkpoint: Path) -> bool:
        return (checkpoint / layout.CHECKPOINT_FILE).is_file()

    def offers(self, run: Run, checkpoint: Checkpoint) -> bool:
        return is_algorithm(checkpoint.trainable)

    def survey(self, checkpoint: Path, run: Run | None, env: str | None) -> SavedPolicy:
        hold = CheckpointHold(checkpoint)
        record = read_checkpoint_file(checkpoint)
        recipe = record.recipe
        if recipe.trainable == SB3_FORK:
            return Sb3Loader().survey(checkpoint / layout.sb3_model_name(record.step), run, env)
        if not is_algorithm(recipe.trainable):
            raise InputError(f"{checkpoint} holds no policy that Rollscope can play: it is from {recipe.trainable}")
        trained_in = recipe.config.get("env")
        wrappers = parse_wrappers(str(recipe.config.get("wrappers") or ""))
        return SavedPolicy(
            loader=self,
            checkpoint=checkpoint,
            run_id=record.run_id,
            step=record.step,
            step_unit=record.step_unit,
            env=trained_in if isinstance(trained_in, str) and not recipe.env_function else None,
            env_kwargs=recipe.config.get("env_kwargs") or {},
            recipe=recipe,
            wrappers=wrappers,
            trained_wrappers=wrappers,
            wrappers_are_setting=True,
            hold=hold,
        )

    def agent(self, saved: SavedPolicy, plugins: Sequence[ModuleType]) -> "Agent":
        from .agent import OwnAgent

        return OwnAgent(saved, plugins)
