"""What earlier releases stored, as `write_release` left it."""

import io
import json
import shutil
from contextlib import redirect_stdout
from pathlib import Path

import rollscope as rs
from rollscope.core.commands import run_command
from support.trainables import curves

STORED = Path(__file__).parents[1] / "stored"
RELEASES = sorted(path.name for path in (STORED / "releases").iterdir())
WITH_MORE = [name for name in RELEASES if (STORED / "releases" / name / "more").exists()]
"""Those that also have teams, masks, text episodes, marks and figures."""
STAND_IN = "/stored"
"""Stands for the folder in which the files were written."""


def copy_release(name, folder):
    """The runs have moved, as runs do. Only the settings, which stay on one machine, follow them."""
    root = Path(shutil.copytree(STORED / "releases" / name, folder / "moved")).resolve()
    for file in *root.glob("home/settings/*.json"), root / "inspect.json":
        file.write_text(file.read_text().replace(STAND_IN, root.as_posix()))
    return root


def assert_resumes(before, steps):
    """Gives the run afterwards."""
    run = rs.resume(before, steps)
    assert (run.id, run.status, run.checkpoints[-1].step) == (before.id, "finished", steps)
    assert [problem for problem in run.problems if "it began with" not in problem.message] == []
    then, now = curves(before), curves(run)
    assert {tag: now[tag][: len(each)] for tag, each in then.items()} == then
    return run


def printed_json(command, *arguments):
    with redirect_stdout(io.StringIO()) as printed:
        assert run_command(command, [*map(str, arguments), "--json"]) == 0
    return json.loads(printed.getvalue())
