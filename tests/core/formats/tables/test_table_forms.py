"""Tables as Windows and spreadsheets write them, and lines that must cost only themselves."""

import codecs
import json
import pickle

import pytest

from rollscope.core.formats.fileio.text import text_decoder
from rollscope.core.formats.tables import lines
from support.live import Live, age, contents
from support.points import append, only_run, points, write_files

ROWS = [(step, step / 4) for step in range(1, 4)]
NAME = "上 größe 🙂"
"""In UTF-16, its first letter holds the byte of a line end."""
FILES = {
    "progress.csv": f"step,{NAME}\r\n" + "".join(f"{step},{value}\r\n" for step, value in ROWS),
    "progress.tsv": f"step\t{NAME}\r\n" + "".join(f"{step}\t{value}\r\n" for step, value in ROWS),
    "metrics.jsonl": "".join(f'{{"step": {step}, "{NAME}": {value}}}\r\n' for step, value in ROWS),
}
MARKS = {"utf-16-le": codecs.BOM_UTF16_LE, "utf-16-be": codecs.BOM_UTF16_BE}


@pytest.mark.parametrize("encoding", MARKS)
@pytest.mark.parametrize("name", FILES)
def test_utf_16_reads_as_utf_8_does_also_while_it_grows(tmp_path, name, encoding):
    data, live = MARKS[encoding] + FILES[name].encode(encoding), Live(tmp_path)
    for start in range(0, len(data), 7):
        append(tmp_path / name, data[start : start + 7])
        assert not any(run.problems for run in live.runs())
    age(tmp_path)
    wide = contents(live.run())
    assert points(live.run()) == {NAME: ROWS}
    write_files(tmp_path, {name: FILES[name]})
    assert contents(only_run(tmp_path)) == wide


def test_long_utf_16_tables_and_configs(tmp_path):
    rows = [(step, step / 4) for step in range(30_000)]
    files = {
        "progress.csv": "step,a\r\n" + "\r\n".join(f"{step},{value}" for step, value in rows),
        "config.json": json.dumps({"größe": 1}, ensure_ascii=False),
        "params.yaml": "länge: 2\r\n",
    }
    write_files(tmp_path, {name: text.encode("utf-16") for name, text in files.items()})
    run = only_run(tmp_path)
    assert (points(run), run.hparams, run.problems) == ({"a": rows}, {"größe": 1, "länge": 2}, ())


def test_a_decoder_goes_on_from_the_cache():
    data, decoder = "a🙂".encode("utf-16"), text_decoder()
    assert decoder.decode(data[:5]) + pickle.loads(pickle.dumps(decoder)).decode(data[5:]) == "a🙂"


@pytest.mark.parametrize("pace", [2048, 1000, 16])
@pytest.mark.parametrize(("row", "mark"), [('"{}",{}\n', ","), ("{}\t{}\n", ","), ("{};{}\n", ".")])
def test_a_mark_in_steps_parts_thousands(tmp_path, row, mark, pace):
    rows = [(number * pace, number) for number in range(1, 90)]
    text = "".join(row.format(f"{step:,}".replace(",", mark), value) for step, value in rows)
    write_files(tmp_path, {"progress.csv": row.format("step", "reward") + text})
    run = only_run(tmp_path)
    assert (points(run), run.problems) == ({"reward": rows}, ())


def test_steps_show_what_the_mark_means_in_other_columns(tmp_path):
    write_files(tmp_path, {"progress.csv": "step;reward\n2.048;1.500\n4.096;2.250\n"})
    assert points(only_run(tmp_path)) == {"reward": [(2048, 1500), (4096, 2250)]}


def test_steps_that_a_program_printed_with_three_decimals_stay_small(tmp_path):
    write_files(tmp_path, {"progress.tsv": "step\treward\n1.000\t1.500\n2.000\t2.250\n"})
    assert points(only_run(tmp_path)) == {"reward": [(1, 1.5), (2, 2.25)]}


def test_a_chosen_step_column_keeps_its_fractions(tmp_path):
    write_files(tmp_path, {"progress.csv": "epoch,loss\n0.25,3\n0.5,2\n1,1\n"})
    run = only_run(tmp_path, options={tmp_path / "progress.csv": {"step": "epoch"}})
    assert points(run) == {"loss": [(0.25, 3), (0.5, 2), (1, 1)]}


BAD_LINES = {
    "nested more than 100 levels": '{"a":' * 101 + "1" + "}" * 101,
    "nested more than": "[" * 100_000,
    "more than 20,000 keys": json.dumps(dict.fromkeys(range(20_001), 1)),
    "longer than 1 MB": "x" * (3 << 20),
}


@pytest.mark.parametrize("cause", BAD_LINES)
def test_a_line_beyond_a_limit_costs_only_itself(tmp_path, monkeypatch, cause):
    monkeypatch.setattr(lines, "LONGEST_LINE_BYTES", 1 << 20)
    write_files(tmp_path, {"metrics.jsonl": f'{{"step":1,"r":1}}\n{BAD_LINES[cause]}\n{{"step":2,"r":2}}\n'})
    run = only_run(tmp_path)
    (problem,) = run.problems
    assert points(run) == {"r": [(1, 1), (2, 2)]}
    assert problem.message.startswith("line 2 ")
    assert cause in problem.message


def test_the_records_of_an_array_are_read_where_each_has_its_line(tmp_path):
    write_files(tmp_path, {"metrics.jsonl": '[\n{"step":1,"r":1},\n{"step":2,"r":2}\n]\n'})
    run = only_run(tmp_path)
    assert points(run) == {"r": [(1, 1), (2, 2)]}
    assert "line 1 begins a JSON array" in run.problems[0].message


def test_epochs_in_fractions_are_the_steps_but_a_mean_number_of_steps_is_not(tmp_path):
    write_files(tmp_path, {"a/log.csv": "epoch,loss\n0.25,3\n0.5,2\n", "b/log.csv": "steps,loss\n9.5,3\n7.5,2\n"})
    assert only_run(tmp_path / "a").series["loss"].steps.tolist() == [0.25, 0.5]
    assert only_run(tmp_path / "b").series["loss"].steps.tolist() == [0, 1]
