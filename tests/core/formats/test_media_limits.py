"""Files past the limits are refused, and large sound ones open, in a process whose memory is capped."""

import json
import pickle
import struct
import subprocess
import sys
import zipfile

import pytest

from rollscope.core.base.errors import UnreadableError
from rollscope.core.formats.checkpoints.opening import open_weights

CAP_BYTES = 500 << 20
CAPPED = f"""
import json, resource, sys
from pathlib import Path
from rollscope.core.analysis.weights.statistics import statistics
from rollscope.core.base.errors import UnreadableError
from rollscope.core.formats.checkpoints.opening import open_weights

in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + {CAP_BYTES},) * 2)
outcomes = {{}}
for path in Path(sys.argv[1]).iterdir():
    try:
        tensors = list(open_weights(path).tensors.values())
        outcomes[path.name] = f"{{len(tensors)}} tensors, {{[statistics(last.load()).count for last in tensors[-1:]]}}"
    except UnreadableError as error:
        outcomes[path.name] = str(error)
print(json.dumps([outcomes, sorted({{"torch", "pandas"}} & sys.modules.keys())]))
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")


def doubling(times):
    value = ["x"]
    for _ in range(times):
        value = [value, value]
    return value


PICKLES = {
    "long_bytes": (b"\x80\x04\x8e" + struct.pack("<Q", 1 << 40) + b".", "ends early"),
    "far_memo": (b"\x80\x04}r\xff\xff\xff\x7f.", "0 tensors"),
    "deep_lists": (b"\x80\x04" + b"]" * 50_000 + b"a" * 49_999 + b".", "nested deeper than the limit"),
    "deep_key": (b"\x80\x04})" + b"\x85" * 200_000 + b"Ns.", "0 tensors"),
    "repeats": (pickle.dumps(doubling(50)), "limit of 200,000 objects"),
    "instructions": (b"\x80\x04" + b"}" * 4_000_000 + b".", "limit of 2,000,000 instructions"),
}
EXPECTED = {name: outcome for name, (_, outcome) in PICKLES.items()} | {
    "packed": "unpacks to more than the limit",
    "long_header": "list of tensors is past the limit",
    "two_gigabytes": f"32 tensors, [{1 << 24}]",
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (data, _) in PICKLES.items():
        (folder / name).write_bytes(data)
    with zipfile.ZipFile(folder / "packed", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model/data.pkl", bytes(1000))
        archive.getinfo("model/data.pkl").file_size = 1 << 30
    (folder / "long_header").write_bytes(struct.pack("<Q", 1 << 31) + b"{}")
    header = json.dumps(
        {f"w{n}": {"dtype": "F32", "shape": [4096, 4096], "data_offsets": [n << 26, n + 1 << 26]} for n in range(32)}
    ).encode()
    with (folder / "two_gigabytes").open("wb") as file:
        file.write(struct.pack("<Q", len(header)) + header)
        file.truncate(file.tell() + (1 << 31))  # a hole, which takes no room
    done = subprocess.run([sys.executable, "-c", CAPPED, folder], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.slow
def test_each_file_gets_its_answer_without_torch_or_pandas(report):
    outcomes, heavy_imports = report
    assert {name: outcome for name, outcome in outcomes.items() if EXPECTED[name] not in outcome} == {}
    assert outcomes.keys() == EXPECTED.keys()
    assert heavy_imports == []


def test_words_that_are_referred_to_again_and_again_count_too(tmp_path, monkeypatch):
    monkeypatch.setattr("rollscope.core.formats.checkpoints.model_state.MOST_LOOKUPS", 10_000)
    (tmp_path / "words.pkl").write_bytes(pickle.dumps([["word"] * 200] * 200))
    with pytest.raises(UnreadableError, match="more than the limit"):
        open_weights(tmp_path / "words.pkl")
