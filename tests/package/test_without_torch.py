import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

LOGS = Path(__file__).parents[1] / "stored" / "releases" / "0.2.0" / "logs"
VIEWING = """
from pathlib import Path
from rollscope.core.commands import run_command
from rollscope.gui.app import settle, start_application
from rollscope.gui.window.window import Window

assert run_command("inspect", ["logs"]) == run_command("export", ["logs", "--out", "points.csv"]) == 0
start_application()
window, errors = Window([Path("logs").absolute()], remember=False), []
window.shell.notified.connect(lambda message, tone: tone == "bad" and errors.append(message))
window.show()
settle(window)
for name in list(window.panels):
    window.shell.show_panel(name)
    settle(window)
runs = window.shell.workspace.runs.values()
assert any(run.checkpoints for run in runs) and any(run.videos for run in runs)
assert not errors, errors
window.close()
"""


@pytest.mark.slow
def test_every_panel_shows_runs_while_torch_cannot_be_imported(tmp_path):
    shutil.copytree(LOGS, tmp_path / "logs")
    (tmp_path / "torch.py").write_text("raise OSError('libcudart.so: cannot open shared object file')")
    command = [sys.executable, "-c", VIEWING]  # which finds that module first, in its working folder
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "libcudart" not in done.stdout + done.stderr
