"""Questions to a policy along a recorded episode. They play in no environment."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..base.errors import InputError
from ..base.progress import Progress
from ..envs.nested import Leaves, stacked, to_leaves
from ..episodes.datasets.frames import DatasetFrames
from ..episodes.frame_signals import is_picture
from ..episodes.grids import is_minigrid
from ..episodes.saliency import Saliency
from ..runs.signals import STORED_AT, EpisodeSignals
from .running import perform
from .saved_policy import SavedPolicy

if TYPE_CHECKING:
    from .agent import Agent


def predict_on_episode(policy: SavedPolicy, played: EpisodeSignals, progress: Progress | None = None) -> EpisodeSignals:
    """The episode with this policy's greedy actions, probabilities and values in place of those recorded.

    :param policy: What is asked.
    :param played: An episode with its observations.
    :param progress: Hears how far it is, and may cancel it.
    """
    answers = perform(policy.without_env(), partial(_predictions, played), progress or Progress())
    return replace(played, **answers)


def saliency(policy: SavedPolicy, played: EpisodeSignals, progress: Progress | None = None) -> dict[str, Saliency]:
    """Of the "action" and, where it has one, of the "value". A recurrent policy's memory counts as given.

    :param policy: What is asked.
    :param played: An episode with its observations.
    :param progress: Hears how far it is, and may cancel it.
    """
    return perform(policy.without_env(), partial(_saliency, played), progress or Progress())


def check_actions_fit(agent: "Agent", played: EpisodeSignals) -> None:
    _check_fit(agent, "action", agent.action_space, played.actions)
    probabilities, space = played.action_probabilities, agent.action_space
    if probabilities is not None and isinstance(space, spaces.Discrete) and probabilities.shape[1] != space.n:
        raise InputError(f"{agent.saved.checkpoint} has {space.n} actions, and this episode {probabilities.shape[1]}")


def _check_fit(agent: "Agent", role: str, space: spaces.Space[Any], recorded: Mapping[str, NDArray[Any]]) -> None:
    wanted = {key: part.shape for key, part in to_leaves(space, space.sample()).items()}
    had = {key: array.shape[1:] for key, array in recorded.items()}
    turned = {key: (shape[2], *shape[:2]) if len(shape) == 3 else shape for key, shape in had.items()}
    if wanted != had and not (agent.transposes_images and wanted == turned):
        was, now = (shapes.get("", shapes) for shapes in (wanted, had))
        raise InputError(f"{agent.saved.checkpoint} was trained for {role}s of shape {was}, and this episode has {now}")


def _as_observed_by(agent: "Agent", played: EpisodeSignals, progress: Progress) -> EpisodeSignals:
    """Of a dataset's columns and cameras, those that the policy has names for, or the only one of its shape."""
    if not (source := played.details.get(STORED_AT)):
        return played
    wanted = {
        key: part.shape for key, part in to_leaves(agent.observation_space, agent.observation_space.sample()).items()
    }
    with DatasetFrames(source[0], Path(source[1]), source[2]) as frames:
        shapes = {key: array.shape[1:] for key, array in played.observations.items()}
        shapes |= {camera: frames.picture(camera, 0).shape for camera in frames.cameras}
        keys = {key: key for key in wanted}
        if list(wanted) == [""] and "" not in shapes:
            alike = [key for key, shape in shapes.items() if sorted(shape) == sorted(wanted[""])]
            keys = {"": alike[0]} if len(alike) == 1 else keys
        if not shapes.keys() >= set(keys.values()):
            was = wanted.get("", wanted)
            raise InputError(
                f"{agent.saved.checkpoint} was trained for observations of shape {was}, and this episode has {shapes}"
            )
        observations = {
            key: played.observations[stored]
            if stored in played.observations
            else np.stack([frames.picture(stored, frame) for frame in progress.over(range(len(frames)))])
            for key, stored in keys.items()
        }
    return replace(played, observations=observations)


def _observations(agent: "Agent", played: EpisodeSignals, progress: Progress) -> Iterator[Any]:
    _check_fit(agent, "observation", agent.observation_space, played.observations)
    for frame, observation in enumerate(agent.along(played)):
        progress.report(frame, played.steps + 1)
        yield observation


def _predictions(played: EpisodeSignals, agent: "Agent", progress: Progress) -> dict[str, Any]:
    from ..training.algorithms.episodes.playing import estimates_of

    played = _as_observed_by(agent, played, progress)
    decisions, memory = [], None
    for observation in _observations(agent, played, progress):
        decisions.append(decision := agent.decide(observation, memory))
        memory = decision.memory
    check_actions_fit(agent, played)
    actions = stacked([to_leaves(agent.action_space, decision.action) for decision in decisions[:-1]])
    return {"actions": actions, **estimates_of(decisions)}


def _saliency(played: EpisodeSignals, agent: "Agent", progress: Progress) -> dict[str, Saliency]:
    played = _as_observed_by(agent, played, progress)
    inputs: list[Leaves] = []
    rows: dict[str, list[Leaves]] = {}
    memory = None
    for observation in _observations(agent, played, progress):
        slopes = agent.slopes(observation, memory)
        memory = slopes.memory
        pictures = [key for key in slopes.inputs if key in played.observations and is_picture(played.observations[key])]
        inputs.append({key: part for key, part in slopes.inputs.items() if key not in pictures})
        for name, parts in ("action", slopes.action), ("value", slopes.value):
            if parts is not None:
                rows.setdefault(name, []).append(
                    parts | {key: _heat(parts[key], played.observations[key][0]) for key in pictures}
                )
    spreads = {key: np.nan_to_num(array.std(axis=0)) for key, array in stacked(inputs).items()}
    return {name: _gathered(found, spreads, played) for name, found in rows.items()}


def _gathered(rows: Sequence[Leaves], spreads: Leaves, played: EpisodeSignals) -> Saliency:
    images = stacked(rows)
    vectors = {key: images.pop(key) * spread for key, spread in spreads.items()}
    for key, amounts in vectors.items():
        if key in played.observations and played.observations[key].ndim == 1:  # one choice, given as one-hot
            vectors[key] = amounts.reshape(len(amounts), -1).sum(axis=1)
    return Saliency(vectors, images)


def _heat(slopes: NDArray[Any], seen: NDArray[Any]) -> NDArray[np.uint8]:
    if slopes.ndim == 4:  # stacked frames
        slopes = slopes.sum(axis=0)
    if slopes.ndim == 1:  # symbols, given as one-hot
        slopes = np.array([cell.sum() for cell in np.array_split(slopes, math.prod(seen.shape[:2]))])
        slopes = slopes.reshape(seen.shape[:2])
    elif slopes.ndim == 3:
        slopes = slopes.sum(axis=0 if slopes.shape[0] < min(slopes.shape[1:]) else 2)
    slopes = slopes.T if is_minigrid(seen) else slopes
    return cast(NDArray[np.uint8], np.rint(slopes / (slopes.max() or 1) * 255).astype(np.uint8))
