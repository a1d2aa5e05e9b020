"""Measures the memory and time that `rollscope diff` takes, beside loading both checkpoints with safetensors.

    python benchmarks/diff_memory.py [--gigabytes 2] [--no-peer]

Half of each checkpoint is one tensor, as with an embedding. It needs twice that much disk, and the peer as much memory.
Unix only.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

BLOCK = 2048, 2048
BLOCK_BYTES = BLOCK[0] * BLOCK[1] * 4
PEER = """
import sys, numpy, safetensors.numpy
first, second = map(safetensors.numpy.load_file, sys.argv[1:])
print([numpy.linalg.norm(second[name] - first[name]) / numpy.linalg.norm(first[name]) for name in first])
"""


def write_checkpoint(path, blocks, seed):
    """Block by block: a child process's peak would count this one's memory too."""
    header, start = {}, 0
    for number, count in enumerate([blocks // 2] + [1] * (blocks - blocks // 2)):
        offsets = [start * BLOCK_BYTES, (start := start + count) * BLOCK_BYTES]
        header[f"layer{number}.weight"] = {
            "dtype": "F32",
            "shape": [count * BLOCK[0], BLOCK[1]],
            "data_offsets": offsets,
        }
    text, block = json.dumps(header).encode(), np.random.default_rng(seed).random(BLOCK, np.float32)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for _ in range(blocks):
            file.write(block)
    return path


def measure(name, *arguments):
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    seconds = f"{time.perf_counter() - start:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} CPU seconds"
    print(f"{name}: {megabytes:,.0f} MB at the peak, {seconds}")
    return megabytes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        count = max(round(arguments.gigabytes * 1e9 / BLOCK_BYTES), 2)
        files = [write_checkpoint(Path(scratch, f"{seed}.safetensors"), count, seed) for seed in (0, 1)]
        ours = measure("rollscope diff", Path(__file__).parents[1] / "main.py", "diff", *files)
        if not arguments.no_peer:
            print(f"Ratio of memory: {ours / measure('safetensors and numpy', '-c', PEER, *files):.3f}")
