"""What the loaders of plain weights share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

from ...base.errors import InputError, UnreadableError
from ...formats.configs.parsing import read_config
from ...formats.pickles.loading import read_pickle
from ...runs import Run
from ...runs.hparams import flatten
from ..checkpoint_run import run_around
from ..loader import PolicyLoader
from ..recorded_setup import Stack, as_recorded, without_normalizing
from ..saved_policy import Question, SavedPolicy, SeparateNormalizer
from .network import ACTIVATIONS, OUTPUTS, WAY_FORWARD, Architecture, Shapes, UnknownNetworkError, widths
from .stored import Stored, read_stored

if TYPE_CHECKING:
    from ..agent import Agent

Settings = Mapping[str, Any]

_CLEANRL_ATARI = {
    "NoopResetEnv",
    "MaxAndSkipEnv",
    "EpisodicLifeEnv",
    "ClipRewardEnv",
    "ResizeObservation",
    "GrayscaleObservation",
    "FrameStackObservation",
}


@dataclass(frozen=True)
class FoundPolicy:
    networks: Sequence[Architecture]
    """Several where the user must say which one acts."""
    env: str | None = None
    env_kwargs: Mapping[str, Any] = field(default_factory=dict)
    gamma: Any = None
    normalizer: SeparateNormalizer | None = None


class StateDictLoader(PolicyLoader):
    patterns: ClassVar[Sequence[str]] = ()
    """Only the contents tell, as a rule."""
    runs_code = False

    @abstractmethod
    def find(self, checkpoint: Path, stored: Stored, settings: Settings) -> FoundPolicy:
        """Raises `UnknownNetworkError` where the network is not one that it can build."""

    def read(self, checkpoint: Path) -> Stored:
        return read_stored(checkpoint)

    def survey(self, checkpoint: Path, run: Run | None, env: str | None) -> SavedPolicy:
        run = run or run_around(checkpoint.resolve())
        try:
            stored = self.read(checkpoint)
            found = self.find(checkpoint, stored, {**(run.hparams if run else {}), **_config_beside(checkpoint)})
            titles = [_summary(network, stored.shapes) for network in found.networks]
        except UnknownNetworkError as error:
            raise InputError(f"{checkpoint} cannot be played: {error}. {WAY_FORWARD}") from None
        policy = super().survey(checkpoint, run, env)
        networks = {network.title: network for network in found.networks}
        policy = replace(
            policy,
            env=found.env or policy.env,
            env_kwargs=found.env_kwargs,
            gamma=found.gamma if isinstance(found.gamma, float | int) else None,
            normalizer=found.normalizer,
            networks=networks,
            summary=titles[0] if len(titles) == 1 else "",
            questions=_questions(networks, titles),
        )
        return as_recorded(policy, run, partial(_left_to_rebuild, found))

    def _with_recorded(self, policy: SavedPolicy, run: Run | None, settings: Settings) -> SavedPolicy:
        """That must wait until the network is known."""
        return policy

    def agent(self, saved: SavedPolicy, plugins: Sequence[ModuleType]) -> "Agent":
        from .agent import StateDictAgent

        return StateDictAgent(saved, plugins, self.read(saved.checkpoint))

    def _tensor_names(self, checkpoint: Path) -> list[str]:
        """Empty for what is no file of weights."""
        try:
            return list(self.read(checkpoint).tensors) if checkpoint.is_file() else []
        except (UnreadableError, UnknownNetworkError):
            return []


def setting(settings: Settings, *endings: str, default: Any = None) -> Any:
    """The first whose dotted name ends so, since each framework nests a library's config in its own way."""
    names = (name for ending in endings for name in settings if f".{name}".endswith(f".{ending}"))
    return next((settings[name] for name in names), default)


def _left_to_rebuild(found: FoundPolicy, stack: Stack) -> Stack:
    """The agent itself does to observations what CleanRL's scripts do."""
    names = {each.short_name for each in stack}
    if any(each.sees_atari_frames for each in found.networks) and names - {"FireResetEnv"} == _CLEANRL_ATARI:
        return []
    return without_normalizing(stack) if found.normalizer else stack


def _config_beside(checkpoint: Path) -> Settings:
    """Isaac Lab's and Genesis's, which count even where no curves lie with them."""
    for folder in checkpoint.resolve().parents[:2]:
        if (file := folder / "params/agent.yaml").is_file() and isinstance(config := read_config(file), dict):
            return flatten({"agent": config})
        if (file := folder / "cfgs.pkl").is_file() and isinstance(configs := read_pickle(file), list) and configs:
            return flatten({"agent": configs[-1]})
    return {}


def _summary(network: Architecture, shapes: Shapes) -> str:
    sizes = " → ".join(map(str, widths(network.actor, shapes)))
    hidden = ", ".join(sorted(ACTIVATIONS[name] for name in network.activations if name))
    if network.sees_atari_frames:
        sizes = f"convolutions → {sizes}"
    return f"{network.title}: {sizes}" + (f", {hidden}" if hidden else "")


def _questions(networks: Mapping[str, Architecture], titles: Sequence[str]) -> tuple[Question, ...]:
    questions = []
    if len(networks) > 1:
        questions.append(Question("network", "which of its networks acts", dict(zip(networks, titles, strict=True))))
    if any(None in each.activations for each in networks.values()):
        questions.append(Question("activation", "its activation", ACTIVATIONS))
    if any(each.output is None for each in networks.values()):
        choices = {output.value: title for output, title in OUTPUTS.items()}
        questions.append(Question("outputs", "how its outputs become actions", choices, is_needed=False))
    return tuple(questions)
