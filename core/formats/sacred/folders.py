"""Telling a Sacred run's folder from others that have a `config.json` or a `metrics.json`."""

import re

from ..fileio.text import first_lines
from ..reader import Folder

RUN_FILE, CONFIG_FILE, METRICS_FILE, INFO_FILE = "run.json", "config.json", "metrics.json", "info.json"
CONSOLE_FILE = "cout.txt"

_DOCUMENTS = frozenset({RUN_FILE, CONFIG_FILE, METRICS_FILE, INFO_FILE})
_BEGINNINGS = {
    RUN_FILE: re.compile(rb'\s*\{\s*(?:"artifacts":\s*\[[^]]*\],\s*)?"command":\s*"[^"]*",\s*"experiment":'),
    METRICS_FILE: re.compile(rb'\s*\{\s*"[^"]*":\s*\{\s*"steps":\s*\['),
}
"""Sacred sorts its keys."""


def is_sacred_run(folder: Folder) -> bool:
    """Published results often keep only some of the files."""
    documents = _DOCUMENTS & folder.files
    if documents and CONSOLE_FILE in folder.files:
        return True
    if documents == {CONFIG_FILE, INFO_FILE} and folder.path.name.isdecimal():
        return True
    heads = ((name, b"".join(first_lines(folder.path / name, 1000, 4096))) for name in documents & _BEGINNINGS.keys())
    return any(_BEGINNINGS[name].match(head) for name, head in heads)
