from rollscope.core.base.errors import UnreadableError
from rollscope.core.formats.rollscope.signals_file import read_signals, write_signals
from support.episodes import numbered_signals


def test_signals_damaged_anywhere_are_read_or_refused_by_name(tmp_path):
    write_signals(path := tmp_path / "episode.npz", numbered_signals(20))
    sound, refusals = path.read_bytes(), []
    for at in range(0, len(sound), 11):
        path.write_bytes(sound[:at] + b"\xff\x01" + sound[at + 2 :])
        try:
            assert read_signals(path).steps == 20
        except (UnreadableError, OSError) as error:
            refusals.append(str(error))
    assert sum(str(path) in refusal for refusal in refusals) > 50
