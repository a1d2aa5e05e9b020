"""Add this installation of Rollscope to the desktop's list of applications, on Linux."""

import argparse
import re
import sys

from platformdirs import user_data_path

from ...resources import RESOURCES
from ..base.errors import InputError
from ..base.files import write_text_whole


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--remove", action="store_true", help="take Rollscope off the list of applications")


def run(arguments: argparse.Namespace) -> None:
    if sys.platform in ("win32", "darwin"):
        raise InputError("this is for Linux desktops: here, make a shortcut to the rollscope command")
    entry = user_data_path() / "applications/rollscope.desktop"
    icon = user_data_path() / "icons/hicolor/scalable/apps/rollscope.svg"
    if arguments.remove:
        print(f"Removed {entry}" if entry.exists() else "Rollscope is not in the launcher")
        entry.unlink(missing_ok=True)
        icon.unlink(missing_ok=True)
    else:
        write_text_whole(icon, (RESOURCES / "icons/rollscope.svg").read_text("utf-8"))
        write_text_whole(entry, desktop_entry(sys.executable))
        print(f"Wrote {entry}")


def desktop_entry(python: str) -> str:
    """-P keeps Python from importing anything from the folder that the launcher starts it in."""
    return f"""[Desktop Entry]
Type=Application
Name=Rollscope
Comment=Watch, replay and train reinforcement-learning runs
Exec={_quoted(python)} -P -m rollscope.main %F
Icon=rollscope
Categories=Science;ArtificialIntelligence;
Keywords=reinforcement;learning;tensorboard;
StartupWMClass=Rollscope
"""


def _quoted(argument: str) -> str:
    """A desktop entry is unescaped twice: as a value, then as a command line."""
    escaped = re.sub(r'["`$\\]', r"\\\g<0>", argument)
    return '"{}"'.format(escaped.replace("\\", "\\\\").replace("%", "%%"))
