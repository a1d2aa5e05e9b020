import os
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest
from PIL import Image

import rollscope
from support.simple_logs import write_run

CHECKOUT = Path(__file__).parents[2]


def python(*arguments, **environment):
    headless = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and "QT_" not in name}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=headless | environment, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_every_folder_of_code_is_a_package_that_the_build_finds():
    folders = {path.parent for top in ("core", "gui", "resources") for path in (CHECKOUT / top).rglob("*.py")}
    assert [folder for folder in folders if not (folder / "__init__.py").exists()] == []


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("rollscope", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules  # or a CycleError names the circle


def test_every_public_name_loads():
    assert all(callable(getattr(rollscope, name)) for name in rollscope.__all__)


def test_importing_the_package_loads_nothing_heavy():
    loaded = python("-c", "import sys, rollscope; print(*sys.modules)").stdout.split()
    assert "rollscope" in loaded
    assert not {"PySide6", "torch", "numpy"} & set(loaded)


@pytest.mark.slow
def test_a_snapshot_needs_no_display_nor_torch_and_leaves_no_settings(tmp_path, rollscope_home):
    run = write_run(tmp_path / "run", {"loss": [3, 2, 1]})
    script = "import sys; from rollscope.main import main; status = main(); print(status, *sys.modules)"
    result = python("-c", script, run, "--snapshot", tmp_path / "out.png", "--panel", "Curves")
    status, *loaded = result.stdout.split()
    assert (status, result.stderr) == ("0", "")
    assert not {"torch", "pandas", "gymnasium", "scipy", "matplotlib"} & set(loaded)
    assert Image.open(tmp_path / "out.png").size == (1560, 940)
    assert not (rollscope_home / "settings").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"), [(["no-such-folder"], "no such file"), ([".", "--panel", "plots"], "no panel called plots")]
)
def test_a_bad_argument_gives_one_line(arguments, cause):
    result = python(CHECKOUT / "main.py", *arguments)
    assert result.returncode == 2
    assert cause in result.stderr
    assert len(result.stderr.splitlines()) == 1
