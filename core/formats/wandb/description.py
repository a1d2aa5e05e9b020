"""What a W&B log says about its run: name, config, and how it ended."""

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from ...base.errors import UnreadableError
from ...runs import Status
from ...runs.hparams import flatten
from ..configs import parse_json
from ..protobuf import DecodeError
from .rows import put
from .schema import STDERR, key_of, messages

CTRL_C_EXIT_CODE = 255
KEPT_OUTPUTS = 500
TRACEBACK = "Traceback (most recent call last):"


class Description:
    def __init__(self) -> None:
        self.name = ""
        self.ending: Status | None = None
        self._group = ""
        self._config: dict[str, Any] = {}
        self._started = False
        self._outputs: deque[bytes] = deque(maxlen=KEPT_OUTPUTS)

    def take(self, records: Any) -> None:
        for run in records.runs:
            self.name, self._group = run.display_name or self.name, run.group or self._group
            if not self._started:  # later run records only repeat the config
                self._change_config(run.config)
                self._started = True
        for config in records.configs:
            self._change_config(config)
        self._outputs.extend(records.outputs[-KEPT_OUTPUTS:])
        for end in records.exits:
            if end.exit_code == CTRL_C_EXIT_CODE or end.not_complete:
                self.ending = Status.STOPPED
            else:
                self.ending = Status.FAILED if end.exit_code else Status.FINISHED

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


def hparams_of(config: Mapping[str, Any]) -> dict[str, Any]:
    return flatten({key: value for key, value in config.items() if key not in ("_wandb", "wandb_version")})


def _value(item: Any) -> Any:
    try:
        return parse_json(item.value_json)
    except UnreadableError:
        return item.value_json.decode(errors="replace")
