"""Starting or joining Ray. This changes the environment, so it is for a process that does nothing else."""

import logging
import os
import site
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from ....base.errors import InputError, describe

ANSWER_WITHIN_S = 10
OBJECT_STORE_BYTES = 100 << 20
"""Results travel through the run folders. Ray would set aside a third of the memory."""

_HOME_VARIABLES = ("HOME", "USERPROFILE")


@contextmanager
def connected(address: str | None, **local_options: object) -> Iterator[dict[str, str]]:
    """Gives the environment variables that tasks must set, to undo what was changed for Ray's sake."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Under `uv run`, Ray would copy the working directory, logs and all, and install the project for its workers.
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
    host = _reached_host(address) if address else None
    if not address or host in ("localhost", "127.0.0.1", "::1"):
        # Else Ray finds its own address by routing to a public one, and listens there.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    with ExitStack() as stack:
        undo = {} if address else stack.enter_context(_private_home())
        import ray

        # Where it finds a TPU, Ray asks Google's metadata server about it.
        local = {"include_dashboard": False, "object_store_memory": OBJECT_STORE_BYTES, "resources": {"TPU": 0}}
        options = {} if address else local | local_options
        try:
            ray.init(address or "local", logging_level=logging.ERROR, **options)
        except Exception as error:
            attempt = f"join Ray at {address}" if address else "start Ray"
            raise InputError(f"cannot {attempt}: {describe(error)}") from error
        stack.callback(ray.shutdown)
        yield undo


@contextmanager
def _private_home() -> Iterator[dict[str, str]]:
    """Ray asks the cloud metadata address who its provider is, usage statistics or not, unless a file at home says."""
    real = dict.fromkeys(_HOME_VARIABLES, str(Path.home()))
    with tempfile.TemporaryDirectory(prefix="rollscope-ray-", ignore_cleanup_errors=True) as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        # Packages from `pip install --user` must still be found.
        os.environ.update(dict.fromkeys(_HOME_VARIABLES, home), PYTHONUSERBASE=site.getuserbase())
        yield real


def _reached_host(address: str) -> str | None:
    """Ray would go on trying a wrong address for many minutes."""
    if address == "auto":
        return None
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise InputError(f"the Ray address must be HOST:PORT, ray://HOST:PORT or auto, not {address!r}")
    try:
        socket.create_connection((host, port), ANSWER_WITHIN_S).close()
    except OSError as error:
        raise InputError(f"no Ray cluster answers at {address}: {describe(error)}") from error
    return host
