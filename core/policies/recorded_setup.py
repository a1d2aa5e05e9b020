"""The environment that a run trained in, from its recorder's logs.

Only the libraries' harmless wrappers are rebuilt, so a log cannot have any other code imported or called.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ..base.errors import UnreadableError
from ..envs.wrappers import HARMLESS, Wrapper
from ..formats.episode_log.env_description import EnvDescription, NotedWrapper
from ..formats.episode_log.records import read_header
from ..formats.episode_log.wrapper_names import MONITORS, WATCHING_WRAPPERS
from ..runs import Run
from .mismatches import Mismatch
from .saved_policy import SavedPolicy

_ADD_NOTHING = {"AtariWrapper", "VecNormalize"}
"""The first only puts others in place, which are noted. The second is loaded from its own file."""
_NORMALIZING = "NormalizeObservation", "TransformObservation", "NormalizeReward", "TransformReward"
_AUTOMATIC = NotedWrapper(name="stable_baselines3.common.vec_env.vec_transpose.VecTransposeImage", kwargs={})
_PLUGIN_ENV = "Register it in a plugin under an id of its own, and name that (--plugin, --env)"

Stack = Sequence[NotedWrapper]


def as_recorded(policy: SavedPolicy, run: Run | None, left_to_rebuild: Callable[[Stack], Stack] = tuple) -> SavedPolicy:
    """In the environment that the run's recorder noted, or with a mismatch for what cannot be rebuilt of it.

    :param policy: As other files tell of it.
    :param run: Its run.
    :param left_to_rebuild: Takes away the wrappers whose work the loader does itself.
    """
    noted = list(_training_envs(run))
    if not noted:
        return policy
    first, stack = noted[0], left_to_rebuild(_changing(noted[0]))
    # The hparams may also name the module that registers it.
    env = policy.env if not first.id or str(policy.env).endswith(f":{first.id}") else first.id
    limit = {} if first.max_episode_steps is None else {"max_episode_steps": first.max_episode_steps}
    wrappers = tuple(filter(None, map(_rebuilt, stack)))
    if not first.id and (first.max_episode_steps or 0) > 0:  # it was made by hand, and the user will name one
        wrappers = Wrapper("TimeLimit", kwargs=limit), *wrappers
    causes = [f"its environment's {', '.join(first.unsaved)} could not be stored"] * bool(first.unsaved)
    if len({repr((each.id, each.kwargs, each.max_episode_steps, _changing(each))) for each in noted}) > 1:
        causes.append("its run trained in environments that differ in id, keywords or wrappers")
    cause = ", and ".join(causes)
    return replace(
        policy,
        env=env,
        env_kwargs=first.kwargs | limit if first.id else policy.env_kwargs,
        wrappers=wrappers,
        trained_wrappers=wrappers,
        wrappers_are_recorded=True,
        lost_env=Mismatch(cause, f"{policy.checkpoint.name}: {cause}. {_PLUGIN_ENV}") if cause and first.id else None,
        lost_wrappers=_lost_wrappers(policy, stack),
    )


def without_normalizing(stack: Stack) -> Stack:
    """Without the normalising and clipping that CleanRL's continuous PPO, and many scripts like it, put on last."""
    left = list(stack)
    if any(each.short_name == "NormalizeObservation" for each in left):
        for name in reversed(_NORMALIZING):
            if left and left[-1].short_name == name:
                left.pop()
    return left


def _training_envs(run: Run | None) -> Iterator[EnvDescription]:
    for log in dict.fromkeys(each.file for each in (run.kept_episodes if run else ()) if not each.evaluation):
        with suppress(UnreadableError, OSError):  # the run's problems name it
            yield EnvDescription.in_header(read_header(log), log)


def _changing(env: EnvDescription) -> list[NotedWrapper]:
    """A monitor counts where it lies outside another wrapper, whose rewards and episodes it then makes the task's."""
    stack: list[NotedWrapper] = []
    for each in env.noted_wrappers:
        if each.short_name in MONITORS:
            stack += [replace(each, kwargs={})] if stack and _rebuilt(replace(each, kwargs={})) else []
        elif each.short_name not in WATCHING_WRAPPERS | _ADD_NOTHING:
            stack.append(each)
    # Stable-Baselines3 puts this one on by itself.
    return stack[:-1] if stack and stack[-1] == env.noted_wrappers[-1] == _AUTOMATIC else stack


def _rebuilt(noted: NotedWrapper) -> Wrapper | None:
    package, name = noted.name.partition(".")[0], noted.short_name
    if noted.kwargs is None or name not in HARMLESS.get(package, ()):
        return None
    return Wrapper(f"minigrid.wrappers.{name}" if package == "minigrid" else name, kwargs=noted.kwargs)


def _lost_wrappers(policy: SavedPolicy, stack: Stack) -> Mismatch | None:
    if not (lost := ", ".join(each.short_name for each in stack if not _rebuilt(each))):
        return None
    whole = ", ".join(str(_rebuilt(each) or f"{each.short_name}(…)") for each in stack)
    return Mismatch(
        f"it plays without {lost}, which it was trained with",
        f"{policy.checkpoint.name} was trained through {lost}, which its log cannot rebuild. "
        f"Name its wrappers (--wrapper), with a plugin for any that takes code (--plugin): they were {whole}",
    )
