"""Several frames as one picture."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..formats.video.source import Frame
from ..runs import Floats

NARROWEST_TILE, WIDEST_GRID = 360, 1440
_GAP, _LINE, _FONT_SIZE = 8, 20, 14
_BACKGROUND, _TEXT, _MUTED = "#16181d", "#dfe3ec", "#939bad"
_LINE_COLOURS = "#5aa9f7", "#f5a04a", "#5fd08a", "#e879b9"
_PLOT_WIDTH, _PLOT_HEIGHT = 640, 80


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
        _paste_fitted(canvas, frame, left, top + head, width, height)
    return np.asarray(canvas)


def camera_grid(pictures: Mapping[str, Frame]) -> Frame:
    """Each under its name, which is large enough to read when the grid is shown small."""
    from PIL import Image, ImageDraw

    columns = columns_for(len(pictures))
    width = min(max(NARROWEST_TILE, *(each.shape[1] for each in pictures.values())), WIDEST_GRID)
    height = min(max(round(width * each.shape[0] / each.shape[1]) for each in pictures.values()), 2 * width)
    font_size = columns * width // 34
    head = font_size * 4 // 3
    across, down = width + _GAP, head + height + _GAP
    canvas = Image.new("RGB", (columns * across - _GAP, math.ceil(len(pictures) / columns) * down - _GAP), _BACKGROUND)
    draw = ImageDraw.Draw(canvas)
    for number, (name, frame) in enumerate(pictures.items()):
        left, top = number % columns * across, number // columns * down
        draw.text((left + _GAP, top), _elided(name, (width - _GAP) * _FONT_SIZE // font_size), _TEXT, _font(font_size))
        _paste_fitted(canvas, frame, left, top + head, width, height)
    return np.array(canvas)


def plotted(plots: Sequence[Mapping[str, Floats]], frames: int) -> tuple[Frame, list[int]]:
    """Plots of named lines, one above the other, and the column of pixels of each frame."""
    from PIL import Image, ImageDraw

    canvas = Image.new("RGB", (_PLOT_WIDTH, max(len(plots), 1) * _PLOT_HEIGHT + _GAP), _BACKGROUND)
    draw, places = ImageDraw.Draw(canvas), np.linspace(_GAP, _PLOT_WIDTH - _GAP, frames)
    for number, lines in enumerate(plots):
        top, room = _GAP + number * _PLOT_HEIGHT, (_PLOT_WIDTH - 2 * _GAP) // len(lines)
        finite = np.concatenate([values[np.isfinite(values)] for values in lines.values()]) / 2
        low, span = (finite.min(), np.ptp(finite) or 1) if len(finite) else (0, 1)
        for at, (name, values) in enumerate(lines.items()):
            colour, known = _LINE_COLOURS[at % len(_LINE_COLOURS)], np.flatnonzero(np.isfinite(values))
            draw.text((_GAP + at * room, top), _elided(name, room - _GAP), colour, _font())
            heights = top + _PLOT_HEIGHT - _GAP - (values[known] / 2 - low) / span * (_PLOT_HEIGHT - _LINE - _GAP)
            draw.line(np.column_stack([places[known], heights]).ravel().tolist(), colour)
    return np.asarray(canvas), places.astype(int).tolist()


def _paste_fitted(canvas: Any, frame: Frame, left: int, top: int, width: int, height: int) -> None:
    """As large as fits the box, at its top and centred."""
    from PIL import Image

    scale = min(width / frame.shape[1], height / frame.shape[0])
    picture = _sized(frame, [max(round(side * scale), 1) for side in frame.shape[:2]])
    canvas.paste(Image.fromarray(picture), (left + (width - picture.shape[1]) // 2, top))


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
def _font(size: int = _FONT_SIZE) -> Any:
    """matplotlib's, which has far more letters than Pillow's own."""
    from matplotlib import get_data_path
    from PIL import ImageFont

    return ImageFont.truetype(Path(get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)
