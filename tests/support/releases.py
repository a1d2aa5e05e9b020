"""What earlier releases stored, as `write_release` left it."""

import io
import json
import shutil
from contextlib import redirect_stdout
from pathlib import Path

from rollscope.core.commands import run_command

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


def printed_json(command, *arguments):
    with redirect_stdout(io.StringIO()) as printed:
        assert run_command(command, [*map(str, arguments), "--json"]) == 0
    return json.loads(printed.getvalue())
