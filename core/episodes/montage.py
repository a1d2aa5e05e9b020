"""Several frames as one picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..formats.video.source import Frame

NARROWEST_TILE, WIDEST_GRID = 360, 1440
_GAP, _LINE, _FONT_SIZE = 8, 20, 14
_BACKGROUND, _TEXT, _MUTED = "#16181d", "#dfe3ec", "#939bad"


@dataclass(frozen=True)
class Caption:
    title: str
    status: str
    colour: str = _TEXT


def dimmed(frame: Frame) -> Frame:
    """Towards grey, which shows on dark and light frames alike."""
    return frame // 3 + 40


def blend(first: Frame, second: Frame, share: float = 0.5) -> Frame:
    """`share` is the second's, which is stretched to the size of the first."""
    weight = round(share * 256)
    mixed = first.astype(np.uint16) * (256 - weight) + _sized(second, first.shape).astype(np.uint16) * weight
    return (mixed >> 8).astype(np.uint8)


def difference(first: Frame, second: Frame) -> Frame:
    """Black where they agree."""
    second = _sized(second, first.shape)
    return np.maximum(first, second) - np.minimum(first, second)


def columns_for(count: int) -> int:
    return count if count <= 3 else math.ceil(math.sqrt(count))


def tiled(frames: Sequence[Frame], captions: Sequence[Sequence[Caption]]) -> Frame:
    """A grid of the frames, each under its captions. Its size depends on theirs alone."""
    from PIL import Image, ImageDraw

    columns = columns_for(len(frames))
    width = min(max(NARROWEST_TILE, *(frame.shape[1] for frame in frames)), WIDEST_GRID // columns)
    height = min(max(round(width * frame.shape[0] / frame.shape[1]) for frame in frames), 2 * width)
    head = 2 * _LINE * max(map(len, captions))
    across, down = width + _GAP, head + height + _GAP
    size = (columns * across + _GAP, math.ceil(len(frames) / columns) * down + _GAP)
    canvas = Image.new("RGB", (size[0] + size[0] % 2, size[1] + size[1] % 2), _BACKGROUND)
    draw = ImageDraw.Draw(canvas)
    for number, (frame, lines) in enumerate(zip(frames, captions, strict=True)):
        left, top = _GAP + number % columns * across, _GAP + number // columns * down
        for line, caption in enumerate(lines):
            y = top + 2 * _LINE * line
            draw.rectangle((left, y + 1, left + 2, y + 2 * _LINE - 6), caption.colour)
            draw.text((left + _GAP, y), _elided(caption.title, width - _GAP), _TEXT, _font())
            draw.text((left + _GAP, y + _LINE - 2), _elided(caption.status, width - _GAP), _MUTED, _font())
        scale = min(width / frame.shape[1], height / frame.shape[0])
        picture = _sized(frame, [max(round(side * scale), 1) for side in frame.shape[:2]])
        canvas.paste(Image.fromarray(picture), (left + (width - picture.shape[1]) // 2, top + head))
    return np.asarray(canvas)


def _sized(frame: Frame, shape: Sequence[int]) -> Frame:
    """Enlarged pixels stay sharp."""
    from PIL import Image

    if frame.shape[:2] == tuple(shape[:2]):
        return frame
    method = Image.Resampling.NEAREST if shape[1] > frame.shape[1] else Image.Resampling.BILINEAR
    return np.asarray(Image.fromarray(frame).resize((shape[1], shape[0]), method))


def _elided(text: str, width: int) -> str:
    """In the middle, since names differ at both ends."""
    text = shown = " ".join(text.encode(errors="replace").decode().split())
    kept = min(len(text) // 2, width // 4)
    while kept and _font().getlength(shown) > width:
        shown, kept = f"{text[:kept]}…{text[-kept:]}", kept - 1
    return shown


@cache
def _font() -> Any:
    """matplotlib's, which has far more letters than Pillow's own."""
    from matplotlib import get_data_path
    from PIL import ImageFont

    return ImageFont.truetype(Path(get_data_path(), "fonts/ttf/DejaVuSans.ttf"), _FONT_SIZE)
