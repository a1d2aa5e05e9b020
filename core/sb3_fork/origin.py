"""What a fork of a zip begins from, and what it could not carry over. Nothing that the zip holds is run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ..base.errors import InputError
from ..base.extras import require_extra
from ..formats.rollscope.checkpoint_file import CheckpointRecord
from ..formats.rollscope.recipe import CodeName
from ..formats.sb3.model_zip import hparams_of
from ..policies.checkpoint_run import run_around
from ..policies.mismatches import PLAY_ANYWAY
from ..policies.saved_policy import SavedPolicy
from ..policies.sb3.files import VecNormalizeFile, fork_record
from ..policies.sb3.loader import Sb3Loader
from ..policies.sb3.state import ModelState, Statistics
from ..remote.fetching import fetch
from ..runs import Parent, Run
from ..training.checkpoints.holds import CheckpointHold
from ..training.config.settings import AUTO, Setting
from ..training.jobs.job import present_end
from ..training.results import TIMESTEPS
from ..training.trainable import MODEL_STEP
from .config import (
    ALGO,
    EPISODE_TAGS,
    HORIZON,
    MODEL,
    NEW_WEIGHTS,
    NONE,
    SCHEDULES,
    algorithm_of,
    check_together,
    fork_settings,
    horizon_of,
    model_settings,
    parse_changes,
    stretched,
)
from .replay_buffer import buffer_beside, find_buffer, is_own_buffer, other_buffers

CHECKPOINTS = 10
_EVALUATION_TAG = "eval/mean_reward"
_INHERITED = (
    "device",
    "keep_checkpoints",
    "keep_episodes",
    "episode_tags",
    "eval_every",
    "eval_episodes",
    "replay_disk_gb",
)
_OF_THE_TASK = ("env", "env_kwargs", "wrappers")


class ForkPlan(NamedTuple):
    config: dict[str, Any]
    changes: list[str]
    carried: list[str]
    warnings: list[str]
    """What is not carried over, or not as it was."""


def in_words_of_a_fork(text: str) -> str:
    """What is said of playing a model holds for training it on."""
    return text.replace(PLAY_ANYWAY, "fork it anyway (--inexact)").replace("it plays", "it trains")


@dataclass(frozen=True)
class Sb3Origin:
    model: ModelState
    saved: SavedPolicy
    settings: Mapping[str, Setting]
    """Each has the parent's value as its default."""
    parent: Parent | None
    end: int
    """The steps that the parent was given."""
    record: CheckpointRecord | None
    """Where a fork saved the zip."""
    buffer: Path | None
    hold: CheckpointHold
    starts_over: bool = False

    @classmethod
    def read(cls, file: Path, run: Run | None = None) -> Self:
        fetch(file)
        hold, model, record = CheckpointHold(file.parent), ModelState.read(file), fork_record(file)
        contributed = algorithm_of(model) not in ("PPO", "A2C", "DQN", "SAC", "TD3")
        require_extra("sb3_contrib" if contributed else "stable_baselines3", "sb3", f"Forking {file}")
        run = None if record else run or run_around(file)
        saved = Sb3Loader().survey(file, run, None)
        parent: Parent | None
        known: dict[str, Any] = {
            "env": saved.env or "",
            "env_kwargs": saved.env_kwargs,
            "wrappers": ", ".join(map(str, saved.wrappers)),
        }
        if record:
            known |= {key: record.recipe.config[key] for key in _INHERITED if key in record.recipe.config}
            parent, end = Parent(record.run_id, record.step), int(present_end(file.parent, record)[TIMESTEPS])
            buffer = beside if (beside := buffer_beside(file)).is_file() else None
        else:
            known["eval_every"] = _steps_between_evaluations(run)
            logged = (name for name, tags in EPISODE_TAGS.items() if run and tags[0] in run.series)
            known["episode_tags"] = next(logged, "monitor")
            parent, end = Parent(run.id, model.step) if run else None, horizon_of(model)
            buffer = find_buffer(model, _folders(saved)) if model.is_off_policy else None
        own = {key: replace(each, default=known.get(key, each.default)) for key, each in fork_settings(model).items()}
        return cls(model, saved, model_settings(model) | own, parent, end, record, buffer, hold)

    def started_over(self) -> Self:
        return replace(self, starts_over=True, buffer=None, parent=self.parent and replace(self.parent, step=0))

    @property
    def step(self) -> int:
        return 0 if self.starts_over else self.model.step or 0

    @property
    def algorithm(self) -> str:
        return algorithm_of(self.model)

    @property
    def env_function(self) -> CodeName | None:
        return self.record.recipe.env_function if self.record else None

    def plan(self, changes: Mapping[str, Any], steps: int, has_function: bool = False) -> ForkPlan:
        """It reads the disk. `has_function` says that a function makes the environment."""
        base = {name: each.default for name, each in self.settings.items()}
        given = parse_changes(self.model, self.settings, changes)
        values = base | stretched(self.model, steps) | given
        check_together(values)
        if not (values["env"] or has_function):
            raise InputError(f"nothing beside {self.model.file.name} names its environment: name one (--env)")
        if has_function:
            values["env"] = None
        if base["env"] and values["env"] != base["env"]:  # its keywords and wrappers go with its own environment
            values |= {"env_kwargs": given.get("env_kwargs", {}), "wrappers": given.get("wrappers", "")}
        saved = self._as_chosen(values)
        normalizer, buffer = saved.normalizer_file, self._chosen_buffer(values)
        if values["checkpoint_every"] is None:
            values["checkpoint_every"] = max(1, (steps - self.step) // CHECKPOINTS)
        files: dict[str, Any] = {MODEL: str(self.model.file), MODEL_STEP: self.step}
        if self.starts_over:
            files[NEW_WEIGHTS] = True
        files["normalizer"] = str(normalizer or (NONE if values["normalizer"] == NONE else AUTO))
        if self.model.is_off_policy:
            files["replay_buffer"] = str(buffer or NONE)
        # A zip's parent may not name its environment, and naming it changes nothing.
        is_known = self.record or self.saved.trained_wrappers or self.saved.env_kwargs
        comparable = [*model_settings(self.model), *(_OF_THE_TASK if is_known else ["env"] * bool(base["env"]))]
        changed = [key for key in given if key in comparable and given[key] != base[key]]
        config = {ALGO: self.algorithm} | self._with_hparams(values, given) | files
        carried = ["Weights and optimiser" if self.algorithm != "ARS" else "Weights"]
        carried += [
            f"{title}: {file.name}" for title, file in (("VecNormalize", normalizer), ("Replay buffer", buffer)) if file
        ]
        carried += [f"The schedule of {key}" for key in self._kept_schedules(values)]
        warnings = [*self._of_normalizer(saved), *self._of_buffer(values, buffer, changed), *self._of_schedules(values)]
        return ForkPlan(config, changed, carried, warnings)

    def _with_hparams(self, values: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
        """As the parent's zip shows them, so that only what was changed differs. A schedule stays in words."""
        saved = {key: value for key, value in hparams_of(self.model.settings).items() if key.split(".")[0] not in given}
        kept = {key for key, value in self.model.settings.items() if value is not None and key not in given}
        return saved | {key: value for key, value in values.items() if value is not None or key not in kept}

    def _as_chosen(self, values: Mapping[str, Any]) -> SavedPolicy:
        saved = self.saved.in_env(values["env"], typed=True)
        if values["env_kwargs"] != self.settings["env_kwargs"].default:
            saved = replace(saved, lost_env=None)
        if values["wrappers"] != self.settings["wrappers"].default:
            saved = saved.with_wrappers([values["wrappers"]], typed=True)
        if values["normalizer"] not in (AUTO, ""):
            saved = saved.with_typed_normalizer(values["normalizer"])
        try:
            (saved.inexact() if values["inexact"] else saved).check_allowed(saved.mismatches)
        except InputError as refusal:
            raise InputError(in_words_of_a_fork(str(refusal))) from None
        return saved

    def _chosen_buffer(self, values: Mapping[str, Any]) -> Path | None:
        choice = values.get("replay_buffer", NONE) or AUTO
        buffer = None if choice == NONE else self.buffer if choice == AUTO else Path(choice).expanduser().resolve()
        if buffer and not buffer.is_file():
            raise InputError(f"the replay buffer {buffer} does not exist")
        for key in "buffer_size", "n_envs":
            if buffer and values[key] != self.settings[key].default:
                raise InputError(f"{buffer.name} was saved with another {key}: to change that, set replay_buffer=none")
        return buffer

    def _of_normalizer(self, saved: SavedPolicy) -> Iterator[str]:
        yield from (in_words_of_a_fork(each.warning) for each in saved.mismatches)
        if saved.normalizer_file and Statistics.read(saved.normalizer_file).is_frozen:
            yield f"{saved.normalizer_file.name} was saved with training=False, so its statistics stay as they are."

    def _of_buffer(self, values: Mapping[str, Any], buffer: Path | None, changed: list[str]) -> Iterator[str]:
        if not self.model.is_off_policy or self.starts_over:
            return
        if buffer:
            if buffer != self.buffer and is_own_buffer(self.model, buffer) is False:
                yield f"{buffer.name} is not the replay buffer that {self.model.file.name} was saved with."
            if not set(changed).isdisjoint(_OF_THE_TASK):
                yield "Its replay buffer holds steps of the parent's environment. Set replay_buffer=none to empty it."
            return
        wait = values["learning_starts"]
        refill = f"It starts with an empty replay buffer, and collects {wait:,} steps before it updates."
        if values["replay_buffer"] == NONE:
            yield refill
        elif self.record:
            yield f"This checkpoint has lost its replay buffer to replay_disk_gb. {refill}"
        elif other := next(other_buffers(self.model, _folders(self.saved)), None):
            yield f"{other.name} cannot be shown to be its replay buffer; set replay_buffer to take it. {refill}"
        else:
            yield f"Its replay buffer was not saved (CheckpointCallback needs save_replay_buffer=True). {refill}"

    def _kept_schedules(self, values: Mapping[str, Any]) -> list[str]:
        return [key for key in SCHEDULES if isinstance(self.model.settings.get(key), dict) and values[key] is None]

    def _of_schedules(self, values: Mapping[str, Any]) -> Iterator[str]:
        before, after = horizon_of(self.model), values[HORIZON]
        scheduled = self._kept_schedules(values)
        if scheduled and before and after != before:
            yield (
                f"The schedule of {' and '.join(scheduled)} stretches from {before:,} to {after:,} steps, "
                f"so it goes back from {min(self.step / before, 1):.0%} to {self.step / after:.0%} of its way."
            )


def _folders(saved: SavedPolicy) -> tuple[Path, ...]:
    assert isinstance(saved.normalizer, VecNormalizeFile)
    return saved.normalizer.folders


def _steps_between_evaluations(run: Run | None) -> int:
    """No zip holds its callbacks, but the curve tells how often `EvalCallback` ran."""
    curve = run.series.get(_EVALUATION_TAG) if run else None
    return max(0, int(np.median(np.diff(curve.steps, prepend=0)))) if curve else 0
