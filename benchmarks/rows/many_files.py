"""A run with 50,000 fresh pictures, and one with 5,000 videos: what the window costs."""

import io
import os
import shutil

import numpy as np
from logs.events import write_runs
from measuring import Row
from opening import compile_modules
from PIL import Image
from windows import visit

from rollscope.core.formats.video.writing import write_video

PICTURES, VIDEOS, FRAMES = 50_000, 5000, 300
IDLE_S = 10


def write_pictures(run, folders):
    Image.new("RGB", (32, 32)).save(picture := io.BytesIO(), "PNG")
    for episode in range(folders):
        (folder := run / f"frames/episode{episode}").mkdir(parents=True)
        for frame in range(PICTURES // folders):
            (folder / f"{frame:06}.png").write_bytes(picture.getvalue())


def write_videos(run, clip):
    frame = np.full((400, 600, 3), 255, np.uint8)
    frame[200:300, :40] = 0
    write_video(clip, (np.roll(frame, index, 1) for index in range(FRAMES)))
    (run / "videos").mkdir()
    for episode in range(VIDEOS):
        shutil.copy(clip, run / f"videos/rl-video-episode-{episode}.mp4")


def visited_fresh(logs, idle_s=0):
    for path in logs.rglob("*"):
        os.utime(path)
    return visit(logs, idle_s)


def measure(scratch, repeats):
    compile_modules()
    for folders, where in (1, "one folder"), (500, "500 folders"):
        write_runs(logs := scratch / f"pictures{folders}", 1, 200)
        write_pictures(logs / "run0", folders)
        idle = [visited_fresh(logs, IDLE_S).idle_percent for _ in range(repeats)]
        yield Row(f"Idle beside {PICTURES:,} fresh pictures in {where}", idle, "% of a core", at_most=5)
    write_runs(logs := scratch / "videos", 1, 200)
    write_videos(logs / "run0", scratch / "clip.mp4")
    costs = [visited_fresh(logs).cpu_s for _ in range(repeats)]
    yield Row(f"Opening {VIDEOS:,} fresh videos of {FRAMES} frames in the window", costs, "CPU s", at_most=15)
