"""Event files, tables and configs past the limits are refused by name, in a process with little memory."""

import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from rollscope.core.formats.tensorboard.records import header_of
from support.events import EVENT_FILE, record, scalar_record
from support.points import write_files

CAPPED_INSPECT = """
import resource, sys
import pyarrow.parquet, pyarrow.json
from rollscope.core.commands import run_command
from rollscope.core.formats.registry import available_readers

available_readers()
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + (400 << 20),) * 2)
run_command("inspect", [sys.argv[1], "--json", "--no-cache"])
"""

TABLE = "step,a\n1,2\n"
CAUSES = {
    f"record/{EVENT_FILE}": "longer than 256 MB",
    "line/progress.csv": "longer than 32 MB",
    "columns/progress.csv": "more than 20,000 columns",
    "keys/metrics.jsonl": "more than 20,000 columns",
    "nested/metrics.jsonl": "levels deep",
    "cells/metrics.parquet": "more than 200,000,000 cells",
    "array/evaluations.npz": "unpacks to more than",
    "configs/aliases.config.yaml": "aliases",
    "configs/nested.config.yaml": "levels deep",
    "configs/nested.config.json": "levels deep",
    "configs/large.config.json": "larger than 16 MB",
}


def npz_claiming(shape):
    header, archive = io.BytesIO(), io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": shape})
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("timesteps.npy", header.getvalue())
    return archive.getvalue()


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    root = tmp_path_factory.mktemp("limits")
    aliases = ["a0: &a0 [x, x]", *(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12))]
    files = {
        f"record/{EVENT_FILE}": header_of(1 << 40) + scalar_record("a", 1, 2),
        f"zeros/{EVENT_FILE}": record(1, {"tensor": {"tensor_content": bytes(48 << 20)}}) + scalar_record("a", 1, 2),
        "line/progress.csv": TABLE,
        "columns/progress.csv": ",".join(f"c{n}" for n in range(20_001)) + "\n",
        "keys/metrics.jsonl": "".join(f'{{"k{n}": 1}}\n' for n in range(20_001)),
        "nested/metrics.jsonl": '{"a":' * 50_000 + "1" + "}" * 50_000 + "\n",
        "cells/metrics.parquet": "",
        "array/evaluations.npz": npz_claiming((10**6, 10**6)),
        "configs/progress.csv": TABLE,
        "configs/aliases.config.yaml": "\n".join(aliases),
        "configs/nested.config.yaml": "- " * 100_000,
        "configs/nested.config.json": "[" * 100_000,
        "configs/large.config.json": "",
    }
    write_files(root, files)
    for name in "line/progress.csv", "configs/large.config.json":
        with (root / name).open("ab") as file:
            file.truncate(1 << 30)
    nothing = pa.chunked_array([pa.nulls(1_000_000)] * 201)
    parquet.write_table(pa.table({"step": nothing}), root / "cells" / "metrics.parquet")
    done = subprocess.run([sys.executable, "-c", CAPPED_INSPECT, root], capture_output=True, text=True, check=True)
    return root, json.loads(done.stdout)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_each_file_is_refused_with_its_cause_and_the_rest_is_read(report):
    root, said = report
    messages = {problem["file"]: problem["message"] for problem in said["problems"]}
    assert {name: cause for name, cause in CAUSES.items() if cause not in messages[str(root / name)]} == {}, messages
    assert [run["name"] for run in said["runs"] if run["series"]] == ["configs", "line", "record", "zeros"]
