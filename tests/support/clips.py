"""Clips whose frames spell their own number, written with PyAV and Pillow rather than with our own writer."""

from fractions import Fraction
from itertools import accumulate

import av
import numpy as np
from PIL import Image

SIDE = 4
"""A frame is a grid of this many cells each way, black or white: the bits of its number."""


def numbered_frame(number, height=48, width=64):
    bits = (number >> np.arange(SIDE * SIDE) & 1).reshape(SIDE, SIDE).astype(np.uint8)
    picture = bits[np.arange(height) * SIDE // height][:, np.arange(width) * SIDE // width] * 255
    return np.repeat(picture[..., None], 3, axis=2)


def numbered_frames(count, height=48, width=64):
    return np.stack([numbered_frame(number, height, width) for number in range(count)])


def number_in(frame):
    rows, columns = ((2 * np.arange(SIDE) + 1) * size // (2 * SIDE) for size in frame.shape[:2])
    bits = frame[rows][:, columns, :3].mean(axis=2) > 127
    return int(bits.ravel() @ (1 << np.arange(SIDE * SIDE)))


def write_clip(path, count, height=48, width=64, fps=30, keyframe_every=15, b_frames=0, durations=None, **muxing):
    """An mp4, WebM or GIF, by its suffix. `durations` are seconds per frame; `muxing` goes to the container."""
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = (numbered_frame(number, height, width) for number in range(count))
    durations = durations or [1 / fps] * count
    if path.suffix == ".gif":
        first, *rest = map(Image.fromarray, frames)
        delays = [round(seconds * 100) * 10 for seconds in durations]
        first.save(path, save_all=True, append_images=rest, duration=delays if rest else delays[0])
        return path
    if path.suffix.lower() == ".webm":
        codec, options = "libvpx-vp9", {"g": str(keyframe_every), "deadline": "realtime", "cpu-used": "8"}
    else:
        tuning = f"keyint={keyframe_every}:scenecut=0:bframes={b_frames}:b-adapt=0:open-gop={int(b_frames > 2)}"
        codec, options = "libx264", {"preset": "veryfast", "x264-params": tuning}
    with av.open(str(path), "w", options=muxing) as container:
        stream = container.add_stream(codec, fps, options)
        stream.height, stream.width = height, width
        stream.pix_fmt = "yuv444p" if height % 2 or width % 2 else "yuv420p"
        stream.codec_context.time_base = Fraction(1, 90_000)
        stream.codec_context.thread_count = 1
        lengths = {}
        for frame, start, seconds in zip(frames, accumulate([0, *durations]), durations, strict=False):
            picture = av.VideoFrame.from_ndarray(frame, "rgb24")
            picture.pts = round(start * 90_000)
            lengths[picture.pts] = round(seconds * 90_000)
            _mux(container, stream.encode(picture), lengths)
        _mux(container, stream.encode(), lengths)
    return path


def _mux(container, packets, lengths):
    for packet in packets:
        packet.duration = lengths[packet.pts]
        container.mux(packet)
