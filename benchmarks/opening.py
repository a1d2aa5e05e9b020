"""Timing Rollscope and its peers as they open logs, each in a fresh process, and checking what they found."""

import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from logs.points import TAGS, digest_of_curve
from measuring import seconds

from rollscope.core.base.home import cache_folder

OPENERS = Path(__file__).with_name("openers.py")


@dataclass(frozen=True)
class Opening:
    whole_s: float
    """From the start of the process until it has the points."""
    reading_s: float
    """The same, less the imports."""
    peak_bytes: int
    added_bytes: int
    """The peak, less what the process held before it began to read."""


def compile_modules():
    """So that no measured process is the first to import them."""
    subprocess.run([sys.executable, "-P", "-c", "import rollscope; rollscope.load([])"], check=True)


def opened(folder: Path, digest, reader="rollscope"):
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, OPENERS, reader, folder], stdout=subprocess.PIPE) as process:
        before, imported = int(process.stdout.readline()), time.perf_counter()
        peak, done = int(process.stdout.readline()), time.perf_counter()
        assert int(process.stdout.readline()) == digest, f"{reader} did not find what was written in {folder}"
    return Opening(done - start, done - imported, peak, peak - before)


def opened_cold(folder: Path, digest, reader="rollscope"):
    """With an empty cache, so that the time includes filling it."""
    shutil.rmtree(cache_folder(), ignore_errors=True)
    return opened(folder, digest, reader)


def rust_loader_seconds(folder: Path):
    """From the start of TensorBoard's data server, on loopback, to the end of its first pass over the folder."""
    from tensorboard_data_server import server_binary

    options = "--host=127.0.0.1", "--port=0", "--reload=once", "--die-after-stdin", "--verbose"
    start = time.perf_counter()
    command = [server_binary(), f"--logdir={folder}", *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        for line in server.stderr:
            assert not re.search(" (WARN|ERROR) ", line), line
            if "Finished load cycle" in line:
                taken = time.perf_counter() - start
                server.kill()
                return taken
    raise RuntimeError("TensorBoard's data server ended before it had read the folder")


def wandb_reader_seconds(folder: Path, digest):
    """`wandb leet history` for every row, less the Python that starts it and the parsing of what it prints."""
    from wandb.util import get_core_path

    options = "--no-observability", "--keys=*", "--limit=1000000000"
    with tempfile.TemporaryFile() as printed:
        command = [get_core_path(), "leet", "history", *options, folder]
        taken = seconds(lambda: subprocess.run(command, stdout=printed, check=True))
        printed.seek(0)
        rows = json.load(printed)["rows"]
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    assert digest == sum(digest_of_curve(tag, columns["_step"], columns[tag], columns["_timestamp"]) for tag in TAGS)
    return taken


def against(ours, theirs):
    return f"{statistics.median(ours):.2f} s against {statistics.median(theirs):.2f} s"
