"""Ten times the points, runs, tags or frames: how many times the time and the memory, imports left out of both."""

import shutil
import statistics

import numpy as np
from logs.events import write_runs
from logs.points import make_finished
from measuring import Row, in_turns, ratios
from opening import against, compile_modules, opened_cold

from rollscope.core.formats.video.writing import write_video


def write_points(folder, count):
    return write_runs(folder, 1, count // 10)


def write_small_runs(folder, count):
    return write_runs(folder, count, 200)


def write_tags(folder, count):
    return write_runs(folder, 1, 500, [f"layer{number}/weight/norm" for number in range(count)])


def write_frames(folder, count):
    picture = np.random.default_rng(0).integers(0, 256, (15, 20, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    write_video(folder / "episode.mp4", (np.roll(picture, index, 1) for index in range(count)))
    make_finished(folder)
    return count


def tenfold(scratch, repeats, what, count, write, reader="rollscope_events"):
    few, many = scratch / what / "few", scratch / what / "many"
    few_digest, many_digest = write(few, count), write(many, count * 10)
    small, large = in_turns(
        repeats, lambda: opened_cold(few, few_digest, reader), lambda: opened_cold(many, many_digest, reader)
    )
    shutil.rmtree(scratch / what)
    sizes = f"{count * 10:,} {what} against {count:,}"
    times = [[one.reading_s for one in side] for side in (large, small)]
    yield Row(f"Ten times the {what}: time", ratios(*times), at_most=12, detail=f"{sizes}: {against(*times)}")
    memory = [[one.added_bytes for one in side] for side in (large, small)]
    detail = " against ".join(f"{statistics.median(side) / 1e6:.0f} MB" for side in memory)
    yield Row(f"Ten times the {what}: memory", ratios(*memory), at_most=12, detail=detail)


def measure(scratch, repeats):
    compile_modules()
    yield from tenfold(scratch, repeats, "points", 1_000_000, write_points)
    yield from tenfold(scratch, repeats, "runs", 200, write_small_runs)
    yield from tenfold(scratch, repeats, "tags", 500, write_tags)
    yield from tenfold(scratch, repeats, "frames", 300, write_frames, "rollscope_frames")
