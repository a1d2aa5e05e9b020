"""The compiled kernel, which must say just what the plain path says."""

import struct
import sys
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollscope import load
from rollscope.core.base.home import cache_folder
from rollscope.core.formats.tensorboard import columns, points, reader
from rollscope.core.formats.tensorboard.schema import DT_DOUBLE, DT_FLOAT
from rollscope.core.ingest import slow_disk
from support.events import EVENT_FILE, record, scalar_record
from support.fuzz_kernel import compare, scalar_forms
from support.live import age, contents
from support.points import only_run, write_files

STYLES = {
    "plain": lambda number: {"simple_value": number},
    "train/exact": lambda number: {"simple_value": number, "exact_value": number},
    "tensor/single": lambda number: {"tensor": {"dtype": DT_FLOAT, "tensor_content": struct.pack("<f", number)}},
    "tensor/double": lambda number: {"tensor": {"dtype": DT_DOUBLE, "double_val": [number]}},
    "tensor/whole": lambda number: {"tensor": {"dtype": 9, "int64_val": [int(number)]}},
    "long/" + "x" * 130: lambda number: {"simple_value": number},
}
HISTOGRAM = {"tag": "weights", "histo": {"min": 0, "max": 2, "bucket_limit": [1, 2], "bucket": [3, 4]}}

loops = st.lists(
    st.tuples(
        st.lists(st.sampled_from(list(STYLES)), min_size=1, max_size=4),
        st.sampled_from([-3, 0, 120, 2**14 - 5, 2**49 - 5, 2**56 - 5]),
        st.integers(1, 12),
        st.booleans(),
    ),
    min_size=1,
    max_size=4,
)


def written(loops):
    """Each record, with its tag, step, value and wall time if it is a scalar."""
    records = []
    for tags, first_step, count, ends_in_histogram in loops:
        for step in range(first_step, first_step + count):
            for tag in tags:
                number, wall_time = float(len(records)), 1.7e9 + len(records) / 3
                data = record(step, {"tag": tag, **STYLES[tag](number)}, wall_time=wall_time)
                records.append((data, (tag, step, number, wall_time)))
        if ends_in_histogram:
            records.append((record(1, HISTOGRAM), None))
    return records


def test_the_kernel_is_built_from_this_source():
    assert columns.why_plain is None
    assert columns.path_in_use() == "Event files are read by the compiled kernel."


def test_a_stale_or_missing_kernel_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(columns, "KERNEL_SOURCE", tmp_path / "_kernel.c")
    columns.KERNEL_SOURCE.write_text("edited")
    assert columns._compiled() == (
        columns.Columns,
        "the kernel was compiled from other source; install Rollscope again",
    )
    monkeypatch.setitem(sys.modules, f"{columns.__package__}._kernel", None)
    plain, reason = columns._compiled()
    assert plain is columns.Columns
    assert "C compiler" in reason


@pytest.mark.parametrize("form", scalar_forms(2.5))
def test_the_kernel_reads_each_form_of_scalar_itself_and_stops_at_all_else(form):
    scalars = b"".join(record(step, {"tag": "loss", **form}, wall_time=9) for step in (0, -1, 2**40))
    held, block = columns.new_columns(), np.empty((3, 3))
    assert held.scan(scalars + record(1, HISTOGRAM) + scalars, 0, 0) == (len(scalars), 9)
    held.copy_into(block)
    assert (held.counts(), block[0].view(np.int64).tolist()) == ({"loss": 3}, [0, -1, 2**40])
    assert block[1:].tolist() == [[2.5] * 3, [9] * 3]


def test_the_kernel_refuses_to_go_outside_what_it_is_given():
    held = columns.new_columns()
    held.add("loss", 1, 2, 3)
    for position in -1, 4:
        with pytest.raises(ValueError, match="outside the chunk"):
            held.scan(b"abc", position, 0)
    with pytest.raises(ValueError, match="not for 1 points"):
        held.copy_into(np.empty((3, 0)))


def test_both_paths_agree_on_mutated_events():
    for seed in range(100):
        compare(seed, columns.new_columns)


@pytest.mark.slow
@given(loops=loops, cut=st.integers(0, 60), flipped=st.none() | st.integers(0, 10_000), bit=st.integers(0, 7))
def test_a_cut_and_flipped_file_gives_every_valid_point_and_no_other(tmp_path_factory, loops, cut, flipped, bit):
    records = written(loops)
    data = bytearray(b"".join(data for data, _ in records))
    flipped = flipped and flipped % len(data)
    if flipped is not None:
        data[flipped] ^= 1 << bit
    expected, size = {}, max(len(data) - cut, 1)
    for (whole, point), end in zip(records, accumulate(len(data) for data, _ in records), strict=True):
        if point and end <= size and flipped not in range(end - len(whole), end):
            expected.setdefault(point[0], []).append(point[1:])
    (folder := tmp_path_factory.mktemp("events")).joinpath(EVENT_FILE).write_bytes(data[:size])
    found = only_run(folder).series.items()
    assert {tag: list(zip(one.steps, one.values, one.wall_times, strict=True)) for tag, one in found} == expected


def test_a_picture_between_scalars_is_found_where_it_lies(tmp_path):
    rows = b"".join(data for data, _ in written([(["plain", "train/exact"], 1, 20, False)]))
    picture = record(1, {"tag": "view", "image": {"encoded_image_string": rows}})
    write_files(tmp_path, {EVENT_FILE: rows + picture + rows})
    run = only_run(tmp_path)
    start, end = run.images["view"][0].byte_range
    assert (run.images["view"][0].file.read_bytes()[start:end], len(run.series["plain"])) == (rows, 40)


def test_only_a_file_that_took_python_long_is_cached(tmp_path, monkeypatch):
    data = b"".join(scalar_record(f"tag{step % 1500}", step, step) for step in range(6000))
    write_files(tmp_path, {f"logs/{EVENT_FILE}": data})
    age(tmp_path / "logs" / EVENT_FILE)
    monkeypatch.setattr(reader, "CHUNK_BYTES", 100_000)
    monkeypatch.setattr(slow_disk, "SLOW_CALL_S", 60)
    (compiled,) = load(tmp_path / "logs")
    assert not list(cache_folder().glob("sources/*"))
    monkeypatch.setattr(points, "new_columns", columns.Columns)
    (plain,) = load(tmp_path / "logs")
    assert len(list(cache_folder().glob("sources/*"))) == 1
    assert contents(compiled) == contents(plain) == contents(load(tmp_path / "logs")[0])
