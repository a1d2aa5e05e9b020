import os
import subprocess
import sys

import pytest

BREAKAGES = {
    "cannot be imported (libtorch_cpu.so: no such file)": "raise OSError('libtorch_cpu.so: no such file')",
    "is not installed": "raise ModuleNotFoundError(name='torch')",
}


@pytest.mark.slow
@pytest.mark.parametrize("cause", BREAKAGES)
def test_training_without_torch_is_refused_with_the_command_that_mends_it(tmp_path, cause):
    (tmp_path / "torch.py").write_text(BREAKAGES[cause])
    command = [sys.executable, "-P", "-m", "rollscope.main", "train", "CartPole-v1", "--out", tmp_path / "run"]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, (tmp_path / "run").exists()) == (2, False)
    assert f"this needs torch, which {cause}: " in line
    assert line.endswith(" torch")
