"""Making one run out of the parts that several sources gave."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from ...formats.archives.store import UnpackedArchive
from ...formats.internal import FileLabel, InternalUpdate
from ...formats.reader import RunKey
from ...runs import Checkpoint, Histogram, Image, Run, Series, StepUnit, Text, Video
from ...runs.tags import natural_key
from ..placing.placer import Placer
from ..placing.recorded import with_recorded_episodes
from .joining import Joiner, Member
from .stack_steps import with_stack_steps

Tagged = TypeVar("Tagged", Histogram, Image, Text)
Filed = TypeVar("Filed", Video, Checkpoint)


class RunMerger:
    """Merges one run again and again, at a cost that does not depend on the points already seen."""

    def __init__(self, key: RunKey) -> None:
        self._key = key
        self._joiner = Joiner()
        self._placer = Placer()

    def merge(self, members: Iterable[Member]) -> Run:
        """The id is the writer's, or empty: the assembler sees to it that ids are unique."""
        # Later members win, so that dicts can simply be updated.
        ranked = sorted(members, key=_rank)
        updates = [part.metadata for _, part in ranked]

        stated = {name: value for update in updates for name, value in vars(update).items() if value is not None}
        strongest: Callable[[str], Any] = stated.get
        path, unit = strongest("path") or self._key.path, strongest("step_unit")
        roots = list(dict.fromkeys(source.root for source, _ in reversed(ranked)))
        root = next(filter(path.is_relative_to, roots), roots[0]) if len(roots) > 1 else roots[0]
        labels = _labels(updates)
        videos = _by_step((_on_axis(video, unit) for update in updates for video in update.videos), labels)
        run = Run(
            id=strongest("run_id") or "",
            name=strongest("name") or _name_of(path, root, ranked[-1][0].unpacked),
            path=path,
            root=root,
            formats=tuple(dict.fromkeys(source.reader_class.format for source, _ in reversed(ranked))),
            status=strongest("status"),
            error=strongest("error") or None,
            parent=strongest("parent"),
            dataset=strongest("dataset"),
            hparams={key: value for update in updates for key, value in update.hparams.items()},
            series=self._merge_series(ranked, unit),
            videos=tuple(video for video in videos if not video.superseded),
            superseded_videos=tuple(video for video in videos if video.superseded),
            checkpoints=_by_step((checkpoint for update in updates for checkpoint in update.checkpoints), labels),
            histograms=_by_tag((item for update in updates for item in update.histograms), unit),
            images=_by_tag((item for update in updates for item in update.images), unit),
            texts=_by_tag((item for update in updates for item in update.texts), unit),
            step_maps={key: value for update in updates for key, value in update.step_maps.items()},
            counter_reductions={key: value for update in updates for key, value in update.counter_reductions.items()},
            options=tuple({(item.file, item.key): item for update in updates for item in update.options}.values()),
            console_logs=tuple(dict.fromkeys(file for update in updates for file in update.console_logs)),
            provenance_files=tuple(dict.fromkeys(file for update in updates for file in update.provenance_files)),
            problems=tuple(dict.fromkeys(problem for update in updates for problem in update.problems)),
        )
        run = with_stack_steps(run)
        if batches := [batch for update in updates for batch in update.episode_batches]:
            run = with_recorded_episodes(run, batches)
        stamps = (stamp for source, part in ranked if part.buffers for _, stamp in source.files.values())
        return self._placer.placed(run, (stamp.modified_ns / 1e9 for stamp in stamps))

    def _merge_series(self, ranked: Sequence[Member], default_unit: StepUnit | None) -> dict[str, Series]:
        offers: dict[str, list[tuple[type, Series]]] = defaultdict(list)
        for source, part in ranked:
            for tag, buffer in part.buffers.items():
                offers[tag].append((source.reader_class, buffer.series))

        joined = self._joiner.join(ranked, {tag: each[-1][0] for tag, each in offers.items()})
        merged = {tag: joined[tag] for tag in sorted(offers)}
        for tag, series in merged.items():
            if series.step_unit is None:
                # A copy of the curve that begins at the same step may know what its steps count.
                twins = [twin for _, twin in offers[tag] if twin.step_unit and twin.steps[0] == series.steps[0]]
                if unit := twins[0].step_unit if twins else default_unit:
                    merged[tag] = series.in_unit(unit)
        return merged


def _rank(member: Member) -> tuple[int, Path, int, Path]:
    source, key = member[0], member[1].metadata.run
    return source.reader_class.priority, source.first_path, key.belonging, key.path


def _name_of(path: Path, root: Path, unpacked: UnpackedArchive | None) -> str:
    if unpacked is None:
        return _name_under(root, path)
    if root == unpacked.archive:
        return _name_under(unpacked.folder, path)
    return _name_under(root, unpacked.place_of(path))


def _name_under(root: Path, path: Path) -> str:
    depth = len(root.parts)
    return (path.parts[:depth] == root.parts and "/".join(path.parts[depth:])) or path.name or str(path)


def _on_axis(video: Video, default_unit: StepUnit | None) -> Video:
    """A clip that is embedded in a log counts its steps as that log's curves do."""
    return replace(video, step_unit=default_unit) if video.byte_range and not video.step_unit else video


def _labels(updates: Sequence[InternalUpdate]) -> dict[Path, FileLabel]:
    labels = {file: label for update in updates for file, label in update.labels.items()}
    if by_folder := {name: label for update in updates for name, label in update.folder_labels.items()}:
        files = (checkpoint.file for update in updates for checkpoint in update.checkpoints)
        labels |= {file: by_folder[name] for file in files for name in file.parts if name in by_folder}
    return labels


def _labelled(item: Filed, label: FileLabel) -> Filed:
    tagged: dict[str, Any] = {"tag": label.tag} if label.tag and isinstance(item, Video) else {}
    return replace(item, step=label.step, step_unit=label.step_unit, **tagged)


def _by_step(items: Iterable[Filed], labels: Mapping[Path, FileLabel]) -> tuple[Filed, ...]:
    labelled = (_labelled(item, labels[item.file]) if item.file in labels else item for item in items)
    distinct = {(item.file, getattr(item, "byte_range", None)): item for item in labelled}.values()
    return tuple(sorted(distinct, key=lambda item: (item.step is None, item.step or 0, natural_key(str(item.file)))))


def _by_tag(items: Iterable[Tagged], default_unit: StepUnit | None) -> dict[str, tuple[Tagged, ...]]:
    groups = defaultdict(list)
    for item in items:
        groups[item.tag].append(replace(item, step_unit=default_unit) if default_unit and not item.step_unit else item)
    return {tag: tuple(groups[tag]) for tag in sorted(groups)}
