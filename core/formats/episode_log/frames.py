"""Real frames of an episode, as an npz file with an array for each. Writing it needs no video encoder."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

FRAMES_SUFFIX = ".frames.npz"
FPS_ENTRY = "fps"
VIDEO_KEY = "video/"
"""With an episode's offset, the entry of a log's header that tells of its frames."""


class FrameWriter:
    def __init__(self, path: Path, fps: float | None) -> None:
        self._path, self._draft, self._fps = path, path.with_name(f".{path.name}"), float(fps or 30)
        self._archive = zipfile.ZipFile(self._draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        self._shape: tuple[int, ...] = ()
        self.count = 0

    def add(self, picture: object) -> None:
        frame = np.ascontiguousarray(picture)
        self._shape = self._shape or frame.shape
        if frame.ndim != 3 or frame.shape != self._shape or frame.shape[2] not in (1, 3, 4):
            raise ValueError(f"it rendered an array of shape {frame.shape}, not pictures of one size")
        self._add(str(self.count), frame)
        self.count += 1

    def finish(self) -> dict[str, Any]:
        self._add(FPS_ENTRY, np.array(self._fps))
        self._archive.close()
        self._draft.replace(self._path)
        height, width, _ = self._shape
        return {"file": self._path.name, "frames": self.count, "height": height, "width": width, "fps": self._fps}

    def discard(self) -> None:
        try:
            self._archive.close()
        finally:
            self._draft.unlink(missing_ok=True)

    def _add(self, name: str, array: Any) -> None:
        with self._archive.open(f"{name}.npy", "w") as entry:
            np.save(entry, array, allow_pickle=False)
