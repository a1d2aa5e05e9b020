import random

import pytest

from rollscope.core.base.progress import CancelledError, Progress
from rollscope.core.formats.console import log as log_module
from rollscope.core.formats.console.following import MatchCounter
from rollscope.core.formats.console.log import ConsoleLog


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(log_module, "BLOCK_BYTES", 64)


def opened(file, data):
    file.write_bytes(data)
    log = ConsoleLog(file)
    log.refresh()
    return log


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_lines_are_what_a_terminal_would_show(tmp_path, encoding, end):
    bar = "".join(f"\r{percent}%|██|" for percent in range(101))
    text = end.join(["\x1b[1;31m<b>é</b>\x1b[0m", "", bar, "\x1b]0;title\x07a\0b", "unfinished"])
    log = opened(tmp_path / "a.log", text.encode(encoding))
    assert log.lines() == ["<b>é</b>", "", "100%|██|", "ab", "unfinished"]
    assert (log.line_count, log.lines(-2), log.lines(1, 3)) == (5, ["ab", "unfinished"], ["", "100%|██|"])


def test_search_covers_every_block_in_both_directions_and_through_colours(tmp_path):
    lines = [f"step {number}" for number in range(500)]
    lines[3] = lines[250] = lines[499] = "loss is \x1b[31mNaN\x1b[0m (.*)"
    log = opened(tmp_path / "a.log", "\n".join(lines).encode())
    assert list(log.search("IS nan (.*)")) == [(number, "loss is NaN (.*)") for number in (3, 250, 499)]
    assert [number for number, _ in log.search("nan", 250, backwards=True)] == [250, 3]
    assert log.find("nan", 500, False, Progress()) == 3
    assert log.find("nan", -1, True, Progress()) == 499
    assert log.find("absent", 0, False, Progress()) is None


@pytest.mark.slow
def test_following_equals_a_cold_open(tmp_path):
    chance, file = random.Random(0), tmp_path / "a.log"
    live, counter = opened(file, b""), MatchCounter()
    for _ in range(150):
        with file.open("ab") as out:
            out.write(b"".join(chance.choices([b"word ", b"\n", b"\r9%", b"x" * 70, b"\x1b[0m", b"\xff"], k=3)))
        assert live.refresh()
        cold = ConsoleLog(file)
        cold.refresh()
        assert live.lines() == cold.lines()
        assert len(live.lines()) == live.line_count
        assert counter.count(live, "word", Progress()) == sum("word" in line for line in cold.lines())
    assert not live.refresh()
    file.write_bytes(b"anew\n")
    live.refresh()
    assert (live.lines(), counter.count(live, "word", Progress())) == (["anew"], 0)


def test_a_cancelled_index_goes_on(tmp_path):
    (file := tmp_path / "a.log").write_text("line\n" * 1000)
    log = ConsoleLog(file)
    progress = Progress(lambda done, _: done > 2000 and progress.cancel())
    with pytest.raises(CancelledError):
        log.refresh(progress)
    log.refresh()
    assert log.lines() == ["line"] * 1000
