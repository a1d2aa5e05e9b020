import threading

import pytest

from rollscope import load
from rollscope.core.formats.tensorboard import decoding, reader
from rollscope.core.ingest import cache, read_ahead
from rollscope.core.ingest.cache import SourceCache
from rollscope.core.ingest.library import Library
from support.events import EVENT_FILE, scalar_record
from support.live import age, contents


@pytest.fixture
def logs(tmp_path, monkeypatch):
    monkeypatch.setattr(read_ahead, "SMALLEST_SOURCE_BYTES", 0)
    monkeypatch.setattr(cache, "SMALLEST_SOURCE_BYTES", 0)
    monkeypatch.setattr(reader, "CHUNK_BYTES", 1000)
    for number in range(4):
        (file := tmp_path / f"run{number}" / EVENT_FILE).parent.mkdir()
        file.write_bytes(b"".join(scalar_record("return", step, step * number) for step in range(300)))
        age(file)
    return tmp_path


def reading_ahead(logs):
    """The thread waits until it has been seen, since it might be done within one slice of work."""
    library, seen = Library(cache=SourceCache()), threading.Event()
    library._ahead._read = lambda *arguments, read=library._ahead._read: seen.wait(60) and read(*arguments)
    library.open(logs)
    while not helpers():
        assert library.busy, "nothing was read ahead"
        library.work(0.001)
    seen.set()
    return library


def helpers():
    return [thread for thread in threading.enumerate() if thread.name == "rollscope-read-ahead"]


def test_two_threads_read_each_file_once_and_find_what_one_does(logs, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(reader.TensorBoardReader, "releases_gil", False)
        expected, starts = [contents(run) for run in load(logs, cache=False)], []
    start = decoding.EventDecoder.__init__

    def noting(*arguments):
        starts.append(threading.current_thread().name)
        start(*arguments)

    monkeypatch.setattr(decoding.EventDecoder, "__init__", noting)
    assert [contents(run) for run in load(logs)] == expected
    assert (len(starts), len(set(starts))) == (4, 2)


def test_a_file_that_grows_while_it_is_read_ahead_is_whole(logs):
    library = reading_ahead(logs)
    for file in logs.glob(f"*/{EVENT_FILE}"):
        file.write_bytes(file.read_bytes() + scalar_record("return", 300, 0))
    library.refresh()
    assert [len(run.series["return"]) for run in library.runs.values()] == [301] * 4


def test_cancelling_ends_the_thread(logs):
    library = reading_ahead(logs)
    library.cancel()
    assert not helpers()
    assert not library.busy
