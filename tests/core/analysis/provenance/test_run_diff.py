import json
import shutil
import subprocess
from pathlib import Path

import pytest

import rollscope
from rollscope.core.commands import run_command
from support.git import commit, patch_of, write_files, write_rsl_rl_diff
from support.offline_tools import run_script
from support.simple_logs import write_run

TESTS = Path(__file__).parents[3]


@pytest.fixture
def logs(tmp_path):
    head = commit(tmp_path / "lab", {"env.py": "weight = 0\n"})
    for name, weight in ("a", 1), ("b", 2):
        run = write_run(tmp_path / "logs" / name, {"return": [1, 2]}, {"seed": weight, "lr": 0.1})
        write_rsl_rl_diff(run, head, patch_of(tmp_path / "lab", {"env.py": f"weight = {weight}\n"}))
    return tmp_path / "logs"


def test_one_diff_from_a_script_and_the_command_line_without_git(logs, capsys, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)
    diff = rollscope.diff_runs(*rollscope.load(logs))
    assert str(diff).splitlines() == [
        *("--- a", "+++ b", ""),
        *("Config", "- seed = 1", "+ seed = 2", ""),
        *("Command line", "Neither run recorded its command line.", ""),
        *("Code", "env.py", "@@ -1,1 +1,1 @@", "- weight = 1", "+ weight = 2", ""),
        *("Packages", "Neither run recorded its packages."),
    ]
    assert run_command("diff", [str(logs / "a"), str(logs / "b")]) == 0
    assert capsys.readouterr().out == f"{diff}\n"
    run_command("diff", [str(logs / "a"), str(logs / "b"), "--json"])
    assert json.loads(capsys.readouterr().out)["config"] == [{"key": "seed", "first": 1, "second": 2}]


def test_a_folder_of_several_runs_is_refused(logs, capsys):
    with pytest.raises(SystemExit):
        run_command("diff", [str(logs), str(logs / "b")])
    assert "holds 2 runs: give the folder of one" in capsys.readouterr().err


def test_released_runs_say_that_nothing_was_recorded_and_their_checkpoints_are_still_weights(capsys):
    ppo, fork = (TESTS / "stored/releases/0.1.0/logs" / name for name in ("ppo", "fork"))
    run_command("diff", [str(ppo), str(fork)])
    assert capsys.readouterr().out.endswith("Neither run recorded its command line, code or packages.\n")
    for arguments in [ppo / "checkpoint_000000", ppo / "checkpoint_000001"], [ppo, ppo, "--weights"]:
        run_command("diff", list(map(str, arguments)))
        assert "Relative change" in capsys.readouterr().out


def test_a_damaged_record_is_named(logs):
    (logs / "a/git/lab.diff").write_text("nonsense")
    assert f"a: {logs / 'a/git/lab.diff'} could not be read: it holds no git diff." in str(
        rollscope.diff_runs(*rollscope.load(logs))
    )


def test_sacreds_saved_sources_and_no_file_outside_them(tmp_path):
    stored = next(file for file in sorted((TESTS / "fixtures/sacred/logs").rglob("run.json")))
    write_files(tmp_path, {"private.txt": "private\n"})
    for name in "1", "2":
        shutil.copytree(stored.parent, tmp_path / "store" / name)
        record = json.loads(stored.read_text())
        record["experiment"]["sources"] = [["main.py", f"_sources/main_{name}.py"], ["x.py", "../private.txt"]]
        record["experiment"]["dependencies"] = [f"numpy=={name}.0", "sacred==0.8.7", f"imported{name}==1"]
        files = {f"{name}/run.json": json.dumps(record), f"_sources/main_{name}.py": f"gain = {name}\n"}
        write_files(tmp_path / "store", files)
    diff = rollscope.diff_runs(*rollscope.load(tmp_path / "store"))
    assert "main.py\n@@ -1,1 +1,1 @@\n- gain = 1\n+ gain = 2" in str(diff)
    assert "Packages\n- numpy 1.0\n+ numpy 2.0\nOnly imported packages were recorded. 2 packages" in str(diff)
    assert list(diff.first.sources) == ["main.py"]
    assert "x.py could not be read: it is not in the run's folder" in str(diff)


def test_mlflows_commit(tmp_path):
    for name in "a", "b":
        meta = f"run_id: {name * 32}\nrun_uuid: {name * 32}\nrun_name: {name}\nstatus: 3\nexperiment_id: '0'\n"
        files = {"meta.yaml": meta, "metrics/return": "1 1 1\n", "tags/mlflow.source.git.commit": name * 40}
        write_files(tmp_path / "mlruns/0" / (name * 32), files | {"params/lr": "1"})
    assert f"- commit {'a' * 12}\n+ commit {'b' * 12}" in str(rollscope.diff_runs(*rollscope.load(tmp_path)))


WANDB_SCRIPT = """
import wandb
from pathlib import Path

for weight in 1, 2:
    Path("env.py").write_text(f"weight = {weight}\\n")
    settings = wandb.Settings(x_disable_stats=True, silent=True)
    with wandb.init(name=f"run{weight}", save_code=True, settings=settings) as run:
        run.log({"return": weight})
        print("\\x1b[31mred\\x1b[0m\\n10%\\r100%", flush=True)
"""


@pytest.mark.slow
def test_what_wandb_itself_wrote(tmp_path):
    commit(tmp_path, {"env.py": "weight = 0\n", "train.py": WANDB_SCRIPT})
    run_script(
        "import subprocess, sys; subprocess.run([sys.executable, 'train.py', '--lr', '3'], check=True)", cwd=tmp_path
    )
    first, second = rollscope.load(tmp_path / "wandb")
    diff = rollscope.diff_runs(first, second)
    assert diff.first.command == "train.py --lr 3"
    assert "Code\nenv.py\n@@ -1,1 +1,1 @@\n- weight = 1\n+ weight = 2\n\nPackages\nThe same " in str(diff)
    assert "wandb" in diff.first.packages
    logs = rollscope.open_console(first)
    assert {log.file.suffix for log in logs} <= {".log", ".wandb"}
    assert logs[-1].file.suffix == ".wandb"
    assert [log.lines() for log in logs] == [["red", "100%"]] * len(logs)
