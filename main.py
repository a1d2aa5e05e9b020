"""Starts Rollscope: a command when the first argument names one, else the window."""

import gc
import shlex
import sys

from rollscope.core.base.crashes import record_crashes, take_crashes
from rollscope.core.commands import COMMANDS, run_command
from rollscope.core.commands.window import parse_window_arguments


def main() -> int:
    arguments = sys.argv[1:]
    if arguments and arguments[0] in COMMANDS:
        for crash in take_crashes():
            print(f"rollscope: {crash.summary}", file=sys.stderr)
        stored = arguments[:1] if arguments[0] == "watch" else arguments  # a webhook's URL is a secret
        record_crashes(f"`rollscope {shlex.join(stored)}`")
        return run_command(arguments[0], arguments[1:])
    request = parse_window_arguments(arguments)
    record_crashes("The window")

    gc.disable()  # The window collects by itself, and collecting during its imports only costs time.
    from rollscope.gui.app import run_window

    return run_window(request)


if __name__ == "__main__":
    sys.exit(main())
