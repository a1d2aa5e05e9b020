"""What a W&B log says about its run: name, config, the event files that it synced from, and how it ended."""

import os
from collections import deque
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path, PureWindowsPath
from typing import Any

from ...base.errors import UnreadableError
from ...runs import Status
from ..configs.parsing import parse_json
from ..fileio.protobuf import DecodeError
from ..internal import Synced
from ..tensorboard.run_assignment import is_event_file
from .config import hparams_of
from .rows import put
from .schema import STDERR, key_of, messages

CTRL_C_EXIT_CODE = 255
KEPT_OUTPUTS = 500
TRACEBACK = "Traceback (most recent call last):"


class WandbDescription:
    def __init__(self) -> None:
        self.name = ""
        self.ending: Status | None = None
        self._group = ""
        self._config: dict[str, Any] = {}
        self._started = False
        self._start_time_s = 0
        self._log_dirs: dict[str, None] = {}
        self._event_files: dict[str, None] = {}
        self._outputs: deque[bytes] = deque(maxlen=KEPT_OUTPUTS)

    def take(self, records: Any) -> None:
        for run in records.runs:
            self.name, self._group = run.display_name or self.name, run.group or self._group
            if not self._started:  # later run records only repeat the config
                self._change_config(run.config)
                self._started, self._start_time_s = True, run.start_time.seconds
        self._log_dirs |= dict.fromkeys(os.fsdecode(each.log_dir) for each in records.tensorboards)
        saved = (os.fsdecode(file.path) for each in records.files for file in each.files if b"tfevents" in file.path)
        # A Windows path takes either slash.
        self._event_files |= dict.fromkeys(filter(is_event_file, (PureWindowsPath(path).name for path in saved)))
        for config in records.configs:
            self._change_config(config)
        self._outputs.extend(records.outputs[-KEPT_OUTPUTS:])
        for end in records.exits:
            if end.exit_code == CTRL_C_EXIT_CODE or end.not_complete:
                self.ending = Status.STOPPED
            else:
                self.ending = Status.FAILED if end.exit_code else Status.FINISHED

    def synced(self, run_folder: Path) -> list[Synced]:
        if not self._log_dirs:
            return []
        files, workdir = run_folder / "files", run_folder.parent.parent
        return [Synced(files, self._start_time_s, workdir, tuple(self._log_dirs), tuple(self._event_files))]

    @property
    def hparams(self) -> dict[str, Any]:
        return hparams_of(self._config) | ({"wandb.group": self._group} if self._group else {})

    @property
    def error(self) -> str | None:
        """The traceback with which a failed run's console output ends."""
        if self.ending is not Status.FAILED:
            return None
        written = b""
        for data in self._outputs:
            with suppress(DecodeError):
                output = messages.Output.FromString(data)
                written += output.line if output.stream == STDERR else b""
        _, start, rest = written.decode(errors="replace").rpartition(TRACEBACK)
        return (start + rest).strip() if start else None

    def _change_config(self, change: Any) -> None:
        for item in change.update:
            put(self._config, key_of(item), _value(item))
        for item in change.remove:
            *outer, last = key_of(item)
            with suppress(KeyError, TypeError):
                del reduce(getitem, outer, self._config)[last]


def _value(item: Any) -> Any:
    try:
        return parse_json(item.value_json)
    except UnreadableError:
        return item.value_json.decode(errors="replace")
