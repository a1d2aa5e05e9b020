"""Makes one run of what Hugging Face's Trainer left in its output folder and what it reported to a tracker.

They are one training where they name the same output folder and hold the same points.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...formats.huggingface.launches import event_tag
from ...formats.reader import Belonging, RunKey
from ...runs import Series, Status
from ..partial_run import PartialRun
from ..source import Source
from .event_matching import PartKey
from .joining import Member

_TRAINER = "huggingface"
_TRACKERS = frozenset({"wandb", "trackio", "mlflow"})
_LOSS = "train/loss"


class TrainerTwins:
    def __init__(self) -> None:
        self._outputs: dict[PartKey, str] = {}
        """The `output_dir` of each part that has one."""
        self._namers: dict[str, set[PartKey]] = defaultdict(set)
        self._outdated: set[str] = set()
        self._pairs: dict[str, dict[RunKey, RunKey]] = {}
        """By `output_dir`: the tracker's key for the output folder's."""
        self._hosts: dict[RunKey, RunKey] = {}
        self._guests: dict[RunKey, RunKey] = {}

    def take(self, source: Source, key: RunKey) -> None:
        if source.reader_class.format != _TRAINER and source.reader_class.format not in _TRACKERS:
            return
        part_key, part = (source, key), source.parts.get(key)
        if (before := self._outputs.pop(part_key, None)) is not None:
            self._namers[before].discard(part_key)
            self._outdated.add(before)
        output = part.metadata.hparams.get("output_dir") if part else None
        if output is not None and key.belonging in (Belonging.OWN, Belonging.ABOUT):
            self._outputs[part_key] = str(output)
            self._namers[str(output)].add(part_key)

    def affected(self, changed: set[RunKey], members: Mapping[RunKey, set[PartKey]]) -> set[RunKey]:
        """The keys to merge again, given those whose own parts changed."""
        if not (self._outputs or self._outdated):
            return changed
        outdated = self._outdated | {output for (_, key), output in self._outputs.items() if _own(key) in changed}
        self._outdated, changed = set(), set(changed)
        for output in outdated:
            before, self._pairs[output] = self._pairs.get(output, {}), _paired(self._namers[output], members)
            changed |= {key for pair in before.items() ^ self._pairs[output].items() for key in pair}
        self._hosts = {guest: host for pairs in self._pairs.values() for guest, host in pairs.items()}
        self._guests = {host: guest for guest, host in self._hosts.items()}
        return changed | {self._hosts[key] for key in changed if key in self._hosts}

    def guest_of(self, key: RunKey) -> RunKey | None:
        return self._guests.get(key)

    def members_of(self, key: RunKey, own: list[Member], members: Mapping[RunKey, set[PartKey]]) -> list[Member]:
        """The tracker's curves and samples stand for the folder's, which may have other names."""
        if key in self._hosts:
            return []
        if key not in self._guests:
            return own
        curves, texts = _curves(own).keys(), {text.tag for _, part in own for text in part.metadata.texts}
        return own + [(source, _without(part, curves, texts)) for source, part in _members(self._guests[key], members)]


def _own(key: RunKey) -> RunKey:
    return RunKey(key.path, key.id)


def _members(key: RunKey, members: Mapping[RunKey, set[PartKey]]) -> list[Member]:
    return [(source, source.parts[each]) for source, each in members.get(key, ())]


def _paired(namers: Collection[PartKey], members: Mapping[RunKey, set[PartKey]]) -> dict[RunKey, RunKey]:
    """Of trainings that repeat each other exactly, the folder holds the last."""
    folders = {key for source, key in namers if source.reader_class.format == _TRAINER}
    trackers = {_own(key) for source, key in namers if source.reader_class.format != _TRAINER}
    pairs: dict[RunKey, RunKey] = {}
    for folder in sorted(folders, key=lambda key: key.path, reverse=True):
        saved = _members(folder, members)
        began = {key: _began_if_same(saved, _members(key, members)) for key in trackers - {*pairs.values()}}
        if fitting := [(time_s, str(key), key) for key, time_s in began.items() if time_s is not None]:
            pairs[folder] = max(fitting)[2]
    return pairs


def _began_if_same(saved: Sequence[Member], reported: Sequence[Member]) -> float | None:
    """When the tracker's run began, if it has all that the folder has."""
    ours, theirs = _curves([each for each in saved if each[0].reader_class.format == _TRAINER]), _curves(reported)
    if _LOSS not in ours or _LOSS not in theirs or any(part.metadata.deleted for _, part in reported):
        return None
    steps, their_steps = ours[_LOSS].steps, theirs[_LOSS].steps
    # W&B writes to disk only now and then.
    lags = any(
        part.metadata.status is Status.RUNNING and source.reader_class.format == "wandb" for source, part in reported
    )
    if steps[0] != their_steps[0] or (their_steps[-1] < steps[-1] and not lags):
        return None
    step = min(steps[-1], their_steps[-1])
    tags = [tag for tag in (_LOSS, "train/grad_norm", "train/learning_rate") if tag in ours and tag in theirs]
    values = [[curves[tag].values[curves[tag].steps == step][:1] for curves in (ours, theirs)] for tag in tags]
    same = all(a.shape == b.shape and np.allclose(a, b, rtol=1e-6, atol=0, equal_nan=True) for a, b in values)
    return float(np.nan_to_num(theirs[_LOSS].wall_times[0])) if same else None


def _curves(members: Sequence[Member]) -> dict[str, Series]:
    return {_usual_name(tag): buffer.series for _, part in members for tag, buffer in part.buffers.items()}


def _usual_name(tag: str) -> str:
    return tag if tag.startswith(("train/", "eval/", "test/")) else event_tag(tag)


def _without(part: PartialRun, curves: Collection[str], texts: Collection[str]) -> PartialRun:
    rest = PartialRun(part.metadata.run)
    rest.metadata = replace(part.metadata, texts=[text for text in part.metadata.texts if text.tag not in texts])
    rest.buffers = {tag: buffer for tag, buffer in part.buffers.items() if _usual_name(tag) not in curves}
    return rest
