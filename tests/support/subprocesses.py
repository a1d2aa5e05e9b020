"""Running one of the support modules in a process of its own."""

import json
import subprocess
import sys
from pathlib import Path


def printed_by_module(module, *arguments):
    """The JSON in the last line that it prints."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"it ended with status {done.returncode}: {done.stderr[-3000:]}"
    return json.loads(done.stdout.splitlines()[-1])
