"""What can be known of a checkpoint's policy without running anything."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from ..base.errors import InputError
from ..base.extras import require_extra
from ..formats.rollscope import layout
from ..formats.rollscope.checkpoint_file import read_checkpoint_file
from ..formats.rollscope.recipe import Recipe
from ..runs import Checkpoint, Run, StepUnit, Video
from ..runs.signals import EpisodeSignals
from ..training.checkpoints.holds import CheckpointHold
from ..training.config.algorithms import CONFIGS
from ..training.jobs.trust import Consent, outside_code
from .checkpoint_run import env_named_by, run_around
from .departures import Departure, refusal_of
from .sb3.files import Sb3Files, survey_sb3
from .wrappers import Wrapper, parse_wrappers


@dataclass(frozen=True, kw_only=True)
class SavedPolicy:
    checkpoint: Path
    run_id: str | None
    step: int | None
    step_unit: StepUnit | None
    env: str | None
    """None where it was made by a function, or where nothing names it."""
    env_kwargs: Mapping[str, Any] = field(default_factory=dict)
    recipe: Recipe | None = None
    """Of one of ours."""
    sb3: Sb3Files | None = None
    consent: Consent = field(default_factory=Consent)
    env_is_typed: bool = False
    """Whether the user named the environment, which allows whatever its id imports."""
    wrappers: tuple[Wrapper, ...] = ()
    """Put around the environment, innermost first."""
    wrappers_are_typed: bool = False
    allows_inexact: bool = False
    """Whether the user lets it play where it cannot play as it was trained."""
    hold: CheckpointHold | None = field(default=None, compare=False, repr=False)

    @property
    def departures(self) -> list[Departure]:
        """Those that show before it is loaded."""
        normalizer = self.sb3.choice.departure if self.sb3 else None
        return [*([normalizer] if normalizer else []), *self._wrapper_departures()]

    @property
    def warnings(self) -> list[str]:
        return [departure.warning for departure in self.departures]

    @property
    def has_other_wrappers(self) -> bool:
        """Than those that its run names."""
        return self.wrappers != (self.sb3.wrappers if self.sb3 else ())

    def check_allowed(self, departures: Iterable[Departure]) -> None:
        if not self.allows_inexact and (refusal := refusal_of(departures)):
            raise InputError(refusal)

    def _wrapper_departures(self) -> Iterator[Departure]:
        if not (self.sb3 and self.env):
            return
        used = {each.short_name for each in self.wrappers}
        if left_out := ", ".join(each.short_name for each in self.sb3.wrappers if each.short_name not in used):
            yield Departure(f"it plays without {left_out}, which it was trained with")
        if (unreadable := " and ".join(self.sb3.unreadable)) and not self.has_other_wrappers:
            refusal = f"the run's {unreadable} cannot be read. Name its wrappers (--wrapper)"
            yield Departure(f"it plays without the run's {unreadable}", refusal)

    @property
    def env_title(self) -> str:
        """Empty where it is not known."""
        return str(self.env or self.code.env_function or "")

    def in_env(self, env: str | None, *, typed: bool) -> Self:
        """The run's own keywords, function and wrappers go with its own environment only."""
        if not env:
            return self
        if env == self.env:
            return replace(self, env_is_typed=typed)
        recipe = self.recipe and replace(self.recipe, env_function=None)
        wrappers = () if self.env and not self.has_other_wrappers else self.wrappers
        return replace(self, env=env, env_kwargs={}, recipe=recipe, wrappers=wrappers, env_is_typed=typed)

    def with_wrappers(self, texts: Sequence[str], *, typed: bool) -> Self:
        """In place of those that its run names."""
        return replace(self, wrappers=parse_wrappers(*texts), wrappers_are_typed=typed)

    def with_normalizer(self, file: Path | None) -> Self:
        """The user's choice, which is labelled as inexact unless it is the model's own."""
        if self.sb3 is None and file:
            raise InputError(f"{self.checkpoint} holds its own normaliser: only Stable-Baselines3's are given apart")
        if file and not file.is_file():
            raise InputError(f"the normaliser {file} does not exist")
        return replace(self, sb3=self.sb3 and self.sb3.with_normalizer(file and file.resolve()))

    def inexact(self) -> Self:
        return replace(self, allows_inexact=True)

    def as_when_it_played(self, details: Mapping[str, Any]) -> Self:
        """In the environment that an episode's details name, and with the user's choices if it played the episode."""
        env, wrappers, normalizer = (details.get(key) for key in ("env", "wrappers", "normalizer"))
        policy = self.in_env(env, typed=False) if isinstance(env, str) else self
        if isinstance(wrappers, list):
            policy = policy.with_wrappers(list(map(str, wrappers)), typed=False)
        if details.get("checkpoint") != str(self.checkpoint):
            return policy
        if self.sb3 and (normalizer is None or Path(str(normalizer)).is_file()):
            again = policy.with_normalizer(None if normalizer is None else Path(str(normalizer)))
            # A training that goes on overwrites its normaliser, and that is nobody's choice.
            was_overwritten = details.get("inexact") is False and again.sb3 and again.sb3.choice.departure
            policy = policy if was_overwritten else again
        return policy.inexact() if details.get("inexact") else policy

    def without_env(self) -> Self:
        """For questions that need the network alone, and so no consent to the environment's code."""
        return replace(self, env=None, wrappers=(), recipe=self.recipe and replace(self.recipe, env_function=None))

    def trusted(self) -> Self:
        return replace(self, consent=replace(self.consent, trust=True))

    @property
    def code(self) -> Recipe:
        """Names the plugins, functions and modules that it takes."""
        recipe = self.recipe or Recipe(trainable="sb3", config={})
        return replace(recipe, config=recipe.config | {"env": None if self.env_is_typed else self.env})

    def outside_code(self) -> list[str]:
        """What using it would run that the user has yet to allow, in words."""
        needs = []
        if self.sb3 and not self.consent.trust:
            needs += [f"the pickled code in {file}" for file in (self.checkpoint, self.sb3.normalizer) if file]
        if not (self.consent.trust or self.wrappers_are_typed):
            needs += [f"the wrapper {wrapper.name}" for wrapper in self.wrappers]
        return needs + outside_code(self.code, self.consent)

    def check_env_is_known(self) -> None:
        function = self.recipe and self.recipe.env_function
        if function and function.is_local:
            raise InputError(f"the environment came from {function}, which cannot be found again: name one (--env)")
        if not (self.env or function):
            raise InputError(f"nothing beside {self.checkpoint} names its environment: name one (--env)")


