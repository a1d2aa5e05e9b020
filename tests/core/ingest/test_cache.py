import os
import shutil

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rollscope.core.ingest import cache
from rollscope.core.ingest.cache import SourceCache
from rollscope.core.ingest.library import Library
from support.live import age, contents, footprint
from support.tiny_format import READERS, PointsReader, bytes_read, points, steps_of, write

COUNT = 200


@pytest.fixture(autouse=True)
def small_sources_are_cached(monkeypatch):
    monkeypatch.setattr(cache, "SMALLEST_SOURCE_BYTES", 100)


@pytest.fixture
def log(tmp_path):
    path = write(tmp_path / "logs/x.points", points(range(COUNT)))
    age(path)
    return path


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "cache"


def opened(root, folder, options=None, readers=READERS, **limit):
    bytes_read.clear()
    library = Library(readers=readers, cache=SourceCache(folder, **limit))
    library.set_options(options or {})
    library.open(root)
    library.refresh()
    return library


def run_in(library):
    library.refresh()
    (run,) = library.runs.values()
    return run


def test_the_second_opening_reads_nothing_and_neither_writes_in_the_folder(log, folder):
    before = footprint(log.parent)
    first = run_in(opened(log.parent, folder))
    assert bytes_read
    assert contents(run_in(opened(log.parent, folder))) == contents(first)
    assert not bytes_read
    assert footprint(log.parent) == before


def test_a_file_that_grows_after_a_cached_opening_has_only_its_new_bytes_read(log, folder):
    opened(log.parent, folder)
    library = opened(log.parent, folder)
    write(log, points([COUNT]), "a")
    assert steps_of(run_in(library)) == list(range(COUNT + 1))
    assert bytes_read[log] == len(points([COUNT]))
    write(log, points([3]))
    assert steps_of(run_in(library)) == [3]


def test_tags_share_their_steps_in_an_entry_only_where_all_are_equal_and_then_grow_apart(tmp_path, folder):
    steps = {"a": [1, 2, 9], "b": [1, 2, 9], "c": [1, 3, 9]}
    log = write(tmp_path / "logs/x.points", "".join(f"{tag} {step} 0.123456\n" for tag in steps for step in steps[tag]))
    age(log)
    opened(log.parent, folder)
    library = opened(log.parent, folder)
    series = run_in(library).series
    assert np.shares_memory(series["a"].steps, series["b"].steps)
    write(log, "a 10 0\nb 11 0\n", "a")
    grown = {tag: series.steps.tolist() for tag, series in run_in(library).series.items()}
    assert grown == {"a": [1, 2, 9, 10], "b": [1, 2, 9, 11], "c": [1, 3, 9]}


def test_a_reader_that_cannot_be_pickled_is_cached_and_followed_too(log, folder):
    class Local(PointsReader):
        pass

    opened(log.parent, folder, readers=[Local])
    library = opened(log.parent, folder, readers=[Local])
    assert not bytes_read
    write(log, points([COUNT]), "a")
    assert steps_of(run_in(library)) == list(range(COUNT + 1))


def test_a_changed_file_is_read_again_and_replaces_its_entry(log, folder):
    opened(log.parent, folder)
    stat = log.stat()
    while log.stat().st_ctime_ns == stat.st_ctime_ns:
        write(log, points(range(COUNT)).replace("loss 100 ", "loss 111 "))
        os.utime(log, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert steps_of(run_in(opened(log.parent, folder)))[100] == 111
    assert len(list(folder.iterdir())) == 1


def test_another_answer_to_an_option_is_not_served_from_the_cache(log, folder):
    opened(log.parent, folder)
    assert run_in(opened(log.parent, folder, {log: {"scale": "2"}})).series["loss"].values[1] == 1


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(where=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_a_damaged_entry_does_no_harm(log, folder, where, cut):
    sound = contents(run_in(opened(log.parent, folder)))
    (entry,) = folder.iterdir()
    data = bytearray(entry.read_bytes())
    position = int(where * len(data))
    data[position] ^= 0x40
    entry.write_bytes(data[:position] if cut else data)
    assert contents(run_in(opened(log.parent, folder))) == sound
    assert bytes_read


def test_the_cache_may_be_deleted_or_blocked_at_any_time(log, folder):
    opened(log.parent, folder)
    library = opened(log.parent, folder)
    shutil.rmtree(folder)
    folder.write_text("in the way")
    assert steps_of(run_in(library)) == steps_of(run_in(opened(log.parent, folder))) == list(range(COUNT))


def test_the_entries_used_longest_ago_make_room(tmp_path, folder):
    roots = [write(tmp_path / name / "x.points", points(range(COUNT))).parent for name in "abc"]
    age(*roots)
    opened(roots[0], folder)
    limit = int(2.5 * next(folder.iterdir()).stat().st_size)
    opened(roots[1], folder, limit_bytes=limit)
    age(folder)
    opened(roots[0], folder, limit_bytes=limit)
    opened(roots[2], folder, limit_bytes=limit)
    assert sum(entry.stat().st_size for entry in folder.iterdir()) <= limit

    def is_cached(root):
        opened(root, folder)
        return not bytes_read

    assert [is_cached(root) for root in roots] == [True, False, True]
