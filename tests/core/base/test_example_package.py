"""Installs the manual's example package, and uses it through its entry points and through --plugin."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import rollscope as rs
from support.lab import LAB_READER, PACKAGE, lab_run
from support.lab_checkpoints import save_actor
from support.releases import printed_json

COMMANDS_IN_ONE_PROCESS = """\
from rollscope.core.commands import run_command
run_command("inspect", ["run", "--json"])
run_command("rollout", ["run/actor_100.pt", "--json"])
run_command("train", "CartPole-v1 --algo reinforce --steps 64 --set batch_size=64 --out trained".split())
"""
BROKEN_ENTRY_POINTS = """\
[rollscope.readers]
gone = no_such_module:Reader
other = json:JSONDecoder
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    source = shutil.copytree(PACKAGE, folder / "source")  # building writes beside the source
    flags = "--offline", "--no-index", "--no-deps", "--no-build-isolation", "--no-cache", "--no-config"
    where = "--python", sys.executable, "--target", folder / "site"
    subprocess.run([sys.executable, "-m", "uv", "pip", "install", *flags, *where, source], check=True)
    return folder / "site"


@pytest.fixture
def run(tmp_path):
    lab_run(tmp_path / "run", [5, 8])
    save_actor(tmp_path / "run/actor_100.pt", sign=-1)
    return tmp_path / "run"


def python(*arguments, cwd, installed):
    path = os.pathsep.join([*map(str, installed), *filter(None, [os.environ.get("PYTHONPATH")])])
    environment = os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def check(inspected, played):
    assert inspected["problems"] == []
    assert [(each["tag"], each["last"]) for each in inspected["runs"][0]["series"]] == [("episode/return", [2000, 8])]
    # Only the lab's log names the environment. This actor pushes the wrong way, and falls sooner than chance would.
    assert played["returns"] == played["lengths"]
    assert 0 < played["returns"][0] < 15


@pytest.mark.slow
def test_through_its_entry_points(site, run):
    printed = python("-c", COMMANDS_IN_ONE_PROCESS, cwd=run.parent, installed=[site]).splitlines()
    check(*map(json.loads, printed[:2]))
    (trained,) = rs.load(run.parent / "trained")
    assert (trained.status, trained.hparams["algo"]) == ("finished", "reinforce")


def test_through_the_plugin_flag(run):
    flags = "--plugin", LAB_READER, "--plugin", LAB_READER.with_name("policies.py")
    played = printed_json("rollout", run / "actor_100.pt", *flags)
    check(printed_json("inspect", run, *flags), played)


def test_reading_imports_only_the_reader(site, run):
    script = "import sys, rollscope as rs; print(*rs.load('.')[0].formats, *sys.modules)"
    printed = set(python("-c", script, cwd=run, installed=[site]).split())
    assert printed >= {"lab", "rollscope_lab.logs"}
    assert printed.isdisjoint({"torch", "rollscope_lab.policies", "rollscope_lab.reinforce"})


def test_broken_entry_points_are_named_and_the_rest_works(site, run, tmp_path):
    (info := tmp_path / "more/broken-2.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: broken\nVersion: 2.0\n")
    (info / "entry_points.txt").write_text(BROKEN_ENTRY_POINTS)
    report = json.loads(
        python("-m", "rollscope.main", "inspect", ".", "--json", cwd=run, installed=[site, info.parent])
    )
    assert [each["message"] for each in report["problems"]] == [
        "the plugin gone of the package broken 2.0 failed: ModuleNotFoundError: No module named 'no_such_module'",
        "the plugin other of the package broken 2.0 failed: JSONDecoder is no subclass of rollscope.Reader",
    ]
    assert "lab" in report["runs"][0]["formats"]
