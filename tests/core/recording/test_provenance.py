import importlib.metadata
import json
import sys
import types
from pathlib import Path

import pytest

import rollscope
from rollscope.core.recording import provenance, working_tree
from rollscope.core.recording.provenance import Invocation, installed_packages
from support.git import commit, git, write_files
from support.live import footprint

TOKEN = "4f9a1c7e" * 5


@pytest.fixture
def project(tmp_path, monkeypatch):
    """As if its train.py were running."""
    folder = tmp_path / "lab"
    commit(folder, {"train.py": "weight = 0\n", ".env": "A=1\n", "data.csv": "1\n", "deploy.yaml": "a: 1\n"})
    monkeypatch.delenv(provenance.SWITCH)
    monkeypatch.setitem(sys.modules, "__main__", types.SimpleNamespace(__file__=str(folder / "train.py")))
    monkeypatch.setattr(sys, "argv", ["train.py"])
    return folder


def log_run(project, name):
    with rollscope.get_logger("rollscope", project.parent / "logs", name) as logger:
        logger.log_scalar("return", 1, 1)
    return project.parent / "logs" / name


def test_own_runs_differ_by_their_code_and_command_line(project):
    for weight in 1, 2:
        write_files(project, {"train.py": f"weight = {weight}\n"})
        sys.argv = ["train.py", "--seed", str(weight)]
        log_run(project, f"run{weight}")
    runs = rollscope.load(project.parent / "logs")
    diff = rollscope.diff_runs(*runs)
    assert not runs.problems
    assert "- train.py --seed 1\n+ train.py --seed 2" in str(diff)
    assert "train.py\n@@ -1,1 +1,1 @@\n- weight = 1\n+ weight = 2" in str(diff)
    assert diff.first.repositories[0].commit == git(project, "rev-parse", "HEAD").strip()


def test_nothing_secret_or_large_is_stored(project, monkeypatch):
    git(project, "remote", "add", "origin", f"https://me:{TOKEN}@example.org/lab.git")
    monkeypatch.setenv("SOME_KEY", TOKEN)
    sys.argv = ["train.py", "--api-key", TOKEN]
    changes = {"train.py": f'login(token="{TOKEN}")\n', ".env": f"A={TOKEN}\n", "data.csv": "1,2,3\n" * 60_000}
    changes |= {"untracked.py": TOKEN, "deploy.yaml": f"-----BEGIN RSA PRIVATE KEY-----\n{TOKEN}\n"}
    write_files(project, changes)
    stored = (log_run(project, "run") / "provenance.json").read_text()
    assert TOKEN not in stored
    assert "untracked" not in stored
    (repository,) = json.loads(stored)["repositories"]
    assert repository["left_out"] == [".env", "data.csv", "deploy.yaml"]
    assert '+login(token="***")' in repository["patch"]


@pytest.mark.skipif(sys.platform == "win32", reason="the programs are shell commands")
def test_a_repositorys_own_programs_are_not_run_and_it_stays_as_it_is(project, tmp_path):
    commit(project, {".gitattributes": "*.py filter=own diff=own\n"})
    for key in "core.fsmonitor", "filter.own.clean", "diff.own.textconv", "diff.external":
        git(project, "config", key, f"touch {tmp_path / 'ran'}; cat")
    git(project, "config", "filter.own.required", "true")
    write_files(project, {"train.py": "weight = 1\n", "data.csv": "1\n"})
    before = footprint(project)
    assert "+weight = 1" in working_tree.read_working_tree(project).patch
    assert not (tmp_path / "ran").exists()
    assert footprint(project) == before


def test_a_resume_with_other_code_is_told_and_one_with_the_same_adds_no_file(project):
    log_run(project, "a")
    assert [file.name for file in log_run(project, "a").glob("prov*")] == ["provenance.json"]
    log_run(project, "b")
    write_files(project, {"train.py": "weight = 1\n"})
    log_run(project, "b")
    text = str(rollscope.diff_runs(*rollscope.load(project.parent / "logs")))
    assert "The same commit and uncommitted changes." in text
    assert text.endswith("b: it was resumed with other code, and the diff is of its start.")


@pytest.mark.parametrize(("lost", "written"), [("[ep]*", "provenance.json"), ("p*", "provenance-resume-1.json")])
def test_only_a_run_that_had_logged_counts_as_resumed(project, lost, written):
    """The first was killed as it was being made, and the second is from before code was recorded."""
    folder = log_run(project, "a")
    for file in filter(Path.is_file, folder.glob(lost)):
        file.unlink()
    assert [file.name for file in log_run(project, "a").glob("prov*")] == [written]


def test_a_run_starts_without_git_and_says_so(project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert provenance.take_provenance().notes == (
        "the state of the repository lab was not recorded: git is not installed",
    )


def test_the_switch_leaves_out_code_and_command_line(project, monkeypatch):
    monkeypatch.setenv(provenance.SWITCH, "0")
    taken = provenance.take_provenance(code_files=[str(project / "train.py")])
    assert (taken.command, taken.repositories) == (None, ())


def test_the_window_never_takes_its_working_folder_for_the_users_code(project, monkeypatch):
    monkeypatch.chdir(project)
    monkeypatch.setitem(sys.modules, "__main__", types.SimpleNamespace(__file__="/venv/bin/rollscope"))
    monkeypatch.delitem(sys.modules, "PySide6.QtWidgets", raising=False)
    assert Invocation.current() == Invocation("rollscope", project)
    monkeypatch.setitem(sys.modules, "PySide6.QtWidgets", types.ModuleType("QtWidgets"))
    assert Invocation.current() == Invocation(None, None)


def test_packages_are_as_python_knows_them():
    packages = installed_packages()
    for name in "numpy", "torch", "pyside6-essentials", "pyyaml":
        assert packages[name] == importlib.metadata.version(name)
