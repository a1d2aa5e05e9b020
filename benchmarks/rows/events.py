"""Opening event files, from the start of the process, beside TensorBoard's Rust loader at its defaults."""

import shutil
import statistics

from logs.events import MIXED_TAGS, write_cleanrl_runs, write_mixed_runs, write_sb3_runs
from measuring import Row, in_turns, ratios
from opening import against, compile_modules, opened_cold, rust_loader_seconds

POINTS, RUNS = 10_000_000, 10
SMALL_RUNS, SMALL_POINTS = 1000, 2000
SHAPES = {"CleanRL": write_cleanrl_runs, "Stable-Baselines3": write_sb3_runs}


def beside_rust(what, folder, digest, repeats, at_least):
    cold, rust = in_turns(repeats, lambda: opened_cold(folder, digest), lambda: rust_loader_seconds(folder))
    shutil.rmtree(folder)
    taken = [one.whole_s for one in cold]
    row = Row(
        f"Open {what}, beside the Rust loader", ratios(rust, taken), at_least=at_least, detail=against(taken, rust)
    )
    return row, [one.peak_bytes for one in cold]


def large_runs(what, folder, digest, repeats, at_least=None):
    row, peaks = beside_rust(what, folder, digest, repeats, at_least)
    yield row
    detail = f"the whole process peaks at {statistics.median(peaks) / 1e6:.0f} MB, with every point kept"
    yield Row("Its memory", [peak / POINTS for peak in peaks], "bytes a point", at_most=40, detail=detail)


def measure(scratch, repeats):
    compile_modules()
    folder = scratch / "logs"
    for stack, write in SHAPES.items():
        digest = write(folder, RUNS, POINTS // RUNS)
        yield from large_runs(f"10 M scalars as {stack} logs them", folder, digest, repeats, at_least=4)
        digest = write(folder, SMALL_RUNS, SMALL_POINTS)
        yield beside_rust(f"1,000 small runs of {stack}", folder, digest, repeats, at_least=1.5)[0]

    digest = write_mixed_runs(folder, RUNS, POINTS // RUNS // len(MIXED_TAGS))
    yield from large_runs("10 M scalars and tensors among histograms and images", folder, digest, repeats)
