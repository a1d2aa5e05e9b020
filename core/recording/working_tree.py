"""The commit and uncommitted changes of the user's repository, less what should not travel with a run."""

import os
import shutil
import subprocess
from pathlib import Path

from ..base.redaction import masked, may_hold_secrets
from ..formats.provenance.patches import parse_file_patch, split_patch
from ..runs.provenance import Repository

WITHIN_S = 3.0
"""For each call of git. A run does not wait longer for a slow file system."""
LARGEST_FILE_PATCH = 256 << 10
LARGEST_PATCH = 1 << 20

# A repository's own settings can name programs to run. Nothing here may run them, write, or fetch.
_SETTINGS = ("core.fsmonitor=false", "core.quotePath=false", "core.bigFileThreshold=2m")
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "LC_ALL": "C"}
_DIFF = ("diff-index", "--patch", "--full-index", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty")


class GitError(Exception):
    pass


def repository_around(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)  # noqa: PTH110


def read_working_tree(top: Path) -> Repository:
    """Files that git does not track are never looked at."""
    commit = _git(top, "rev-parse", "--verify", "HEAD").strip()
    try:
        changes = _git(top, *_DIFF, commit, "--", settings=_without_own_filters(top))
    except GitError:
        return Repository(top.name, commit, None)
    kept: dict[str, str] = {}
    left_out: list[str] = []
    room = LARGEST_PATCH
    for text in sorted(split_patch(changes), key=len):
        path = parse_file_patch(text[:LARGEST_FILE_PATCH]).path
        if len(text) > min(room, LARGEST_FILE_PATCH) or may_hold_secrets(path) or "PRIVATE KEY-----" in text:
            left_out.append(path)
        else:
            kept[path] = kept.get(path, "") + masked(text)
            room -= len(text)
    return Repository(top.name, commit, "".join(kept[path] for path in sorted(kept)), tuple(sorted(left_out)))


def _without_own_filters(top: Path) -> dict[str, str]:
    """The user's filters, such as that of Git LFS, stay. Those that came with the repository do not."""
    fields = _git(top, "config", "--list", "--name-only", "--show-scope", "-z").split("\0")
    own = (key for scope, key in zip(fields[::2], fields[1::2], strict=False) if scope in ("local", "worktree"))
    drivers = {key.rpartition(".")[0] for key in own if key.startswith("filter.")}
    return {f"{driver}.{key}": "" for driver in drivers for key in ("clean", "process", "required")}


def _git(top: Path, *arguments: str, settings: dict[str, str] | None = None) -> str:
    if not (program := shutil.which("git")):
        raise GitError("git is not installed")
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")} | _ENVIRONMENT
    for number, (key, value) in enumerate((settings or {}).items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        environment["GIT_CONFIG_COUNT"] = str(number + 1)
    command = [program, "-C", str(top), *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
    try:
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=WITHIN_S, check=False
        )
    except subprocess.TimeoutExpired:
        raise GitError(f"git took more than {WITHIN_S:g} s") from None
    except OSError as error:
        raise GitError(f"git could not be started: {error.strerror}") from None
    if done.returncode:
        raise GitError("git said " + repr(masked(done.stderr.decode(errors="replace").partition("\n")[0])))
    return done.stdout.decode(errors="replace")
