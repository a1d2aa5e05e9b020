"""Libraries that only some users install, and the command that adds them to this installation.

No command asks an index for `rollscope`, a name that is not ours there.
"""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

from .errors import InputError
from .installing import command_line, install_command

_PACKAGE = Path(__file__).parents[2]


class MissingExtraError(InputError, ImportError):
    """The message says what to install."""


def require_extra(module: str, extra: str, needed_by: str) -> None:
    """Does not import the module."""
    if find_spec(module) is None:
        raise MissingExtraError(f"{needed_by} needs {module}, which is not installed: {extra_command(extra)}")


def extra_command(extra: str) -> str:
    if (_PACKAGE / "pyproject.toml").exists():
        return install_command("--editable", f"{_PACKAGE}[{extra}]")
    return _uv_tool_command(extra) or install_command(*_requirements(extra))


def _requirements(extra: str) -> list[str]:
    from importlib.metadata import requires

    from packaging.requirements import Requirement

    found = []
    for needed in map(Requirement, requires("rollscope") or ()):
        if needed.marker and needed.marker.evaluate({"extra": extra}) and not needed.marker.evaluate({"extra": ""}):
            needed.marker = None
            is_ours = needed.name == "rollscope"
            found += [each for inner in needed.extras for each in _requirements(inner)] if is_ours else [str(needed)]
    return found


def _uv_tool_command(extra: str) -> str | None:
    """uv removes whatever the command leaves out, so it repeats the extras so far. None where there was more to it."""
    import tomllib
    from importlib.metadata import distribution, distributions

    receipt = Path(sys.prefix, "uv-receipt.toml")
    if not receipt.exists():
        return None
    tool = tomllib.loads(receipt.read_text(encoding="utf-8"))["tool"]
    own, *others = tool["requirements"]
    origin = json.loads(distribution("rollscope").read_text("direct_url.json") or "{}")
    source_is_there = origin and Path(own.get("directory", own.get("path", "."))).exists()
    if others or tool.keys() & {"constraints", "overrides"} or not source_is_there:
        return None
    url = origin["url"]
    if git := origin.get("vcs_info"):
        url = f"git+{url}@{git['requested_revision']}" if "requested_revision" in git else f"git+{url}"
    # The receipt does not say which build of torch was asked for, but a version such as 2.13.0+cpu does.
    backend = next((torch.version.partition("+")[2] for torch in distributions(name="torch")), "")
    extras = ",".join(sorted({*own.get("extras", ()), extra}))
    options = ["--torch-backend", backend] if backend else []
    return command_line("uv", "tool", "install", *options, f"rollscope[{extras}] @ {url}")
