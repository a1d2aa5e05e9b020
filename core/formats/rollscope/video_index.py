"""`episodes/index.jsonl`: a line for each recorded episode, added once its files are whole."""

import json
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import UnreadableError
from .documents import to_record


@dataclass(frozen=True, kw_only=True)
class VideoEntry:
    file: str
    tag: str
    step: int
    step_unit: str | None = None
    frames: int
    height: int
    width: int
    fps: float
    signals_file: str | None = None
    episode_return: float | None = None


def parse_video_entries(lines: bytes, path: Path) -> list[VideoEntry]:
    try:
        return [to_record(json.loads(line), VideoEntry) for line in lines.splitlines() if line.strip()]
    except ValueError as error:
        raise UnreadableError(f"{path}: a line is damaged ({error})") from None
