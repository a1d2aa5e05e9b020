"""Logs through MLflow's client."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from ...base.errors import InputError
from ...base.followed_folder import FollowedFolder
from ...formats.video.source import Frame
from ...formats.video.writing import write_video
from ...runs.hparams import flatten
from .logger import Logger
from .text_episodes import TextRows, append_rows, file_of

if TYPE_CHECKING:
    from mlflow import MlflowClient

SEND_EVERY_S = 1.0
_ARTIFACTS = "mlruns"


class MlflowLogger(Logger):
    """Without a `tracking_uri`, the store is `log_dir/mlflow.db`. Each logger is a new run of the experiment.

    Points are sent in batches from a thread, since one call to the store takes milliseconds.
    """

    kind = "mlflow"

    def __init__(
        self,
        log_dir: Path,
        exp_name: str,
        *,
        tracking_uri: str | None = None,
        run_name: str | None = None,
        tags: Mapping[str, object] | None = None,
    ) -> None:
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        import mlflow

        artifacts = None
        self._store: FollowedFolder | None = None
        if tracking_uri is None:
            if re.search(r"\?|%[0-9A-Fa-f]{2}", str(log_dir)):
                raise InputError(f"MLflow would misread the ? or % in {log_dir}: choose another folder")
            log_dir.mkdir(parents=True, exist_ok=True)
            self._store = FollowedFolder(log_dir)
            tracking_uri, artifacts = _address_of(log_dir), (log_dir / _ARTIFACTS).as_uri()
        self._entities = mlflow.entities
        self._address, self._client_at = tracking_uri, cache(mlflow.MlflowClient)
        known = self._client.get_experiment_by_name(exp_name)
        experiment_id = known.experiment_id if known else self._client.create_experiment(exp_name, artifacts)
        tags = {key: str(value) for key, value in (tags or {}).items()}  # unlike `set_tag`, this call takes only text
        run = self._client.create_run(experiment_id, tags=tags, run_name=run_name or exp_name).info
        self._run_id, self._artifact_address = run.run_id, str(run.artifact_uri)
        self._last_points: dict[str, tuple[int, int]] = {}
        """The step and the time in milliseconds, by key."""
        self._params: dict[str, str] = {}
        self._text_files = 0
        self._unsent: list[Any] = []
        self._sending = threading.Lock()
        self._closing = threading.Event()
        self._sender = threading.Thread(target=self._keep_sending, name="rollscope-mlflow", daemon=True)
        self._sender.start()
        super().__init__()

    @property
    def _client(self) -> "MlflowClient":
        """SQLite cannot write to a database that has moved, so it is opened again."""
        return self._client_at(_address_of(self._store.find()) if self._store else self._address)

    def flush(self) -> None:
        with self._sending:
            if batch := self._unsent[:]:
                self._client.log_batch(self._run_id, metrics=batch, synchronous=True)
                del self._unsent[: len(batch)]

    def _keep_sending(self) -> None:
        while not self._closing.wait(SEND_EVERY_S):
            with suppress(Exception):  # the points wait for the next try; the last, in `close`, raises
                self.flush()

    def _write_scalar(self, name: str, value: float, step: int) -> None:
        """MLflow keeps one of the points that agree in step, time and value, so no two at a step share a time."""
        key, time_ms = _key(name), int(time.time() * 1000)
        last_step, last_ms = self._last_points.get(key, (step, 0))
        time_ms = max(time_ms, last_ms + (step <= last_step))
        self._last_points[key] = step, time_ms
        self._unsent.append(self._entities.Metric(key, value, time_ms, step))

    def _write_frames(self, name: str, frames: Iterable[Frame], step: int, fps: float) -> None:
        artifact = PurePosixPath("videos", f"{_key(name)}_step_{step:04d}.mp4")
        self._write_artifact(artifact, lambda path: write_video(path, frames, fps))

    def _write_text_episodes(self, name: str, rows: TextRows, step: int) -> None:
        """A file for each call, since an artifact cannot be appended to."""
        artifact = file_of(name, step)
        self._text_files += 1
        self._write_artifact(
            artifact.with_stem(f"{artifact.stem}_{self._text_files}"), lambda path: append_rows(path, rows, step)
        )

    def _write_artifact(self, artifact: PurePosixPath, write: Callable[[Path], object]) -> None:
        within_store = f"{_ARTIFACTS}/{self._run_id}/artifacts"
        if self._store and self._artifact_address.startswith("file:") and self._artifact_address.endswith(within_store):
            # MLflow would write where the store was when the experiment was made.
            write(self._store.for_writing / within_store / artifact)
            return
        with TemporaryDirectory() as folder:
            path = Path(folder) / artifact.name
            write(path)
            self._client.log_artifact(self._run_id, str(path), str(artifact.parent))

    def _write_hparams(self, hparams: dict[Any, Any]) -> None:
        params = {_key(key): str(value) for key, value in flatten(hparams).items()}
        for key, value in params.items():
            if self._params.get(key, value) != value:
                raise InputError(f"MLflow cannot change the hparam {key!r} from {self._params[key]} to {value}")
        self._client.log_batch(self._run_id, params=[self._entities.Param(*pair) for pair in params.items()])
        self._params |= params

    def _close(self, error: BaseException | None) -> None:
        self._closing.set()
        self._sender.join()
        status = "FINISHED" if error is None else "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED"
        try:
            self.flush()
        finally:
            self._client.set_terminated(self._run_id, status)


def _address_of(store: Path) -> str:
    return f"sqlite:///{(store / 'mlflow.db').as_posix()}"


def _key(name: str) -> str:
    """One key that MLflow refuses would hold up its whole batch."""
    return re.sub(r"[^\w. /-]|^\.\.+", "_", name)[:250].rstrip("/")
