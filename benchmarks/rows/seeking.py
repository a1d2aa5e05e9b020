"""Stepping back and seeking in an H.264 clip with sparse keyframes, beside imageio, and the memory that it takes."""

import os
import statistics
import subprocess
import sys
import time
import zlib

import gymnasium as gym
import imageio.v3 as iio
import numpy as np
from measuring import Row, ratios

import rollscope as rs

WIDTH, HEIGHT = 600, 400
EPISODE, FILM = 500, 2000
"""Frames. An episode fits into the frame cache, and the film is over three times too long for it."""
STEPS_BACK, SEEKS = 250, 100
MOST_PEER_READS = 25
"""imageio keeps no frames, so an evenly spread sample of a walk costs it as much a frame as the whole."""
CACHE_MB = 64

GROWTH_PROBE = f"""
import re, sys
from pathlib import Path
import rollscope as rs

def peak_mb():
    return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) / 1024

with rs.open_video(sys.argv[1], cache_bytes={CACHE_MB} << 20) as video:
    video[0]
    before = peak_mb()
    for frame in video:
        pass
print(peak_mb() - before)
"""


def write_clip(path, count):
    """A block that wanders over a patterned floor. The encoder's default is a keyframe every 250 frames."""
    floor = np.random.default_rng(0).integers(150, 256, (HEIGHT // 20, WIDTH // 20, 3), np.uint8)
    floor = floor.repeat(20, axis=0).repeat(20, axis=1)
    with iio.imopen(path, "w", plugin="pyav") as file:
        file.init_video_stream("libx264", fps=50)
        for number in range(count):
            frame = floor.copy()
            left, top = round(260 + 250 * np.sin(number / 40)), round(170 + 150 * np.sin(number / 27))
            frame[top : top + 60, left : left + 80] = 40, 60, number % 200
            file.write_frame(frame)
    return path


def write_cartpole(path):
    """A pole that is kept up, as Gymnasium draws it."""
    with gym.make("CartPole-v1", render_mode="rgb_array") as env, iio.imopen(path, "w", plugin="pyav") as file:
        file.init_video_stream("libx264", fps=50)
        state, _ = env.reset(seed=0)
        for _ in range(EPISODE):
            file.write_frame(env.render())
            state, *_ = env.step(int(state @ (0.02, 0.1, 1, 0.5) > 0))
    return path


def time_reads(read, indices):
    """Mean seconds a frame, and a checksum of each."""
    taken, checksums = 0.0, []
    for index in indices:
        start = time.perf_counter()
        frame = read(index)
        taken += time.perf_counter() - start
        checksums.append(zlib.crc32(np.ascontiguousarray(frame)))
    return taken / len(indices), checksums


def compare(work, path, walks, target):
    """Each walk begins on a freshly opened clip, with nothing decoded and no time to prefetch."""
    ours, peers = [], []
    for indices in walks:
        sample = slice(None, None, -(-len(indices) // MOST_PEER_READS))
        with rs.open_video(path) as video:
            our_s, our_frames = time_reads(video.__getitem__, indices)
        with iio.imopen(path, "r", plugin="pyav") as file:
            peer_s, peer_frames = time_reads(lambda index, file=file: file.read(index=index), indices[sample])
        assert our_frames[sample] == peer_frames, "the two gave different frames"
        ours.append(our_s)
        peers.append(peer_s)
    detail = f"{1000 * statistics.median(ours):.1f} ms against {1000 * statistics.median(peers):.0f} ms"
    return Row(f"{work}, beside imageio", ratios(peers, ours), at_least=target, detail=detail)


def measure(scratch, repeats):
    os.environ.update(SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy")
    episode, film = write_clip(scratch / "episode.mp4", EPISODE), write_clip(scratch / "film.mp4", FILM)
    random = np.random.default_rng(0)
    back = [range(EPISODE - 1, EPISODE - 1 - STEPS_BACK, -1)] * repeats
    yield compare("One frame back", episode, back, 30)
    yield compare("One frame back in CartPole's clip", write_cartpole(scratch / "cartpole.mp4"), back, 30)
    yield compare("A random seek", episode, random.integers(EPISODE, size=(repeats, SEEKS)).tolist(), 8)
    seeks = random.integers(FILM, size=(repeats, SEEKS // 10)).tolist()
    yield compare("A random seek in a clip three times the size of the cache", film, seeks, 3)
    with rs.open_video(film) as video:
        waits = [
            time_reads(lambda at: video[at] if (near := video.approach(at)) is None else near, [at])[0]
            for at in seeks[0]
        ]
    yield Row("The longest wait for a near frame there, as in a drag", [1000 * max(waits)], unit="ms", at_most=33)
    if sys.platform == "linux":
        growth = float(subprocess.check_output([sys.executable, "-P", "-c", GROWTH_PROBE, film]))
        yield Row(
            f"Memory gained over all frames of that clip, with a cache of {CACHE_MB} MB",
            [growth],
            unit="MB",
            at_most=CACHE_MB,
            detail=f"its decoded frames come to {FILM * WIDTH * HEIGHT * 1.5 / 2**20:,.0f} MB",
        )
