"""The command line. Each command is a module with `add_arguments(parser)` and `run(arguments)`, loaded when named."""

import io
import sys
from functools import partial
from importlib import import_module
from types import ModuleType

from ..base.console import discard_output
from ..base.errors import InputError, describe
from ..base.installing import torch_advice
from ..remote.fetching import displays
from .terminal import Parser, progress_bar

COMMANDS = {
    "inspect": "list runs and what they hold",
    "doctor": "name what went wrong in a run, and what to try",
    "watch": "follow runs, and tell when one ends or goes wrong",
    "report": "write one HTML file for a colleague",
    "export": "write every point to a CSV or Parquet file",
    "train": "train an agent into a new run folder",
    "resume": "go on from a run's last checkpoint",
    "fork": "start a new run from a checkpoint",
    "rollout": "play and record episodes from a checkpoint",
    "episodes": "list every episode of a run",
    "replay": "write one of them as a video",
    "diff": "show what changed between two runs, or two checkpoints",
    "compare": "give statistics over seeds, and a figure",
    "figure": "make a figure again from a saved view",
    "sweep": "train a grid or random search of settings",
    "index-search": "search for a band expression that separates a target",
    "add-launcher": "add Rollscope to the desktop's applications",
}


def _module(name: str) -> ModuleType:
    return import_module(f".{name.replace('-', '_')}", __name__)


def command_parser(name: str) -> Parser:
    module = _module(name)
    parser = Parser(prog=f"rollscope {name}", description=module.__doc__)
    module.add_arguments(parser)
    return parser


def run_command(name: str, arguments: list[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may hold what its encoding cannot
    parser = command_parser(name)
    displays.append(partial(progress_bar, unit="B"))
    try:
        return _module(name).run(parser.parse_args(arguments)) or 0
    except BrokenPipeError:
        discard_output(sys.stdout)  # The reader, such as `head`, has seen enough.
        return 1
    except (InputError, OSError) as error:
        parser.error(describe(error))
    except ImportError as error:
        if advice := torch_advice(error):
            parser.error(advice)
        raise
    except KeyboardInterrupt:
        return 130
    finally:
        displays.pop()
