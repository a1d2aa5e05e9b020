"""Monitor files that lost a line end around their header."""

import pytest
from stable_baselines3.common.monitor import ResultsWriter

from support.live import Live
from support.points import points


def monitor_lines(tmp_path):
    writer = ResultsWriter(str(tmp_path), {"t_start": 1.7e9, "env_id": "Reach-v2"}, ("is_success", "distance"))
    for number in range(3):
        writer.write_row(
            {"r": -1.5 - number, "l": 50, "t": 1.0 + number, "is_success": number == 2, "distance": number}
        )
    writer.close()
    return (tmp_path / "monitor.csv").read_bytes().splitlines(keepends=True)


@pytest.mark.parametrize("fused", [{0}, {1}, {0, 1}], ids=["to the notes", "to the first row", "to both"])
def test_extra_columns_keep_their_names_in_a_fused_header(tmp_path, fused):
    lines = monitor_lines(tmp_path)
    text = b"".join(line.rstrip() if number in fused else line for number, line in enumerate(lines))
    (tmp_path / "monitor.csv").write_bytes(text)
    run = Live(tmp_path).run()
    assert set(run.series) == {"monitor/r", "monitor/l", "monitor/is_success", "monitor/distance"}
    assert run.series["monitor/distance"].values.tolist()[-2:] == [1, 2]
    assert run.hparams == {"env_id": "Reach-v2"}
    if fused == {0}:
        assert (points(run)["monitor/is_success"], run.problems) == ([(50, 0), (100, 0), (150, 1)], ())
    else:
        assert len(run.problems) == 1


def test_a_fused_header_is_read_while_it_is_written(tmp_path):
    notes, *rest = monitor_lines(tmp_path)
    text, live = b"".join([notes.rstrip(), *rest]), Live(tmp_path)
    for end in range(0, len(text) + 7, 7):
        (tmp_path / "monitor.csv").write_bytes(text[:end])
        assert not any("column" in tag for run in live.runs() for tag in run.series)
    assert len(live.run().series["monitor/distance"]) == 3
