"""Commands that install packages into the environment that is running."""

import os
import re
import shlex
import sys
import traceback
from importlib.util import find_spec
from pathlib import Path


def install_command(*arguments: str) -> str:
    """`pip install` with these arguments, for the environment that is running."""
    prefix = Path(sys.prefix)
    if (prefix / "pipx_metadata.json").exists():
        # `pipx inject` gives up on a package that is there already, as gymnasium is for gymnasium[mujoco].
        return command_line("pipx", "runpip", prefix.name, "install", *arguments)
    if find_spec("pip"):
        return command_line(sys.executable, "-m", "pip", "install", *arguments)
    return command_line("uv", "pip", "install", "--python", sys.executable, *arguments)


def torch_advice(error: BaseException) -> str:
    """Empty unless `error` came from importing torch, which only viewing does without."""
    if isinstance(error, ModuleNotFoundError) and error.name == "torch":
        return f"this needs torch, which is not installed: {install_command('torch')}"
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    if any((frame.f_globals.get("__name__"), frame.f_code.co_name) == ("torch", "<module>") for frame in frames):
        cause, command = " ".join(str(error).split()), install_command("--force-reinstall", "torch")
        return f"this needs torch, which cannot be imported ({cause}): {command}"
    return ""


def command_line(*words: str) -> str:
    if os.name != "nt":
        return shlex.join(words)
    return " ".join(word if re.fullmatch(r"[\w.:\\-]+", word) else f'"{word}"' for word in words)
