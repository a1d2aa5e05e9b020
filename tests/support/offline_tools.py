"""Running Ray, W&B or MLflow so that they contact nothing outside this machine and leave nothing behind."""

import os
import subprocess
import sys
import tempfile
import textwrap
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def private_environment():
    """The variables to set, on top of those that `conftest.py` sets for every test."""
    # Short, because Ray keeps sockets in it, whose paths are limited to about 100 bytes.
    with tempfile.TemporaryDirectory(prefix="rs", ignore_cleanup_errors=True) as home:
        # Without this file, Ray asks the cloud metadata address which provider it runs on.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        yield {"HOME": home, "USERPROFILE": home, "RAY_TMPDIR": home}


def run_script(script, *arguments, cwd=None):
    """Runs Python source in a process of its own, in the private environment, and gives what it printed."""
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    # An earlier test may have left a W&B service running, which would write into its own working folder.
    inherited = {name: value for name, value in os.environ.items() if name != "WANDB_SERVICE"}
    with private_environment() as variables:
        done = subprocess.run(command, env=inherited | variables, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


START_RAY = """
import ray
ray.init(address="local", num_cpus=1, include_dashboard=False, object_store_memory=80 << 20, log_to_driver=False)
"""
"""The first lines of a script for `run_script` that needs a small local Ray."""
