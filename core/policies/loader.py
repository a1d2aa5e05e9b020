"""The base class for playing one kind of checkpoint. It imports neither torch nor gymnasium."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

from ..base.errors import InputError
from ..base.plugins import file_of, load_plugin, loaded_plugins
from ..envs.wrappers import parse_wrappers
from ..formats.checkpoints.opening import open_weights
from ..formats.file_names import checkpoint_step
from ..runs import Checkpoint, Run
from .checkpoint_run import env_named_by, run_around
from .recorded_setup import as_recorded, without_normalizing
from .saved_policy import SavedPolicy

if TYPE_CHECKING:
    from gymnasium import Space
    from torch.nn import Module

    from ..training.algorithms.policy import Decision
    from .agent import Agent

_SETTINGS: dict[str, tuple[type, ...]] = {
    "env": (str,),
    "env_kwargs": (dict,),
    "wrappers": (list, tuple),
    "gamma": (float, int),
}


class PolicyLoader(ABC):
    """Makes one kind of checkpoint playable: for rollouts, before and after, what-if and disagreement.

    Set `patterns` and `runs_code`, and write `recognizes` and `load`::

        class ActorLoader(rollscope.PolicyLoader):
            patterns = ("actor_*.pt",)
            runs_code = False

            def recognizes(self, checkpoint):
                return "head.weight" in self.tensor_shapes(checkpoint)

            def load(self, checkpoint, observation_space, action_space):
                actor = Actor(observation_space.shape[0], action_space.n)
                actor.load_state_dict(torch.load(checkpoint, map_location="cpu", weights_only=True))
                actor.eval()

                def policy(observation, memory):
                    return rollscope.Decision(actor(torch.tensor(observation)).argmax())

                return policy

    Give its file with `--plugin`, or list the class under the entry-point group `rollscope.policy_loaders`. Plugins are
    asked before Rollscope's own loaders, and the first that recognises a checkpoint plays it.

    A loader is made without arguments and keeps no state: its methods are called on worker threads, and in another
    process. Import torch within `load`, since the module is imported whenever the window opens.

    Saliency needs `load` to give a torch module. Sampled actions need decisions that have probabilities.
    """

    patterns: ClassVar[Sequence[str]] = ("*",)
    """Names of its checkpoints, with shell wildcards. The window offers to play those, and no other is shown to it."""

    runs_code: ClassVar[bool] = True
    """Whether `load` may run code that the checkpoint holds, as `pickle` and `torch.load(weights_only=False)` do.

    If so, the user must agree first (`--trust`), and it plays in a process of its own.
    """

    @abstractmethod
    def recognizes(self, checkpoint: Path) -> bool:
        """Whether the checkpoint is of this kind. The user has agreed to nothing yet, so it must not be unpickled.

        :param checkpoint: A file or folder whose name fits `patterns`.
        """

    def load(
        self, checkpoint: Path, observation_space: "Space[Any]", action_space: "Space[Any]"
    ) -> "Callable[[Any, Any], Decision] | Module":
        """The policy, as a function from an observation and a memory to the `Decision` with its greedy action.

        The function gets one observation, as the environment gives it, and runs without gradients. It must do all that
        training did to observations and actions, such as normalising and clipping. The memory is that of its last
        decision, and None as an episode starts.

        Or it gives a torch module that maps a batch of observations to a score for each discrete action, or to the
        actions of a Box. The module may return the values too, as `(outputs, values)`.

        :param checkpoint: One that it recognises.
        :param observation_space: Of the environment, with its wrappers.
        :param action_space: Of the environment, with its wrappers.
        :raises InputError: To refuse, where it cannot play as it was trained.
        """
        raise InputError(f"{type(self).__name__} does not define load")

    def settings(self, checkpoint: Path) -> Mapping[str, Any]:
        """What the checkpoint was trained in, where that is known. Like `recognizes`, it must not unpickle.

        The keys are `env` (a Gymnasium id), `env_kwargs`, `wrappers` (a list of texts as for `--wrapper`) and `gamma`.
        Without `env`, the run's recorder or hparams name the environment, or else the user does.

        :param checkpoint: One that it recognises.
        """
        return {}

    @staticmethod
    def tensor_shapes(checkpoint: Path) -> dict[str, tuple[int, ...]]:
        """The shape of each of the model's tensors by name, read without running anything and without torch.

        :param checkpoint: A torch, safetensors or pickle file, or a folder of them.
        :raises InputError: If it is none of these, or damaged.
        """
        return {name: tuple(tensor.shape) for name, tensor in open_weights(checkpoint).tensors.items()}

    # The rest is internal. Rollscope's own loaders override it, to compare spaces, find normalisers and give gradients.

    title: ClassVar[str] = ""
    """Whose checkpoints these are, for the message that lists the built-in loaders."""

    def matches(self, checkpoint: Path) -> bool:
        """Whether its name fits `patterns`, in any letter case.

        :param checkpoint: A file or folder, which is not looked at.
        """
        patterns = [self.patterns] if isinstance(self.patterns, str) else self.patterns
        return any(fnmatchcase(checkpoint.name.lower(), pattern.lower()) for pattern in patterns)

    def offers(self, run: Run, checkpoint: Checkpoint) -> bool:
        """Whether the window offers to play it. This runs on the GUI thread, and must not look at the disk.

        :param run: The run that lists it.
        :param checkpoint: One of the run's.
        """
        return self.matches(checkpoint.file)

    def survey(self, checkpoint: Path, run: Run | None, env: str | None) -> SavedPolicy:
        """All that can be known without running anything.

        :param checkpoint: One that it recognises.
        :param run: The one that it is shown under, where that is known.
        :param env: The environment that the user names, which the caller puts in.
        """
        settings = dict(self.settings(checkpoint))
        for key, value in settings.items():
            if key not in _SETTINGS:
                raise InputError(f"its settings have {key!r}, which is none of {', '.join(_SETTINGS)}")
            if not isinstance(value, _SETTINGS[key]):
                raise InputError(f"its setting {key} must be a {_SETTINGS[key][0].__name__}, not {value!r}")
        if settings.get("env_kwargs") and not settings.get("env"):
            raise InputError("its settings have env_kwargs, but no env")
        run = run or run_around(checkpoint.resolve())
        listed = next((each for each in (run.checkpoints if run else ()) if each.file == checkpoint), None)
        step, step_unit = (listed.step, listed.step_unit) if listed else checkpoint_step(checkpoint.stem)
        wrappers = parse_wrappers(*settings.get("wrappers", ()))
        policy = SavedPolicy(
            loader=self,
            checkpoint=checkpoint,
            step=step,
            step_unit=step_unit,
            env=settings.get("env") or env_named_by(run),
            env_kwargs=settings.get("env_kwargs") or {},
            wrappers=wrappers,
            trained_wrappers=wrappers,
            gamma=settings.get("gamma"),
            knows_spaces=False,
        )
        return self._with_recorded(policy, run, settings)

    def _with_recorded(self, policy: SavedPolicy, run: Run | None, settings: Mapping[str, Any]) -> SavedPolicy:
        """Normalising is the work of `load`, and so are all wrappers where `settings` names them."""
        if settings.get("env_kwargs"):
            return policy
        recorded = as_recorded(policy, run, without_normalizing)
        if settings.get("env") and settings["env"] != recorded.env:
            return policy
        if "wrappers" in settings:
            return replace(policy, env=recorded.env, env_kwargs=recorded.env_kwargs, lost_env=recorded.lost_env)
        return recorded

    def agent(self, saved: SavedPolicy, plugins: Sequence[ModuleType]) -> "Agent":
        """Loads it, once the user has allowed all of `saved.outside_code()`.

        :param saved: What `survey` gave, with the user's choices.
        :param plugins: Where to look for its environment function and wrappers.
        """
        from .function_agent import FunctionAgent

        return FunctionAgent(saved, plugins, self.load)

    def __str__(self) -> str:
        return type(self).__name__

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process cannot import a plugin file, and must run it first.
        kind, file = type(self), file_of(type(self))
        return (_loader_in, (file, kind.__name__)) if file in loaded_plugins() else (kind, ())


def _loader_in(plugin: Path, name: str) -> PolicyLoader:
    loader: PolicyLoader = getattr(load_plugin(plugin), name)()
    return loader