def saved_policy(
    checkpoint: Path, run: Run | None = None, plugins: Iterable[Path] = (), env: str | None = None
) -> SavedPolicy:
    """`run` is the one that it is shown under, where that is known. `env` is one that the user names."""
    if checkpoint.name in (layout.MODEL_FILE, layout.CHECKPOINT_FILE):
        checkpoint = checkpoint.parent
    if (checkpoint / layout.RUN_FILE).is_file():
        raise InputError(f"{checkpoint} is a run: give one of its checkpoint folders")
    if not checkpoint.exists():
        raise InputError(f"{checkpoint} is no longer there")
    is_ours = (checkpoint / layout.CHECKPOINT_FILE).is_file()
    policy = _ours(checkpoint) if is_ours else _stable_baselines3(checkpoint, run, env)
    policy = replace(policy, run_id=run.id if run else policy.run_id, consent=Consent(tuple(plugins)))
    return policy.in_env(env, typed=True)


def playable_checkpoints(run: Run) -> list[Checkpoint]:
    """It costs no look at the disk."""
    is_sb3 = "sb3" in run.formats
    return [
        checkpoint
        for checkpoint in run.checkpoints
        if checkpoint.trainable in CONFIGS or (is_sb3 and checkpoint.file.suffix.lower() == ".zip")
    ]


def checkpoint_behind(run: Run, video: Video, signals: EpisodeSignals) -> Checkpoint | None:
    """The checkpoint that played the episode, or that was saved at its step."""
    if video.superseded:  # the checkpoint at its step is from a later attempt
        return None
    playable, named = playable_checkpoints(run), signals.details.get("checkpoint")
    moment = video.step, video.step_unit
    at_its_step = [each for each in playable if video.step is not None and (each.step, each.step_unit) == moment]
    return next((each for each in at_its_step if str(each.file) == named), next(iter(at_its_step), None))


def _ours(checkpoint: Path) -> SavedPolicy:
    hold = CheckpointHold(checkpoint)
    record = read_checkpoint_file(checkpoint)
    recipe = record.recipe
    if not isinstance(recipe.trainable, str) or recipe.trainable not in CONFIGS:
        raise InputError(f"{checkpoint} holds no policy that Rollscope can play: it is from {recipe.trainable}")
    env = recipe.config.get("env")
    return SavedPolicy(
        checkpoint=checkpoint,
        run_id=record.run_id,
        step=record.step,
        step_unit=record.step_unit,
        env=env if isinstance(env, str) and not recipe.env_function else None,
        env_kwargs=recipe.config.get("env_kwargs") or {},
        recipe=recipe,
        hold=hold,
    )


def _stable_baselines3(checkpoint: Path, run: Run | None, typed_env: str | None) -> SavedPolicy:
    files = survey_sb3(checkpoint)
    require_extra("stable_baselines3", "sb3", f"Playing {checkpoint}")
    return SavedPolicy(
        checkpoint=checkpoint,
        run_id=None,
        step=files.step,
        step_unit=None if files.step is None else StepUnit.ENV_STEP,
        env=files.env or (None if typed_env else env_named_by(run or run_around(checkpoint.resolve()))),
        env_kwargs=files.env_kwargs,
        wrappers=files.wrappers,
        sb3=files,
    )
