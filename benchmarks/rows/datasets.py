"""Listing a dataset of 10,000 episodes beside Minari's opening and counting it, and memory as the dataset grows.

Each side runs in a fresh process, and is timed with its imports and again without. Set EPISODES for another size.
"""

import json
import os
import shutil
import subprocess
import sys
import warnings
from functools import partial

import numpy as np
from measuring import Row, in_turns, ratios

EPISODES, STEPS = int(os.environ.get("EPISODES", 10_000)), 100
TIMED = """
import sys, time
start = time.perf_counter()
{imports}
imported = time.perf_counter()
assert {count} == int(sys.argv[2])
end = time.perf_counter()
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print([end - start, end - imported, int(peak.split()[1]) / 1024])
"""
OUR_IMPORTS = """import rollscope as rs
from rollscope.core.formats.registry import available_readers
available_readers(), rs.load, rs.episodes"""
OURS = TIMED.format(imports=OUR_IMPORTS, count="len(rs.episodes(rs.load(sys.argv[1])[0]))")
CHECKED = TIMED.format(imports=OUR_IMPORTS, count="len(rs.episodes(rs.load(sys.argv[1])[0]).table(flags=True))")
THEIRS = TIMED.format(imports="import minari", count="len(minari.load_dataset(sys.argv[1].rpartition('/')[2]))")


def write(root, data_format, count):
    """Minari writes one episode, and it is copied: with Arrow, its own time grows with the square of their number."""
    import gymnasium as gym
    import h5py
    import minari
    from minari.data_collector import EpisodeBuffer

    seen, ends = np.random.default_rng(0).random((STEPS + 1, 3), np.float32), [False] * STEPS
    episode = EpisodeBuffer(
        observations=seen, actions=seen[1:, :1], rewards=[1.0] * STEPS, terminations=ends, truncations=ends
    )
    name = f"{data_format}-{count}-v0"
    with warnings.catch_warnings(action="ignore"):
        minari.create_dataset_from_buffers(name, [episode], gym.make("Pendulum-v1"), data_format=data_format)
    data = root / name / "data"
    if data_format == "hdf5":
        with h5py.File(data / "main_data.hdf5", "a") as file:
            for number in range(1, count):
                file.copy("episode_0", f"episode_{number}")
    else:
        for number in range(1, count):
            shutil.copytree(data / "0", data / str(number))
    about = json.loads((data / "metadata.json").read_text()) | {"total_episodes": count, "total_steps": count * STEPS}
    (data / "metadata.json").write_text(json.dumps(about))
    return root / name, count


def timed(script, folder, count):
    """Seconds with and without imports, and the peak in MB."""
    return json.loads(subprocess.check_output([sys.executable, "-c", script, folder, str(count)]))


def measure(scratch, repeats):
    os.environ["MINARI_DATASETS_PATH"] = str(scratch)
    for data_format in "hdf5", "arrow":
        small, large = (write(scratch, data_format, count) for count in (EPISODES // 10, EPISODES))
        ours, theirs = map(np.array, in_turns(repeats, partial(timed, OURS, *large), partial(timed, THEIRS, *large)))
        for at, how in enumerate(["with imports", "after imports"]):
            detail = f"{np.median(ours[:, at]):.3f} s against {np.median(theirs[:, at]):.3f} s"
            what = f"List {EPISODES:,} episodes of {data_format} beside Minari, {how}"
            yield Row(what, ratios(theirs[:, at], ours[:, at]), at_least=1, detail=detail)
        few, many = timed(CHECKED, *small), timed(CHECKED, *large)
        detail = f"{few[2]:.0f} MB and {many[2]:.0f} MB; the large one is read and flagged in {many[1]:.1f} s"
        yield Row(
            f"Memory for ten times the episodes of {data_format}", [many[2] / few[2]], at_most=1.25, detail=detail
        )
