"""Keeps a process that acts at random inside its scratch folder, and away from the network and other programs."""

import os
import sys
from pathlib import Path

_CHANGES = {"os.mkdir": 2, "os.remove": 1, "os.rmdir": 1, "os.rename": 2, "shutil.rmtree": 1}
"""Audit events, and where in their arguments the descriptor of a folder stands that the path is relative to."""
_NETWORK = {"socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"}
_OWN_CHILD = "rollscope.core.training.execution.child_process"
_LOOK_UPS = {"fc-list", "ldconfig", "uname"}
"""What libraries run to find fonts and each other."""


def violation(scratch, event, arguments):
    """What an audit event would do that it must not, if anything."""
    if event == "open" and not isinstance(arguments[0], int) and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        paths = arguments[:1]
    elif event in _CHANGES and arguments[_CHANGES[event]] in (None, -1):
        paths = arguments[: 2 if event == "os.rename" else 1]
    elif event == "subprocess.Popen":
        words = list(map(str, arguments[1]))
        return None if Path(words[0]).name in _LOOK_UPS or _OWN_CHILD in words else f"starting {words}"
    else:
        return f"{event} {arguments}" if event in _NETWORK or event == "os.system" else None
    for path in (Path(os.fsdecode(path)).resolve() for path in paths):
        is_harmless = path == Path(os.devnull) or "__pycache__" in path.parts or (event == "os.mkdir" and path.is_dir())
        if not (is_harmless or path.is_relative_to(scratch)):
            return f"{event} {path}"
    return None


def install_sandbox(scratch, report):
    def check(event, arguments):
        if what := violation(scratch, event, arguments):
            report(f"stopped by the sandbox: {what}")
            raise PermissionError(what)

    sys.addaudithook(check)
