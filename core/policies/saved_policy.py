"""What can be known of a checkpoint's policy without running anything."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, NamedTuple, Protocol, Self

from ..base.errors import InputError
from ..envs.wrappers import Wrapper, parse_wrappers
from ..formats.episode_log.wrapper_names import MONITORS
from ..formats.rollscope.recipe import Recipe
from ..runs import StepUnit
from ..training.checkpoints.holds import CheckpointHold
from ..training.jobs.trust import Consent, outside_code
from .mismatches import Mismatch, refusal_of
from .state_dicts.network import Architecture

NO_NORMALIZER = "none"
"""What the user gives in place of a file, for a model that was trained without one."""

_OF_ATARI_WRAPPER = {
    "StickyActionEnv", "NoopResetEnv", "MaxAndSkipEnv", "EpisodicLifeEnv", "FireResetEnv", "WarpFrame", "ClipRewardEnv"
}  # fmt: skip
"""A recorder notes these one by one."""


def pickled_code_in(file: Path) -> str:
    """The words in which the user is asked about it."""
    return f"the pickled code in {file}"


class AgentMaker(Protocol):
    """The part of a `PolicyLoader` that is needed here. It and `Agent` both build on this module."""

    runs_code: ClassVar[bool]

    def agent(self, saved: "SavedPolicy", plugins: Sequence[ModuleType]) -> Any: ...


class SeparateNormalizer(Protocol):
    """For a kind of checkpoint whose observation statistics lie in another file, which the user may choose."""

    @property
    def title(self) -> str:
        """What such a file holds."""

    @property
    def file(self) -> Path | None:
        """None where it plays without one."""

    @property
    def mismatch(self) -> Mismatch | None:
        """Where that is not as it was trained."""

    def given(self, file: Path | None) -> Self:
        """With the user's choice.

        :param file: None to play without one.
        """


class Question(NamedTuple):
    """Something that a checkpoint cannot say of itself."""

    key: str
    """Also the option of the command line that answers it."""
    subject: str
    choices: Mapping[str, str]
    """With a title for each."""
    is_needed: bool = True
    """Whether that is so in any environment."""


@dataclass(frozen=True, kw_only=True)
class SavedPolicy:
    """What a loader found out about a checkpoint, with the user's choices. It pickles."""

    loader: AgentMaker
    checkpoint: Path
    run_id: str | None = None
    step: int | None
    step_unit: StepUnit | None
    env: str | None
    """None where it was made by a function, or where nothing names it."""
    env_kwargs: Mapping[str, Any] = field(default_factory=dict)
    gamma: float | None = None
    """Where it is known before loading."""
    knows_spaces: bool = True
    """If not, it takes them from its environment, which every question then needs."""
    recipe: Recipe | None = None
    """The code that its run names."""
    normalizer: SeparateNormalizer | None = None
    trained_wrappers: tuple[Wrapper, ...] = ()
    """Those that its run names."""
    unreadable_settings: tuple[str, ...] = ()
    """Those of its run that may change the environment, but make no sense."""
    wrappers_are_recorded: bool = False
    """Whether `trained_wrappers` are the libraries' own, as a recorder noted them. They need no consent."""
    wrappers_are_setting: bool = False
    """Whether they are our trainer's setting. They then suit other environments too, and `recipe` asks for consent."""
    lost_env: Mismatch | None = None
    """Where a recorder's log does not suffice to make `env` as it was."""
    lost_wrappers: Mismatch | None = None
    """The same of its wrappers."""
    plugin_failures: tuple[str, ...] = ()
    """A line for each plugin's loader that could not be asked about it."""
    networks: Mapping[str, Architecture] = field(default_factory=dict)
    """Those found in plain weights, by title."""
    summary: str = ""
    """What was found, in a line."""
    questions: tuple[Question, ...] = ()
    answers: Mapping[str, str] = field(default_factory=dict)
    policy_file: Path | None = None
    """The user's code that loads it."""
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
    def mismatches(self) -> list[Mismatch]:
        """Those that show before it is loaded."""
        normalizer = self.normalizer and self.normalizer.mismatch
        of_network = self.network.mismatches if self.network else ()
        return [*([normalizer] if normalizer else []), *of_network, *self._wrapper_mismatches()]

    @property
    def network(self) -> Architecture | None:
        """The one of `networks` that acts, once that is known."""
        title = next(iter(self.networks)) if len(self.networks) == 1 else self.answers.get("network", "")
        return self.networks.get(title)

    @property
    def unanswered(self) -> list[Question]:
        return [each for each in self.questions if each.is_needed and each.key not in self.answers]

    def with_answers(self, answers: Mapping[str, object]) -> Self:
        """Those that fit its questions. An empty one takes an earlier answer back."""
        given = {**self.answers, **answers}
        fitting = {
            each.key: str(given[each.key]) for each in self.questions if str(given.get(each.key)) in each.choices
        }
        return replace(self, answers=fitting)

    @property
    def warnings(self) -> list[str]:
        return [*(mismatch.warning for mismatch in self.mismatches), *self.plugin_failures]

    @property
    def normalizer_file(self) -> Path | None:
        return self.normalizer.file if self.normalizer else None

    @property
    def has_other_wrappers(self) -> bool:
        """Than those that its run names."""
        return self.wrappers != self.trained_wrappers

    def check_allowed(self, mismatches: Iterable[Mismatch]) -> None:
        if not self.allows_inexact and (refusal := refusal_of(mismatches)):
            raise InputError(refusal)

    def _wrapper_mismatches(self) -> Iterator[Mismatch]:
        if not self.env:
            return
        yield from filter(None, (self.lost_env, None if self.has_other_wrappers else self.lost_wrappers))
        used = {each.short_name for each in self.wrappers} | MONITORS
        used |= _OF_ATARI_WRAPPER if "AtariWrapper" in used else set()
        if left_out := ", ".join(each.short_name for each in self.trained_wrappers if each.short_name not in used):
            yield Mismatch(f"it plays without {left_out}, which it was trained with")
        if (unreadable := " and ".join(self.unreadable_settings)) and not self.has_other_wrappers:
            refusal = f"the run's {unreadable} cannot be read. Name its wrappers (--wrapper)"
            yield Mismatch(f"it plays without the run's {unreadable}", refusal)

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
        wrappers = () if self.env and not (self.has_other_wrappers or self.wrappers_are_setting) else self.wrappers
        other = replace(self, env=env, env_kwargs={}, recipe=recipe, wrappers=wrappers, env_is_typed=typed)
        if self.wrappers_are_recorded and self.env:  # the user's own id is the way to all that cannot be rebuilt
            return replace(other, trained_wrappers=(), lost_env=None, lost_wrappers=None)
        return other

    def with_wrappers(self, texts: Sequence[str], *, typed: bool) -> Self:
        """In place of those that its run names."""
        return replace(self, wrappers=parse_wrappers(*texts), wrappers_are_typed=typed)

    def with_normalizer(self, file: Path | None) -> Self:
        """The user's choice, which is labelled as inexact unless it is the model's own."""
        if self.normalizer is None and file:
            raise InputError(f"{self.checkpoint} takes no normaliser from another file")
        if file and not file.is_file():
            raise InputError(f"the normaliser {file} does not exist")
        return replace(self, normalizer=self.normalizer and self.normalizer.given(file and file.resolve()))

    def with_typed_normalizer(self, text: str) -> Self:
        """As the user names it.

        :param text: A path, or `NO_NORMALIZER`.
        """
        return self.with_normalizer(None if text == NO_NORMALIZER else Path(text).expanduser())

    def inexact(self) -> Self:
        return replace(self, allows_inexact=True)

    def as_when_it_played(self, details: Mapping[str, Any]) -> Self:
        """In the environment that an episode's details name, and with the user's choices if it played the episode."""
        env, wrappers, normalizer = (details.get(key) for key in ("env", "wrappers", "normalizer"))
        policy = self.in_env(env, typed=False) if isinstance(env, str) else self
        if isinstance(answers := details.get("answers"), dict) and self._lies_with(details.get("checkpoint")):
            policy = policy.with_answers(answers)
        if isinstance(wrappers, list):
            policy = policy.with_wrappers(list(map(str, wrappers)), typed=False)
        if details.get("checkpoint") != str(self.checkpoint):
            return policy
        if self.normalizer and (normalizer is None or Path(str(normalizer)).is_file()):
            again = policy.with_normalizer(None if normalizer is None else Path(str(normalizer)))
            mismatch = again.normalizer and again.normalizer.mismatch
            # A training that goes on overwrites its normaliser, and that is nobody's choice.
            was_overwritten = details.get("inexact") is False and mismatch
            # Nor is playing on in doubt the same as saying that it had none.
            was_in_doubt = details.get("inexact") and normalizer is None and not mismatch
            policy = policy if was_overwritten or was_in_doubt else again
        return policy.inexact() if details.get("inexact") else policy

    def _lies_with(self, other: object) -> bool:
        return isinstance(other, str) and Path(other).parent == self.checkpoint.parent

    def without_env(self) -> Self:
        """For questions that need the network alone, and so no consent to the environment's code, if it can."""
        if not self.knows_spaces:
            return self
        return replace(self, env=None, wrappers=(), recipe=self.recipe and replace(self.recipe, env_function=None))

    def trusted(self) -> Self:
        return replace(self, consent=replace(self.consent, trust=True))

    @property
    def code(self) -> Recipe:
        """Names the plugins, functions and modules that it takes."""
        recipe = self.recipe or Recipe(trainable="", config={})
        unused = {"wrappers": ""} if self.wrappers_are_typed or not self.wrappers else {}
        return replace(recipe, config=recipe.config | unused | {"env": None if self.env_is_typed else self.env})

    def outside_code(self) -> list[str]:
        """What using it would run that the user has yet to allow, in words."""
        needs = []
        if self.loader.runs_code and not self.consent.trust:
            needs += [pickled_code_in(file) for file in (self.checkpoint, self.normalizer_file) if file]
        if not self.consent.trust:
            needs += [f"the wrapper {wrapper.name}" for wrapper in self._named_wrappers]
        return needs + outside_code(self.code, self.consent)

    @property
    def _named_wrappers(self) -> list[Wrapper]:
        """Those whose code a file has chosen."""
        known = self.trained_wrappers if self.wrappers_are_recorded or self.wrappers_are_setting else ()
        return [] if self.wrappers_are_typed else [each for each in self.wrappers if each not in known]

    def check_can_run(self) -> None:
        """Refuses what is inexact or untrusted. The code that its recipe names is left to `load_code`."""
        if asks := [f"{each.subject} (--{each.key}: {', '.join(each.choices)})" for each in self.unanswered]:
            others = "A policy file (--policy) or a rollscope.PolicyLoader (--plugin) can say it instead"
            raise InputError(f"{self.checkpoint.name} does not say {', nor '.join(asks)}. {others}")
        self.check_allowed(self.mismatches)
        if (needs := self.outside_code()) and (self.loader.runs_code or self._named_wrappers):
            raise InputError(f"playing {self.checkpoint.name} runs {'; '.join(needs)}. Allow that with --trust")

    def agent(self, plugins: Sequence[ModuleType]) -> Any:
        """Its loaded `Agent`. Only `perform` should, which sees to consent and to the process.

        :param plugins: Those that `load_code` gave.
        """
        return self.loader.agent(self, plugins)

    def check_env_is_known(self) -> None:
        function = self.recipe and self.recipe.env_function
        if function and function.is_local:
            raise InputError(f"the environment came from {function}, which cannot be found again: name one (--env)")
        if not (self.env or function):
            raise InputError(f"nothing beside {self.checkpoint} names its environment: name one (--env)")
