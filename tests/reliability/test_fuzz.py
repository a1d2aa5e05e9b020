"""Whatever our parsers are given, they read it or name a problem: within caps on memory and time, and never wrongly."""

import sys

import pytest

from support.fuzz_seeds import write_seeds
from support.subprocesses import printed_by_module

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory and processor time")

CASES = {
    # Quick, and long.
    "events": (15, 1500),
    "wandb": (20, 1500),
    "pickles": (100, 12_000),
    "sacred": (25, 3000),
    "d3rlpy": (15, 1500),
    "scope": (15, 1500),
    "arrays": (25, 3000),
    "trainer": (15, 1500),
    "trackio": (8, 600),
    "datasets": (12, 3000),
    "texts": (20, 3000),
    "listings": (10, 1000),
    "filters": (100, 15_000),
    "formulas": (100, 15_000),
    "bands": (100, 15_000),
    "episodes": (100, 5000),
}


@pytest.mark.slow
def test_each_case_is_read_or_refused(tmp_path, long):
    write_seeds(tmp_path / "seeds")
    plan = [word for name, counts in CASES.items() for word in (name, 0, counts[long])]
    try:
        results = printed_by_module("support.fuzzing", tmp_path, *plan)
    except AssertionError as death:
        death.add_note(f"in the case: {[file.read_text() for file in tmp_path.glob('current case')]}")
        raise
    faults = [f"{name}, {fault}" for name, result in results.items() for fault in result.pop("faults").values()]
    print("", *(f"{name}: {result}" for name, result in results.items()), sep="\n")
    assert not faults, "\n".join(faults)
    assert all(result["outcomes"].keys() == {"read", "a problem"} for result in results.values())
