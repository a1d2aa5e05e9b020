"""The short cuts through event files, which must find what a plain search finds: rows, and many files at once."""

import struct
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollscope import load
from rollscope.core.base.progress import Progress
from rollscope.core.formats.tensorboard import bulk, reader, repeated_rows
from rollscope.core.formats.tensorboard.points import TagNumbers
from rollscope.core.formats.tensorboard.schema import DT_DOUBLE, DT_FLOAT
from rollscope.core.ingest.library import Library
from support.events import EVENT_FILE, record, scalar_record
from support.live import contents
from support.points import append, only_run, points, write_files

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


@pytest.fixture(scope="module", autouse=True)
def _short_blocks_count():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(repeated_rows, "FEWEST_RECORDS", 3)
        yield


@pytest.mark.slow
@given(loops=loops, cut=st.integers(0, 60), flipped=st.none() | st.integers(0, 10_000), bit=st.integers(0, 7))
def test_repeated_rows_give_every_valid_point_and_no_other(tmp_path_factory, loops, cut, flipped, bit):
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


def test_a_loop_is_found_on_both_sides_of_an_interruption_and_of_a_longer_step():
    tags = ["plain", "train/exact", "tensor/double"]
    chunk = b"".join(data for data, _ in written([(tags, 1, 20, True), (tags, 100, 60, False)]))
    assert [len(block.rows) for block in repeated_rows.repeated_rows_in(chunk, Progress())] == [20, 28, 32]
    events = bulk.BulkDecoder(TagNumbers())._decode_around(
        list(repeated_rows.repeated_rows_in(chunk, Progress())), chunk, Progress()
    )
    assert (len(events.starts), events.taken) == (241, len(chunk))


def test_a_picture_between_repeated_rows_is_found_where_it_lies(tmp_path):
    rows = b"".join(data for data, _ in written([(["plain", "train/exact"], 1, 20, False)]))
    picture = record(1, {"tag": "view", "image": {"encoded_image_string": rows}})
    write_files(tmp_path, {EVENT_FILE: rows + picture + rows})
    run = only_run(tmp_path)
    start, end = run.images["view"][0].byte_range
    assert (run.images["view"][0].file.read_bytes()[start:end], len(run.series["plain"])) == (rows, 40)


def small_runs(folder):
    random = np.random.default_rng(0)
    for number in range(24):
        tags = random.choice(list(STYLES), 3).tolist()
        data = b"".join(data for data, _ in written([(tags, 120, 12, True), (tags[:1], 0, 3, False)]))
        spoilt = [data[:-7], b"", data[:300] + b"junk" + data[300:], data[5:], record(1, HISTOGRAM)[:20]]
        write_files(folder, {f"run{number}/{EVENT_FILE}": data if number % 4 else spoilt[number // 4 % 5]})


def test_files_read_together_say_what_each_says_alone(tmp_path, monkeypatch):
    small_runs(tmp_path)
    adopted, adopt = [], reader._Pass.adopt
    monkeypatch.setattr(reader._Pass, "adopt", lambda *arguments: adopted.append(adopt(*arguments)))
    together = load(tmp_path)
    monkeypatch.setattr(reader.TensorBoardReader, "begins_together", False)
    alone = load(tmp_path)
    assert len(adopted) >= 12
    assert [contents(run) for run in together] == [contents(run) for run in alone]
    assert together.problems == alone.problems != []


def test_files_that_change_after_their_head_start_are_read_as_they_are(tmp_path):
    write_files(tmp_path, {f"run{number}/{EVENT_FILE}": scalar_record("loss", 1, number) for number in range(4)})
    library = Library()
    library.open(tmp_path)
    while library._searching:
        library._search_some()
    library._read_some()
    append(tmp_path / "run1" / EVENT_FILE, scalar_record("loss", 2, 5))
    (tmp_path / "run2" / EVENT_FILE).write_bytes(scalar_record("return", 3, 6))
    (tmp_path / "run3" / EVENT_FILE).unlink()
    library.refresh()
    found = {run.name: points(run) for run in library.runs.values()}
    assert found == {"run0": {"loss": [(1, 0)]}, "run1": {"loss": [(1, 1), (2, 5)]}, "run2": {"return": [(3, 6)]}}
