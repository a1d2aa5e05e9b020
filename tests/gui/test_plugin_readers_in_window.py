import subprocess
import sys

import pytest

from support.lab import LAB_READER, lab_run
from support.tiny_format import write


@pytest.mark.slow
def test_a_plugin_loaded_in_an_open_window_reads_the_open_folders(open_window, tmp_path):
    lab_run(tmp_path / "logs/run", [1, 2])
    driver = open_window(tmp_path / "logs")
    assert not driver.workspace.runs
    half = write(tmp_path / "half.py", "import rollscope\nclass Half(rollscope.Reader): ...")
    for file in half, LAB_READER:
        driver.command("train.load_plugin")
        driver.answer_file_dialog(file)
    driver.wait_until(lambda: driver.workspace.runs)
    assert driver.run_named("run").series["episode/return"].values.tolist() == [1, 2]
    assert [each.message for each in driver.workspace.problems] == [
        f"the plugin {half} failed: Half does not define claims, read"
    ]


@pytest.mark.slow
def test_the_window_takes_plugins_from_its_command_line(tmp_path):
    lab_run(tmp_path / "run", [1, 2])
    reader = write(
        tmp_path / "telling.py", LAB_READER.read_text().replace("(file,) = files", "(file,) = files; print(7)")
    )
    flags = "--plugin", write(tmp_path / "broken.py", "1 / 0"), "--plugin", reader, "--snapshot", "window.png"
    command = [sys.executable, "-m", "rollscope.main", "run", *flags]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "7" in done.stdout.split()
    assert "broken.py failed in line 1: ZeroDivisionError" in done.stderr
