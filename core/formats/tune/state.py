"""What Tune notes beside its results: each trial's status, and at which iteration each checkpoint was saved."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from ...base.errors import UnreadableError, cause_of
from ...base.progress import Progress
from ...runs import Problem
from ..configs.parsing import parse_json, read_config
from ..pickles.loading import load_pickle, read_pickle

LARGEST_STATE_BYTES = 512 << 20


@dataclass
class TrialState:
    folder_name: str
    status: str
    iterations: dict[str, int] = field(default_factory=dict)
    """By the name of the checkpoint's folder."""
    has_damaged_checkpoint_list: bool = False


def read_experiment_state(path: Path, progress: Progress) -> tuple[list[TrialState], int]:
    """The trials, and how many more entries could not be read."""
    match read_config(path, LARGEST_STATE_BYTES):
        case {"trial_data": list(entries)} | {"checkpoints": list(entries)}:  # the second up to Ray 2.6
            pass
        case _:
            raise UnreadableError("it lists no trials")
    trials = []
    for entry in entries:
        progress.check()
        with suppress(UnreadableError, KeyError, TypeError, ValueError):
            trials.append(_trial_state(entry, progress))
    return trials, len(entries) - len(trials)


def noted_iteration(checkpoint: Path) -> int | Problem | None:
    """Up to Ray 2.6, a checkpoint's folder holds a note of its own."""
    for note in checkpoint.glob("*.tune_metadata"):
        try:
            match read_pickle(note):
                case {"iteration": int(iteration)}:
                    return iteration
        except (UnreadableError, OSError) as error:
            return Problem(note, f"{cause_of(error, note)}; the checkpoint's iteration was not taken from it")
    return None


def _trial_state(entry: Any, progress: Progress) -> TrialState:
    fields: dict[str, Any] = {}
    for part in entry if isinstance(entry, list) else [entry]:
        fields |= parse_json(part) if isinstance(part, str) else part
    state = TrialState(_last_part(fields.get("relative_logdir") or fields.get("logdir") or ""), str(fields["status"]))
    match fields.get("checkpoint_manager"):
        case {"value": str(pickled)}:
            try:
                state.iterations = dict(_checkpoint_iterations(load_pickle(bytes.fromhex(pickled), progress=progress)))
            except (UnreadableError, ValueError):
                state.has_damaged_checkpoint_list = True
    return state


def _checkpoint_iterations(manager: object) -> Iterator[tuple[str, int]]:
    kept = _attributes(manager).get("_checkpoint_results")
    for result in map(_attributes, kept if isinstance(kept, list) else []):
        match _attributes(result.get("checkpoint")), result.get("metrics"):
            case {"path": str(path)}, {"training_iteration": int(iteration)}:
                yield _last_part(path), iteration


def _attributes(record: object) -> Mapping[str, Any]:
    return getattr(record, "attributes", {})


def _last_part(path: str) -> str:
    """Of a path on the training machine, whichever its separator."""
    return PureWindowsPath(path).name
