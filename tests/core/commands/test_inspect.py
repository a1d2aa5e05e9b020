import json
import subprocess
import sys

import pytest

from rollscope.core.base.errors import InputError
from rollscope.core.base.progress import CancelledError, Progress
from rollscope.core.commands import run_command
from rollscope.core.ingest import cache
from rollscope.core.ingest.loading import load


@pytest.fixture
def logs(tmp_path):
    results = [
        {"training_iteration": step, "loss": loss, "config": {"clip": float("inf")}}
        for step, loss in enumerate([float("nan"), 2, 3, float("-inf")], 1)
    ]
    (tmp_path / "trial").mkdir()
    (tmp_path / "trial/result.json").write_text("".join(f"{json.dumps(item)}\n" for item in results) + "{damaged\n")
    return tmp_path


def test_the_report_is_strict_json_and_problems_are_no_failure(logs, capsys):
    assert not run_command("inspect", [str(logs), "--json"])
    report = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    (run,) = report["runs"]
    assert (run["name"], run["path"], run["hparams"]) == ("trial", str(logs / "trial"), {"clip": "inf"})
    assert (run["health"]["needs_attention"], run["health"]["non_finite"]) == (True, {"tag": "loss", "step": 4})
    assert run["series"] == [
        {
            "tag": "loss",
            "count": 4,
            "superseded": 0,
            "first": [1, "nan"],
            "last": [4, "-inf"],
            "min": 2,
            "max": 3,
            "sum": 5,
            "step_unit": "iteration",
        }
    ]
    assert [problem["file"] for problem in report["problems"]] == [str(logs / "trial/result.json")]


def test_the_text_report(logs, capsys):
    run_command("inspect", [str(logs)])
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "trial  (tune; 1 hparam)"
    assert lines[2] == "  Health: live: it has just been written to; loss became infinite at step 4"
    assert lines[3] == "  Main return: no tag clearly is one"
    assert lines[4].split() == ["loss", "4", "points", "last", "-inf", "at", "step", "4"]
    assert lines[-1] == "1 run, 1 problem"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_is_printed(logs, capsys):
    (logs / "trial").rename(logs / "caf\udce9")
    run_command("inspect", [str(logs)])
    assert capsys.readouterr().out.startswith("caf\\udce9  (tune")


def test_no_cache_leaves_the_cache_empty(logs, rollscope_home, monkeypatch):
    monkeypatch.setattr(cache, "SMALLEST_SOURCE_BYTES", 0)
    run_command("inspect", [str(logs), "--no-cache"])
    assert not list(rollscope_home.glob("cache/*/*"))
    run_command("inspect", [str(logs)])
    assert list(rollscope_home.glob("cache/*/*"))


def test_loading_names_a_missing_path_and_can_be_cancelled(logs):
    with pytest.raises(InputError, match=r"no such file or folder: .*nowhere"):
        load(logs / "nowhere")
    progress = Progress()
    progress.cancel()
    with pytest.raises(CancelledError):
        load(logs, progress=progress)


@pytest.mark.slow
def test_reading_imports_none_of_the_heavy_libraries(logs):
    script = "import sys, rollscope; rollscope.load(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script, logs], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "pandas", "PySide6", "ray", "mlflow", "wandb"} & set(modules.split())
