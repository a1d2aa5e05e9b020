"""What either MLflow store says about a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...runs import Parent, ProvenanceFile, Status, Text
from ...runs.hparams import flatten
from ..configs.parsing import literal_or_text
from ..internal import FileLabel, InternalUpdate
from ..reader import RunKey

STATUSES = {"RUNNING": Status.RUNNING, "FINISHED": Status.FINISHED, "FAILED": Status.FAILED, "KILLED": Status.STOPPED}
DELETED = "deleted"
DEFAULT_EXPERIMENT = "Default"
NAME_TAG, PARENT_TAG, NOTE_TAG = "mlflow.runName", "mlflow.parentRunId", "mlflow.note.content"
COMMIT_TAG, DIRTY_TAG, DIFF_TAG = GIT_TAGS = tuple(f"mlflow.source.git.{end}" for end in ("commit", "dirty", "diff"))
TAGS = NAME_TAG, PARENT_TAG, NOTE_TAG, *GIT_TAGS


@dataclass
class MlflowDescription:
    run_id: str
    name: str | None
    experiment: str | None
    status: str | None
    deleted: bool
    params: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    model_steps: dict[str, int] = field(default_factory=dict)
    """By the id of each model that it logged."""

    def update(self, key: RunKey) -> InternalUpdate:
        name = self.name or self.tags.get(NAME_TAG) or self.run_id[:8]
        git = tuple((tag, str(self.tags[tag])) for tag in GIT_TAGS if self.tags.get(tag))
        return InternalUpdate(
            key,
            name=name if self.experiment in (None, DEFAULT_EXPERIMENT) else f"{self.experiment}/{name}",
            status=STATUSES.get(self.status or ""),
            deleted=bool(self.deleted),
            folder_labels={model_id: FileLabel(step, None) for model_id, step in self.model_steps.items()},
            hparams=_hparams(self.params),
            parent=Parent(self.tags[PARENT_TAG]) if self.tags.get(PARENT_TAG) else None,
            provenance_files=[ProvenanceFile("mlflow", key.path, git)] if git else [],
            texts=[Text("description", None, self.tags[NOTE_TAG])] if self.tags.get(NOTE_TAG) else [],
        )


def _hparams(params: Mapping[str, str]) -> dict[str, object]:
    return flatten({key: literal_or_text(text) for key, text in params.items()})
