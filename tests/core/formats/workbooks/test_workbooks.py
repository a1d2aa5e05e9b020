from datetime import datetime

import openpyxl
import pytest

from rollscope import load
from rollscope.core.formats.workbooks import sheets
from support.live import Live
from support.points import points, write_files

TABLE = [["step", "reward"], [1000, 1.234], [2000, 1 / 3]]
POINTS = [(1000, 1.234), (2000, 1 / 3)]


def save(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    path.parent.mkdir(exist_ok=True)
    book.save(path)


def test_a_sheet_reads_as_its_csv_would(tmp_path):
    noon = datetime(2024, 3, 5, 12)
    rows = [
        ["My results"],
        [],
        [None, "step", "time", "reward", "won"],
        [None, 1, noon, "2.5", True],
        [None, 2, noon, 3],
    ]
    save(tmp_path / "a/ppo.xlsx", Notes=[["Trained on Monday"]], Data=rows)
    write_files(tmp_path, {"a/~$ppo.xlsx": "Excel's lock", "a/config.yaml": "lr: 0.1"})
    (run,) = load(tmp_path)
    assert (run.name, run.hparams, run.problems) == ("a", {"lr": 0.1}, ())
    assert points(run) == {"reward": [(1, 2.5), (2, 3)], "won": [(1, 1)]}
    assert run.series["reward"].wall_times[0] == noon.timestamp()


def test_sheets_make_runs_as_files_do(tmp_path):
    save(tmp_path / "a/ppo.xlsx", seed1=TABLE, seed2=TABLE)
    save(tmp_path / "b/ppo.xlsx", train=TABLE, eval=TABLE)
    save(tmp_path / "c/budget.xlsx", costs=[["item", "price"], ["desk", 100]])
    assert {run.name: points(run) for run in load(tmp_path)} == {
        "a/ppo/seed1": {"reward": POINTS},
        "a/ppo/seed2": {"reward": POINTS},
        "b": {"reward/eval": POINTS, "reward/train": POINTS},
    }


def test_a_workbook_is_read_again_when_it_is_saved(tmp_path):
    save(tmp_path / "ppo.xlsx", data=TABLE)
    live = Live(tmp_path)
    save(tmp_path / "ppo.xlsx", data=[*TABLE, *([step, 0] for step in range(3000, 3300))])
    assert len(live.run().series["reward"]) == 302


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-50], "not a whole workbook"),
        (lambda data: data.replace(b"xl/workbook.xml", b"xl/workbook.bad"), "it is damaged"),
        (lambda data: b"\xd0\xcf\x11\xe0" + data, "password"),
    ],
)
def test_a_workbook_that_cannot_be_read_says_why(tmp_path, spoil, cause):
    save(path := tmp_path / "ppo.xlsx", data=TABLE)
    path.write_bytes(spoil(path.read_bytes()))
    (problem,) = load(path).problems
    assert cause in problem.message


@pytest.mark.parametrize("limit", ["LARGEST_UNPACKED_BYTES", "MOST_CELLS"])
def test_a_workbook_beyond_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(sheets, limit, 4)
    save(tmp_path / "ppo.xlsx", data=TABLE)
    (problem,) = load(tmp_path).problems
    assert "more than" in problem.message
