import csv
import io
import math

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollscope.core.analysis.curves.export import export_curves
from rollscope.core.analysis.figures.markup import rows_as_text
from rollscope.core.base.progress import CancelledError, Progress
from rollscope.core.base.safe_names import safe_file_name
from rollscope.core.commands import run_command
from rollscope.core.runs import Series
from support.events import EVENT_FILE, scalar_record
from support.points import only_run, points, write_files

TABLE = 'step,=1+2,"a,größe [m]"\n1,-0.1,nan\n5000000000,,inf\n'


@pytest.fixture
def logs(tmp_path):
    write_files(tmp_path / "logs", {"@run/progress.csv": TABLE, f"tb/{EVENT_FILE}": scalar_record("eval/x", 3, 0.5)})
    return tmp_path / "logs"


def export(logs, out, *more):
    assert run_command("export", [str(logs), "--out", str(out), *more]) == 0
    return out


def test_csv_has_every_point_and_no_formulas(logs, tmp_path):
    with export(logs, tmp_path / "new" / "all.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [
            ["run", "tag", "step", "wall_time", "value"],
            ["'@run", "'=1+2", "1", "", "-0.1"],
            ["'@run", "a,größe [m]", "1", "", "nan"],
            ["'@run", "a,größe [m]", "5000000000", "", "inf"],
            ["tb", "eval/x", "3", "1700000000.0", "0.5"],
        ]


def test_parquet_keeps_names_as_written(logs, tmp_path):
    frame = pd.read_parquet(export(logs, tmp_path / "all.parquet"))
    assert frame.tag.tolist() == ["=1+2", "a,größe [m]", "a,größe [m]", "eval/x"]
    assert frame.step.tolist() == [1, 1, 5_000_000_000, 3]
    assert repr(frame.value.tolist()) == repr([-0.1, math.nan, math.inf, 0.5])
    assert frame.wall_time.isna().tolist() == [True, True, True, False]


@pytest.mark.parametrize("name", ["all.csv", "all.parquet"])
def test_an_export_among_the_logs_is_read_only_when_opened_itself(logs, name):
    first = export(logs, logs / name).read_bytes()
    assert export(logs, logs / name).read_bytes() == first
    assert points(only_run(logs / name))["eval/x/tb"] == [(3, 0.5)]


def test_tags_are_chosen_by_glob_or_as_written(logs, tmp_path):
    frame = pd.read_csv(export(logs, tmp_path / "some.csv", "--tag", "eval/*", "--tag", "a,größe [m]"))
    assert set(frame.tag) == {"eval/x", "a,größe [m]"}


@pytest.mark.parametrize(
    ("out", "more", "cause"),
    [
        ("all.xlsx", [], "must end in .csv or .parquet"),
        ("all.csv", ["--tag", "nothing*"], "no tag matches nothing*"),
        ("logs/@run/progress.csv", [], "one of the logs"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(logs, tmp_path, capsys, out, more, cause):
    with pytest.raises(SystemExit, match="2"):
        export(logs, tmp_path / out, *more)
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert (list(tmp_path.iterdir()), (logs / "@run" / "progress.csv").read_text("utf-8")) == ([logs], TABLE)


def test_a_log_of_any_format_is_not_written_over(tmp_path):
    write_files(tmp_path, {"run/monitor.csv": (log := '#{"t_start": 1}\nr,l,t\n1,2,3\n')})
    with pytest.raises(SystemExit, match="2"):
        export(tmp_path, tmp_path / "run" / "monitor.csv")
    assert (tmp_path / "run" / "monitor.csv").read_text() == log


def test_a_cancelled_export_leaves_the_old_file(tmp_path):
    (tmp_path / "old.csv").write_text("old")
    progress = Progress(lambda done, total: done and progress.cancel())
    with pytest.raises(CancelledError):
        export_curves([("run", Series.of("x", range(9000), range(9000)))], tmp_path / "old.csv", progress)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_rows_as_text_keeps_numbers_and_defuses_text():
    assert rows_as_text([[-1.5, "-x", None, " =A1", "a\tb", [1]]], "\t") == "-1.5\t'-x\t\t' =A1\t\"a\tb\"\t[1]\n"


@pytest.mark.parametrize(
    ("text", "name"),
    [("loss/<b>:x", "loss_b_x"), ("größe 🚀", "größe 🚀"), ("../..", "_"), ("CON", "_CON"), (" . ", "untitled")],
)
def test_file_names_stay_close_to_the_text(text, name):
    assert safe_file_name(text) == name


@given(st.lists(st.sampled_from([*"./\\ \0\n-a\ud800", "🚀" * 70]), max_size=8).map("".join))
def test_any_text_makes_one_visible_file(tmp_path_factory, text):
    folder, name = tmp_path_factory.mktemp("names"), safe_file_name(text) + ".csv"
    (folder / name).touch()
    assert [path.name for path in folder.glob("[!.]*")] == [name]


def test_a_name_that_the_terminal_cannot_show_is_escaped(logs, tmp_path, monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr("sys.stdout", terminal)
    export(logs, tmp_path / "曲线.csv")
    terminal.seek(0)
    assert terminal.read().endswith("\\u66f2\\u7ebf.csv\n")
