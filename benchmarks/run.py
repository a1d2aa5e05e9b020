"""Runs benchmarks beside their peers, and prints each ratio with its spread.

    make bench [ARGS="--repeats 5 opening drawing"]

A benchmark is a module in `rows/` with `measure(scratch, repeats)`, which yields rows. Each has a process to itself.
"""

import argparse
import os
import pkgutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

NAMES = [module.name for module in pkgutil.iter_modules([str(Path(__file__).with_name("rows"))])]
NO_OUTSIDE_CONTACT = {
    "DO_NOT_TRACK": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "NO_GCE_CHECK": "true",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_MODE": "offline",
}


def run_one(name: str, repeats: int) -> None:
    with tempfile.TemporaryDirectory(prefix="rollscope-bench-") as scratch:
        os.environ.update(NO_OUTSIDE_CONTACT, ROLLSCOPE_HOME=str(Path(scratch, "home")))
        # An installed program starts from bytecode, and so do the peers.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        for row in import_module(f"rows.{name}").measure(Path(scratch), repeats):
            print(row, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(NAMES)}; by default all")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no benchmark called {', '.join(sorted(unknown))}")
    if len(arguments.names) == 1:
        run_one(arguments.names[0], arguments.repeats)
        return 0
    command = [sys.executable, __file__, "--repeats", str(arguments.repeats)]
    return max(subprocess.run([*command, name], check=False).returncode for name in arguments.names or NAMES)


if __name__ == "__main__":
    sys.exit(main())
