"""The names, tags and notes that the user gives runs, and which runs are hidden. Kept by run id in our own folder."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..base.home import data_folder
from ..formats.reader import Stamp
from ..formats.rollscope.documents import read_document, write_document


@dataclass(frozen=True)
class Annotation:
    name: str = ""
    tags: tuple[str, ...] = ()
    note: str = ""
    hidden: bool = False

    @property
    def tag_line(self) -> str:
        return " ".join(f"#{tag}" for tag in self.tags)

    @property
    def whole_note(self) -> str:
        return f"{self.tag_line}\n{self.note}".strip()


BLANK = Annotation()

Annotations = Mapping[str, Annotation]
Edit = Callable[[Annotation], Annotation]

Aliases = Mapping[str, Sequence[str]]
"""By a run's id, those that its parts have when opened apart."""


def annotation_of(
    annotations: Annotations, run_id: str, aliases: Sequence[str], shared: Sequence[str] = ()
) -> Annotation:
    """Until it is edited, a run also shows what was written under the `shared` ids, of which it is only one part."""
    own = _joined(annotations, run_id, aliases)
    if run_id in annotations or not (wholes := [annotations[each] for each in shared if each in annotations]):
        return own
    # One name for all the parts would not tell them apart, so it heads the note.
    notes = dict.fromkeys(filter(None, [own.note, *(text for it in wholes for text in (it.name, it.note))]))
    tags = dict.fromkeys(tag for it in (own, *wholes) for tag in it.tags)
    return replace(own, tags=tuple(tags), note="\n\n".join(notes), hidden=all(it.hidden for it in wholes))


def _joined(annotations: Annotations, run_id: str, aliases: Sequence[str]) -> Annotation:
    """All that was written under any of a run's ids. Whoever hid one of two twins meant to keep the other."""
    own = annotations.get(run_id, BLANK)
    if not aliases:
        return own
    others = [annotations[alias] for alias in aliases if alias in annotations]
    every = [own, *others]
    name = next((it.name for it in every if it.name), "")
    # A run has one name, so any other heads its note.
    notes = dict.fromkeys(text for it in every for text in (it.name * (it.name != name), it.note) if text)
    return Annotation(
        name,
        tuple(dict.fromkeys(tag for it in every for tag in it.tags)),
        "\n\n".join(notes),
        own.hidden and any(it.hidden for it in others),
    )


def tags_in(text: str) -> tuple[str, ...]:
    """As they are typed: with commas or spaces between them, and with or without a # in front."""
    return tuple(dict.fromkeys(filter(None, (word.lstrip("#") for word in text.replace(",", " ").split()))))


@dataclass(frozen=True)
class _AnnotationFile:
    runs: dict[str, Annotation]


class AnnotationStore:
    """An edit is applied to what the file holds at that moment, under a lock, so two windows keep each other's."""

    def __init__(self) -> None:
        self.path = data_folder("annotations") / "runs.json"
        self._waiting: deque[tuple[list[str], Edit, Aliases, Aliases]] = deque()
        self._syncing = threading.Lock()
        self._known: tuple[Stamp | None, Annotations] = None, {}

    @property
    def unsaved(self) -> bool:
        return bool(self._waiting)

    def edit(
        self, run_ids: Iterable[str], edit: Edit, aliases: Aliases | None = None, shared: Aliases | None = None
    ) -> None:
        """Touches no disk. The edit waits until a `sync` has saved it, under all of each run's ids."""
        self._waiting.append((list(dict.fromkeys(run_ids)), edit, aliases or {}, shared or {}))

    def sync(self) -> Annotations:
        """Saves the edits, and gives all annotations. A file that is damaged or newer raises, and stays as it is."""
        with self._syncing:
            if edits := self._waiting.copy():
                from filelock import FileLock

                self.path.parent.mkdir(parents=True, exist_ok=True)
                with FileLock(self.path.with_suffix(".lock"), timeout=5):
                    annotations = _read(self.path)
                    for run_ids, edit, aliases, shared in edits:
                        for run_id in run_ids:
                            _apply(edit, annotations, run_id, aliases.get(run_id, ()), shared.get(run_id, ()))
                    write_document(self.path, _AnnotationFile(annotations))
                for _ in edits:
                    self._waiting.popleft()
            stamp = Stamp.of(self.path.stat()) if self.path.exists() else None
            if edits or stamp != self._known[0]:
                self._known = stamp, _read(self.path)
            return self._known[1]


def _apply(
    edit: Edit, annotations: dict[str, Annotation], run_id: str, aliases: Sequence[str], shared: Sequence[str]
) -> None:
    edited = edit(annotation_of(annotations, run_id, aliases, shared))
    annotations |= dict.fromkeys([run_id, *aliases], edited)
    if edited == BLANK:
        # A blank of its own keeps a shared note from coming back.
        for each in {run_id, *aliases} if annotations.keys().isdisjoint(shared) else set(aliases):
            del annotations[each]


def _read(path: Path) -> dict[str, Annotation]:
    if not path.exists():
        return {}
    return read_document(path, _AnnotationFile).runs
