import os
import threading
import time
from collections import Counter

import pytest

from rollscope.core.ingest import polling, slow_disk
from rollscope.core.ingest.library import Library
from rollscope.core.ingest.slow_disk import DiskLatency, overlapped
from support.live import age
from support.tiny_format import READERS, ClipReader, PointsReader, following, points, steps_of, write


@pytest.fixture
def stats(monkeypatch):
    """How often each name was asked about."""
    counts, stat = Counter(), os.stat

    def counting(path, **options):
        counts[os.path.basename(path)] += 1  # noqa: PTH119
        return stat(path, **options)

    monkeypatch.setattr(os, "stat", counting)
    return counts


@pytest.fixture
def slow(monkeypatch):
    monkeypatch.setattr(DiskLatency, "is_slow", True)


def poll(library):
    library.poll()
    while library.busy:
        library.work(1)
    return library.collect().updated


def test_calls_overlap_only_once_they_prove_slow(monkeypatch):
    threads = set()

    def call(seconds):
        threads.add(threading.current_thread())
        time.sleep(seconds)

    DiskLatency().for_each(call, [0.01] * 5)
    assert len(threads) > 1
    threads.clear()
    monkeypatch.setattr(slow_disk, "SLOW_CALL_S", 60)
    DiskLatency().for_each(call, [0] * 5)
    assert threads == {threading.current_thread()}


def test_an_error_in_any_call_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        overlapped(lambda number: 1 / number, [3, 2, 1, 0])


@pytest.mark.usefixtures("slow")
def test_runs_are_read_side_by_side_and_followed(tmp_path, monkeypatch):
    logs = [write(tmp_path / f"run{number}/x.points", points([number])) for number in range(4)]
    together, read = threading.Barrier(len(logs), timeout=10), PointsReader.read

    def meeting(reader, files):
        together.wait()
        return read(reader, files)

    monkeypatch.setattr(PointsReader, "read", meeting)
    library = following(tmp_path).library
    for log in logs:
        write(log, points([9]), "a")
    assert [steps_of(run) for run in library.refresh().updated] == [[number, 9] for number in range(4)]


def test_a_first_reading_goes_before_polls(tmp_path, stats):
    for number in range(3):
        write(tmp_path / f"run{number}/x.points", points([1]))
    library = Library(readers=READERS)
    library.open(tmp_path)
    library._search_some()
    library._schedule.note_following(time.monotonic() - 60)
    stats.clear()
    library.poll()
    assert not stats
    assert len(poll(library)) == 3
    stats.clear()
    library.poll()
    assert stats["x.points"] == 3


def test_settled_pictures_take_turns_while_the_log_beside_them_is_checked_at_every_poll(tmp_path, stats, monkeypatch):
    monkeypatch.setattr(ClipReader, "written_once", True)
    for rate in "RESTING_FILES_A_SECOND", "RESTING_FILES_A_SECOND_ON_SLOW_DISK":  # as a busy machine's may seem
        monkeypatch.setattr(polling, rate, 0.001)
    log = write(tmp_path / "x.points", points([1]))
    clips = [write(tmp_path / f"{number}.clip", "#") for number in range(20)]
    age(tmp_path)
    library = following(tmp_path).library
    write(log, points([2]), "a")
    write(clips[-1], "##")
    stats.clear()
    assert [steps_of(run) for run in poll(library)] == [[1, 2]]
    assert sum(stats[clip.name] for clip in clips) == 1
    (run,) = [run for _ in clips for run in poll(library)]
    assert sorted(video.frames for video in run.videos) == [1] * 19 + [2]
