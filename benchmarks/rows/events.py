"""Opening event files, from the start of the process, beside TensorBoard's Rust loader at its defaults."""

import shutil
import statistics

from logs.events import MIXED_TAGS, write_irregular_runs, write_mixed_runs, write_runs
from logs.points import TAGS
from measuring import Row, in_turns, ratios
from opening import against, compile_modules, opened, opened_cold, rust_loader_seconds

POINTS, RUNS = 10_000_000, 10
SMALL_RUNS, SMALL_STEPS = 1000, 200


def large_runs(what, folder, digest, repeats):
    cold, cached, rust = in_turns(
        repeats,
        lambda: opened_cold(folder, digest),
        lambda: opened(folder, digest).whole_s,
        lambda: rust_loader_seconds(folder),
    )
    shutil.rmtree(folder)
    taken, peaks = [one.whole_s for one in cold], [one.peak_bytes for one in cold]
    yield Row(f"Open {what}, beside the Rust loader", ratios(rust, taken), at_least=2, detail=against(taken, rust))
    detail = f"the whole process peaks at {statistics.median(peaks) / 1e6:.0f} MB, with every point kept"
    yield Row("Its memory", [peak / POINTS for peak in peaks], "bytes a point", at_most=40, detail=detail)
    yield Row("The same from the cache", ratios(rust, cached), at_least=10, detail=against(cached, rust))


def measure(scratch, repeats):
    compile_modules()
    folder = scratch / "logs"
    digest = write_runs(folder, RUNS, POINTS // RUNS // len(TAGS))
    yield from large_runs("10 M scalars in event files", folder, digest, repeats)

    digest = write_mixed_runs(folder, RUNS, POINTS // RUNS // len(MIXED_TAGS))
    yield from large_runs("10 M scalars and tensors among histograms and images", folder, digest, repeats)

    digest = write_irregular_runs(folder, RUNS, POINTS // RUNS // len(TAGS))
    yield from large_runs("10 M scalars in no regular order", folder, digest, repeats)

    digest = write_runs(folder, SMALL_RUNS, SMALL_STEPS)
    ours, rust = in_turns(repeats, lambda: opened_cold(folder, digest).whole_s, lambda: rust_loader_seconds(folder))
    yield Row(
        "Open 1,000 small runs, beside the Rust loader", ratios(rust, ours), at_least=1, detail=against(ours, rust)
    )
