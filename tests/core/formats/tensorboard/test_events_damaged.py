"""Event files that are cut, damaged or made to mislead."""

from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rollscope.core.formats.tensorboard import reader
from rollscope.core.formats.tensorboard.records import framed
from support.events import EVENT_FILE, record, scalar_record
from support.live import Live
from support.points import append, only_run, points, write_files

TAGS = ["a", "train/loss", "long/" + "x" * 280]
LOGGED = [(TAGS[2 if step % 29 == 7 else step % 2], step * 50, step / 4) for step in range(90)]
RECORDS = [scalar_record(*point) for point in LOGGED]
ENDS = list(accumulate(map(len, RECORDS)))
WHOLE = b"".join(RECORDS)

places = st.integers(0, len(WHOLE) - 1)


def read(factory, data, chunk_bytes=1 << 20):
    folder = factory.mktemp("events")
    (folder / EVENT_FILE).write_bytes(data)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader, "CHUNK_BYTES", chunk_bytes)
        return only_run(folder)


def by_tag(logged):
    return {tag: [point[1:] for point in logged if point[0] == tag] for tag, _, _ in logged}


def outside(start, end):
    """The points whose records have no byte in a span."""
    records = zip(LOGGED, RECORDS, ENDS, strict=True)
    return [point for point, data, stop in records if stop <= start or stop - len(data) >= end]


@given(cut=places, chunk_bytes=st.sampled_from([200, 1000, 1 << 20]))
def test_cut_at_any_byte_gives_a_prefix(tmp_path_factory, cut, chunk_bytes):
    run = read(tmp_path_factory, WHOLE[:cut], chunk_bytes)
    assert (points(run), run.problems) == (by_tag(outside(cut, len(WHOLE))), ())


@pytest.mark.slow
@given(start=places, size=st.integers(1, 150), flip=st.integers(1, 255), chunk_bytes=st.sampled_from([300, 1 << 20]))
def test_changed_bytes_cost_only_their_records(tmp_path_factory, start, size, flip, chunk_bytes):
    damaged = WHOLE[:start] + bytes(byte ^ flip for byte in WHOLE[start : start + size]) + WHOLE[start + size :]
    run = read(tmp_path_factory, damaged, chunk_bytes)
    assert points(run) == by_tag(outside(start, start + size))
    assert [problem.file.name for problem in run.problems] == [EVENT_FILE]


@given(number=st.integers(0, 70), kept=st.integers(1, 30), filler=st.sampled_from([b"", b"\0" * 500, b"junk"]))
def test_a_record_that_lost_its_end_costs_only_itself(tmp_path_factory, number, kept, filler):
    run = read(tmp_path_factory, b"".join([*RECORDS[:number], RECORDS[number][:kept], filler, *RECORDS[number + 1 :]]))
    assert points(run) == by_tag(LOGGED[:number] + LOGGED[number + 1 :])
    assert f"byte {ENDS[number] - len(RECORDS[number]):,} " in run.problems[0].message


def test_equal_errors_in_two_records_do_not_cancel(tmp_path_factory):
    damaged = bytearray(WHOLE)
    for number in 40, 42:
        damaged[ENDS[number] - 6] ^= 0x10
    assert points(read(tmp_path_factory, damaged)) == by_tag(LOGGED[:40] + LOGGED[41:42] + LOGGED[43:])


@settings(max_examples=30)
@given(cuts=st.lists(places, max_size=3), flipped=places)
def test_growing_in_any_chunks_equals_a_cold_open(tmp_path_factory, cuts, flipped):
    data = WHOLE[:flipped] + bytes([WHOLE[flipped] ^ 1]) + WHOLE[flipped + 1 :]
    file = tmp_path_factory.mktemp("growing") / EVENT_FILE
    live = Live(file.parent)
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), len(data)], strict=True):
        append(file, data[start:end])
        run = live.run()
    assert points(run) == by_tag(outside(flipped, flipped + 1))


@given(edits=st.lists(st.tuples(st.integers(0, 22), st.integers(0, 255)), min_size=1, max_size=3))
def test_any_event_with_valid_checksums_leaves_the_others_alone(tmp_path_factory, edits):
    event = bytearray(scalar_record("z", 5, 1.0)[12:-4])
    for place, byte in edits:
        event[place] = byte
    run = read(tmp_path_factory, scalar_record("keep", 1, 2) + framed(bytes(event)) + scalar_record("keep", 3, 4))
    assert points(run)["keep"] == [(1, 2), (3, 4)]


def test_records_inside_a_record_are_not_points(tmp_path):
    inner = {"tag": "dump", "tensor": {"dtype": 7, "string_val": [WHOLE]}}
    write_files(tmp_path, {EVENT_FILE: record(1, inner) + scalar_record("x", 2, 3)})
    assert points(only_run(tmp_path)) == {"x": [(2, 3)]}


def test_a_broken_video_is_named_and_the_rest_read(tmp_path):
    video = record(1, {"tag": "clip", "image": {"encoded_image_string": b"GIF89a"}})
    write_files(tmp_path, {EVENT_FILE: video + scalar_record("x", 2, 3)})
    run = only_run(tmp_path)
    assert (points(run), run.videos) == ({"x": [(2, 3)]}, ())
    assert "'clip' at step 1" in run.problems[0].message
