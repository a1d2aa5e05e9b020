"""Starting one of Rollscope's modules as a program of its own, and killing it."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO


def module_command(module: str, *arguments: Path) -> list[str]:
    """-P: a `rollscope` or `torch` folder in the working directory must not pass for the package."""
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def start_detached(
    command: list[str], stdin: int, stdout: int | IO[bytes], stderr: int | IO[bytes]
) -> subprocess.Popen[bytes]:
    """Out of reach of the terminal's Ctrl-C, and of its closing."""
    return subprocess.Popen(
        command,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
        # A hidden console. With none at all, a virtual environment's python.exe would open one for its child.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def kill_with_children(pid: int) -> None:
    """A detached process leads a group, which holds what it has started, such as a simulator."""
    with suppress(OSError):  # it has ended
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)
