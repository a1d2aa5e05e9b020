import pytest

from rollscope.core.base.errors import UnreadableError
from rollscope.core.formats.fileio.tail import Tail
from rollscope.core.formats.reader import Stamp


@pytest.mark.parametrize("size", [1, 3, 8, 100])
def test_lines_come_whole_whatever_the_chunk_size(tmp_path, size):
    path = tmp_path / "log"
    path.write_bytes(b"a\nlonger line\n\nbc\nhalf")
    blocks = list(Tail(path).lines(Stamp.of(path.stat()), size))
    assert b"".join(blocks) == b"a\nlonger line\n\nbc\n"
    assert all(block.endswith(b"\n") for block in blocks)


def test_an_endless_record_is_refused(tmp_path):
    path = tmp_path / "log"
    path.write_bytes(b"a\n" + b"x" * (3 << 20))
    with pytest.raises(UnreadableError, match="byte 2 is longer than 1 MB"):
        list(Tail(path).lines(Stamp.of(path.stat()), size=1024, largest=1 << 20))
