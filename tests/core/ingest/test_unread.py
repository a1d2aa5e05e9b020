"""Nothing is skipped in silence."""

import json
import zipfile

import pytest

from rollscope import load
from rollscope.core.commands import run_command
from rollscope.core.ingest.library import Library
from support.live import Live, age
from support.points import write_files
from support.tiny_format import PointsReader

CSV = "step,reward\n1,5\n2,6\n"
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 4096\n"


def names(paths, root):
    return [path.relative_to(root).as_posix() for path in paths]


def test_each_run_lists_what_gave_nothing_under_its_folder(tmp_path):
    read = {"a/progress.csv": CSV, "a/config.json": "{}", "a/inner/progress.csv": CSV, "a/.hidden": ""}
    unread = {"a/train.py": "", "a/data/prices.csv": "item,price\ndesk,1\n", "a/inner/x.pkl": "", "README.md": ""}
    write_files(tmp_path, read | unread)
    runs = load(tmp_path)
    assert [names(run.unread_files, tmp_path) for run in runs] == [
        ["a/train.py", "a/data/prices.csv"],
        ["a/inner/x.pkl"],
    ]
    assert (names(runs.unread_files, tmp_path), runs.problems) == (["README.md"], [])


def test_the_list_follows_from_the_readers_and_the_folder(tmp_path):
    write_files(tmp_path, {"a/log.points": "loss 1 2\n", "a/progress.csv": CSV})
    live = Live(tmp_path, readers=[PointsReader])
    assert names(live.run().unread_files, tmp_path) == ["a/progress.csv"]
    (tmp_path / "a/progress.csv").rename(tmp_path / "a/other.txt")
    (changed,) = live.library.refresh().updated
    assert names(changed.unread_files, tmp_path) == ["a/other.txt"]
    assert not live.library.refresh()


@pytest.mark.parametrize(
    ("files", "opened", "told"),
    [
        ({"x/a.csv": "item,price\ndesk,1\n", "x/b.py": ""}, "", "2 files (1 .csv, 1 .py). A table counts as a log if"),
        ({"x/config.yaml": "lr: 1"}, "", "shown as hparams only where it lies beside a log"),
        ({"x/logs.tar.gz": ""}, "", "1 .tar.gz). An archive here is unpacked only when it is opened by itself"),
        ({".logs/progress.csv": CSV, ".git/HEAD": "", "a.py": ""}, "", "such as .logs is searched only when"),
        ({".aim/meta/000001.sst": "", "train.py": ""}, "", "it is Aim's store"),
        ({".aim/meta/000001.sst": ""}, ".aim", "it is Aim's store"),
        ({"x/events.out.tfevents.1.host": POINTER}, "", "git lfs pull"),
        ({"logs.zip": POINTER.replace("\n", "\r\n")}, "logs.zip", "git lfs pull"),
        ({"old.xls": "", "log.csv": CSV}, "old.xls", "Save a spreadsheet as .xlsx"),
        ({"curves.mat": "x"}, "curves.mat", "needs a reader"),
    ],
)
def test_a_path_without_runs_says_what_was_seen_and_what_would_help(tmp_path, files, opened, told):
    write_files(tmp_path / "logs", files)
    runs = load(tmp_path / "logs" / opened)
    (problem,) = runs.problems
    assert (list(runs), told in problem.message) == ([], True), problem.message


def test_an_archive_without_runs_is_explained_by_what_it_holds(tmp_path):
    with zipfile.ZipFile(archive := tmp_path / "code.zip", "w") as packed:
        packed.writestr("train.py", "")
    (problem,) = load(archive).problems
    assert (problem.file, "1 file (1 .py)" in problem.message) == (archive, True)


def test_each_opened_path_is_judged_by_itself(tmp_path):
    write_files(tmp_path, {"outer/run/log.csv": CSV, "a.py": "", "b.py": ""})
    runs = load(*(tmp_path / name for name in ("outer", "outer/run", "outer/run/log.csv", "a.py", "b.py")))
    assert [problem.file.name for problem in runs.problems] == ["a.py", "b.py"]


def test_the_explanation_goes_when_a_run_comes(tmp_path):
    write_files(tmp_path, {"a/train.py": ""})
    library = Library()
    library.open(tmp_path)
    library.refresh()
    assert [problem.file for problem in library.problems] == [tmp_path]
    write_files(tmp_path, {"a/log.csv": CSV})
    library.refresh()
    assert library.problems == ()


def test_a_pointer_is_its_runs_problem_until_the_file_is_fetched(tmp_path):
    write_files(tmp_path, {"a/progress.csv": CSV, "a/eval.csv": POINTER})
    age(tmp_path)
    live = Live(tmp_path)
    assert ([problem.file.name for problem in live.run().problems], list(live.run().series)) == (
        ["eval.csv"],
        ["reward"],
    )
    write_files(tmp_path, {"a/eval.csv": CSV})
    assert (live.run().problems, list(live.run().series)) == ((), ["reward", "reward/eval"])


def test_inspect_names_the_unread_files(tmp_path, capsys):
    write_files(tmp_path, {"a/log.csv": CSV, "a/train.py": "", **{f"plots/{n}.pdf": "" for n in range(9)}})
    run_command("inspect", [str(tmp_path)])
    text = capsys.readouterr().out
    assert "  Not read: train.py\n" in text
    assert "Not read, outside the runs: 9 files (9 .pdf)" in text
    run_command("inspect", ["--json", str(tmp_path)])
    report = json.loads(capsys.readouterr().out)
    assert (report["runs"][0]["unread_files"], len(report["unread_files"])) == ([str(tmp_path / "a/train.py")], 9)


def test_a_sweep_that_has_no_trial_yet_is_no_problem(tmp_path):
    write_files(tmp_path, {"sweep.json": "{}"})
    runs = load(tmp_path)
    assert (runs.problems, runs.unread_files) == ([], [])


def test_what_rollouts_and_the_console_use_is_not_listed(tmp_path):
    files = {f"runs/{name}/progress.csv": CSV for name in "ab"}
    files |= {f"runs/a/{name}.pkl": "x" for name in ("vecnormalize", "rl_model_replay_buffer_100_steps", "other")}
    write_files(tmp_path, files | {"slurm-1234.out": "Logging to runs/a\n", "slurm-1235.out": "Logging to runs/gone\n"})
    runs = load(tmp_path)
    assert names(runs[0].unread_files + runs.unread_files, tmp_path) == ["runs/a/other.pkl", "slurm-1235.out"]


def test_an_empty_folder_is_said_to_be(tmp_path):
    assert [problem.message for problem in load(tmp_path).problems] == ["it has no files yet"]


def test_the_code_that_sacred_saved_is_not_listed(tmp_path):
    write_files(tmp_path, {"1/config.json": "{}", "1/cout.txt": "", "_sources/train_0a1b.py": "pass"})
    assert load(tmp_path).unread_files == []
