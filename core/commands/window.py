"""The arguments that open the window."""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

from . import COMMANDS
from .terminal import Parser, add_plugin_argument, local_or_remote


@dataclass(frozen=True)
class WindowRequest:
    paths: tuple[Path, ...] = ()
    snapshot: Path | None = None
    panel: str | None = None
    plugins: tuple[Path, ...] = ()


class _PrintVersion(argparse.Action):
    """Looks the version up only when asked, since that reads package metadata."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        from ..formats.tensorboard.columns import path_in_use

        print(f"rollscope {version('rollscope')}", flush=True)
        print(path_in_use(), file=sys.stderr)
        parser.exit()


def window_parser() -> Parser:
    commands = "".join(f"\n  {name:<14}{summary}" for name, summary in COMMANDS.items())
    parser = Parser(
        prog="rollscope",
        description="Open the window on these log folders or files.",
        epilog=f"commands (see rollscope COMMAND --help):{commands}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "paths",
        nargs="*",
        type=local_or_remote,
        metavar="PATH",
        help="log folders, files or archives; by default those that were open last",
    )
    parser.add_argument("--snapshot", type=Path, metavar="OUT.png", help="save a picture of the window and exit")
    parser.add_argument("--panel", metavar="NAME", help="bring this panel to the front, such as curves or replay")
    add_plugin_argument(parser, "for your own log format, policy loader, algorithm or environment")
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="print the version and exit")
    return parser


def parse_window_arguments(arguments: list[str]) -> WindowRequest:
    parsed = window_parser().parse_intermixed_args(arguments)
    return WindowRequest(tuple(parsed.paths), parsed.snapshot, parsed.panel, tuple(parsed.plugins))
