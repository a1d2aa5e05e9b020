"""Collects an environment's frames, and logs them as videos."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.errors import InputError
from ..formats.video.pixels import as_frame, byte_scale
from ..formats.video.source import DEFAULT_FPS, Frame
from .frame_spool import FrameSpool
from .frames import as_picture, grid
from .info_keys import PIXELS, Key, key_path, value_at
from .loggers.logger import Logger, checked_fps, checked_name
from .values import as_array
from .watcher import Watcher


class VideoRecorder(Watcher):
    """Wraps an environment, and keeps a frame of each reset and step until `dump` logs them as a video.

    :param env: A Gymnasium environment, or a vector environment, whose copies then form a grid.
    :param logger: Where videos go: one from `get_logger`, or any object with such a `log_video`.
    :param tag: The name that they are logged under.
    :param key: The frame is `info[key]`, or else that entry of a Dict observation, or else, for the default key, what
        the environment renders.
    :param skip: Keeps every n-th frame.
    :param crop: Keeps the middle of each frame, in pixels: one size, or height and width.
    :param fps: Frames a second. By default, the video plays at the environment's own speed.
    :param dump_on_done: Whether to dump when an episode ends: in a vector environment, one of the first copy.
    """

    def __init__(
        self,
        env: Any,
        logger: Logger,
        tag: str = "eval",
        key: Key = PIXELS,
        *,
        skip: int = 1,
        crop: int | tuple[int, int] | None = None,
        fps: float | None = None,
        dump_on_done: bool = False,
    ) -> None:
        super().__init__(env)
        if not _is_count(skip):
            raise InputError(f"skip must be a whole number from 1, not {skip!r}")
        sizes = tuple(crop) if isinstance(crop, tuple | list) else (crop, crop)
        if crop is not None and not (len(sizes) == 2 and all(map(_is_count, sizes))):
            raise InputError(f"crop must be a size in pixels, or a height and a width, not {crop!r}")
        self._logger, self._tag, self._path = logger, checked_name(tag, "tag"), key_path(key)
        self._skip, self._dump_on_done = skip, dump_on_done
        self._crop: tuple[Any, ...] | None = None if crop is None else sizes
        self._fps = checked_fps((env.metadata.get("render_fps") or DEFAULT_FPS) / skip if fps is None else fps)
        self._frames = FrameSpool()
        self._seen = 0

    def dump(self, step: int | None = None) -> None:
        """Logs the frames kept since the last dump, if any, as one video.

        :param step: The training step that it belongs to. By default, the tag's videos count from 0.
        """
        if not self._frames:
            return
        if isinstance(self._logger, Logger):
            self._logger.log_frames(self._tag, self._frames, step, self._fps)
        else:
            clips = np.stack(list(self._frames)).transpose(0, 3, 1, 2)[None]
            self._logger.log_video(self._tag, clips, step=step, fps=self._fps)
        self._frames.close()
        self._frames, self._seen = FrameSpool(), 0

    def close(self, **options: object) -> None:
        """Closes the environment. First it dumps what is left, unless that is only a reset or the logger is closed.

        :param options: Handed to the environment's `close`.
        """
        try:
            if self._seen > 1 and not getattr(self._logger, "closed", False):
                self.dump()
        finally:
            self._frames.close()
            self._frames, self._seen = FrameSpool(), 0
            super().close(**options)

    def _watch(self, observation: object, info: dict[str, Any], ended: bool) -> dict[str, Any]:
        if self._seen % self._skip == 0:
            pixels = as_array(self._pixels(observation, info), f"the frame under {self._path}")
            pictures, scale = pixels if self._is_vector else pixels[None], byte_scale(pixels)
            self._frames.append(grid([self._frame(picture, scale) for picture in pictures]))
        self._seen += 1
        if ended and self._dump_on_done:
            self.dump()
        return info

    def _pixels(self, observation: object, info: dict[str, Any]) -> Any:
        for source in (info, observation):
            if (pixels := value_at(source, self._path)) is not None:
                return pixels
        if self._path == (PIXELS,) and self.env.render_mode == "rgb_array":
            return self.env.render()
        place = "".join(f"[{name!r}]" for name in self._path)
        raise InputError(f"there is no frame in info{place}: wrap the environment in PixelRender, with the same key")

    def _frame(self, picture: NDArray[Any], scale: int) -> Frame:
        picture = as_picture(picture)
        if self._crop:
            (height, width), (top, left) = self._crop, np.subtract(picture.shape[:2], self._crop).clip(0) // 2
            picture = picture[top : top + height, left : left + width]
        return as_frame(picture, scale)


def _is_count(value: object) -> bool:
    return isinstance(value, Integral) and int(value) >= 1
