"""What a policy's action and value depend on, in each frame of an episode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..formats.video.source import Frame
from .frame_signals import SignalValue

MOST_BARS = 16
_HEAT_STOPS = np.array([[120, 28, 109], [237, 105, 37], [252, 255, 164]])


@dataclass(frozen=True, eq=False)
class Saliency:
    """Of one output. Keys are those of the observations, and each array has a row for each frame."""

    vectors: Mapping[str, NDArray[np.float32]]
    """How far the output moves when an input moves by its usual amount in this episode."""
    images: Mapping[str, NDArray[np.uint8]]
    """Height x width: how steeply the output follows each pixel, with the frame's steepest at 255."""

    def bars(self, frame: int, observation_names: Sequence[str] = ()) -> list[SignalValue]:
        """Each input's share. They keep their order from frame to frame; of many, those that count most are kept."""
        if not self.vectors:
            return []
        names = [name for key, array in self.vectors.items() for name in _names(key, array.shape[1:])]
        names[: len(observation_names)] = observation_names[: len(names)]
        amounts = np.concatenate([array[frame].ravel() for array in self.vectors.values()])
        shares = (amounts / (amounts.sum() or 1)).tolist()
        kept = sorted(np.argsort(-amounts, kind="stable")[:MOST_BARS].tolist())
        return [SignalValue(names[at], f"{shares[at]:.0%}", shares[at], 0 < shares[at] == max(shares)) for at in kept]


def overlaid(picture: Frame, heat: NDArray[np.uint8]) -> Frame:
    """The picture in dark grey, so that its own colours cannot pass for heat."""
    from PIL import Image

    height, width = picture.shape[:2]
    level = np.asarray(Image.fromarray(heat).resize((width, height), Image.Resampling.BILINEAR)) / 255
    glow = np.dstack([np.interp(level, [0, 0.5, 1], channel) for channel in _HEAT_STOPS.T])
    grey, cover = 20 + 0.6 * picture.mean(axis=2, keepdims=True), np.minimum(1.5 * level, 0.9)[..., None]
    return cast(Frame, (grey * (1 - cover) + glow * cover).astype(np.uint8))


def _names(key: str, shape: tuple[Any, ...]) -> list[str]:
    return [f"{key}{list(index) if index else ''}" or "observation" for index in np.ndindex(shape)]
