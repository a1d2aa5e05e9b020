"""Takes paths, addresses, host names, user names and secrets out of the text of a report."""

import getpass
import re
import socket
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..base.progress import Progress
from ..base.redaction import MASK, masked, names_a_secret
from ..remote.address import SSH, address_of, shown_path
from ..remote.homes import other_spelling
from ..runs import Run

_NOBODY = {
    *("root", "user", "admin", "ubuntu", "localhost", "local", "rollscope"),
    *("none", "null", "true", "false", "auto", "default"),
}
"""They tell of no person or machine, and are words of other things too, as in `root_height`."""
_KEYS = {
    "host": re.compile(r"(host_?(name)?s?|node_?(name|list|ip)|master_addr|machine|server|computer_?name)$", re.I),
    "user": re.compile(r"(user_?(name|id)?|login|logname|owner|author|entity|account|e?mail)$", re.I),
}
_NAMED_IN_TEXT = [
    ("user", re.compile(r"[/\\](?:home\d*|Users)[/\\]+([\w.-]+)", re.I)),
    ("host", re.compile(r"(?<![A-Za-z])[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_([A-Za-z0-9][A-Za-z0-9.-]*)")),
    ("host", re.compile(r"tfevents\.\d+\.(.+?)(?:\.\d+\.\d+)?(?:\.v2)?(?![\w.-])")),
]
_PART = r"""[^\s"'`<>|,;()\[\]{}]"""
_START = r"(?:~[\w.-]*/|\.\./|/(?=[^\s/]+/)|[A-Za-z]:[\\/]|\\\\)"
_PLACES = re.compile(
    rf"""(?P<address>(?<![a-z])[a-z][a-z0-9+]{{1,15}}://{_PART}+
        | (?<![\w.+-])[\w.+-]+@[A-Za-z][\w-]*(?:\.[\w-]+)*(?::{_PART}+)?
        | (?<![\w.-])[A-Za-z][\w.-]+:~?/{_PART}*
        | (?<![\w.-])[A-Za-z]+[\d.-][A-Za-z\d.-]*:\d{{4,5}}\b
        | (?<![\d.])(?!1[1-3]\.)\d{{2,3}}(?:\.\d{{1,3}}){{3}}(?!\.?\d)(?::\d+)?)  # 12.4.5.8 is a CUDA library
    | (?P<path>(?<=["'])(?:{_START}|/\w)[^"'\n<>]*(?=["'])
        | (?<![\w.<>/\\)\]]){_START}{_PART}+(?:(?:\ [\w.-]+){{1,2}}[\\/]{_PART}+[\\/.]{_PART}+)*)""",
    re.VERBOSE,
)
_FILE_NAME = re.compile(r"[/\\][\w-]+\.[A-Za-z]\w{0,10}$")


class Anonymiser:
    """Gives each place or name a numbered stand-in, such as `[host 1]`, so that what differed still differs."""

    def __init__(self, runs: Sequence[Run], texts: Sequence[str], progress: Progress) -> None:
        """It learns names from this machine, from the runs and from other `texts` that will be shown."""
        names = [*_own_names(), *(name for run in progress.over(runs) for name in _names_of(run))]
        names += [name for text in texts for name in _names_in(text)]
        names += [(kind, name.partition(".")[0]) for kind, name in names if kind == "host"]
        self._kinds = {
            name.lower(): kind
            for kind, name in names
            if len(name) > 1 and name.lower() not in _NOBODY and any(map(str.isalpha, name))
        }
        either = "|".join(map(re.escape, sorted(self._kinds, key=len, reverse=True))) or "(?!)"
        self._names = re.compile(rf"\[(?:host|user|path|address) \d+\]|(?<![a-z\d])({either})(?![a-z\d])", re.I)
        # These may hold spaces, at which any other path seems to end.
        folders = {str(each) for run in runs for each in (run.root, *run.root.parents) if " " in each.name}
        known = "|".join(map(re.escape, sorted(folders, key=len, reverse=True))) or "(?!)"
        self._folders = re.compile(rf"(?:{known}){_PART}*")
        self._numbers: dict[str, dict[str, int]] = {}

    def text(self, text: str) -> str:
        text = self._folders.sub(lambda found: self._path(found[0]), masked(text))
        text = _PLACES.sub(lambda it: self._path(it[0]) if it["path"] else self._stand_in("address", it[0]), text)
        text = self._names.sub(lambda it: self._name(it[1].lower()) if it[1] else it[0], text)
        return text.encode(errors="replace").decode()

    def setting(self, key: str, value: str) -> str:
        """A key may show that its value is a secret, and a path here is the whole of it, spaces included."""
        if names_a_secret(key) and value not in ("", "None"):
            return MASK
        if masked(line := f"{key}={value}") != line and masked(value) == value:
            return MASK
        return self.text(self._path(value) if re.match(rf"{_START}|/\w", value) else value)

    def _name(self, name: str) -> str:
        return self._stand_in(self._kinds.get(name, "user"), name)

    def _path(self, path: str) -> str:
        file_name = _FILE_NAME.search(path)
        return self._stand_in("path", path) + (file_name[0] if file_name else "")

    def _stand_in(self, kind: str, text: str) -> str:
        numbers = self._numbers.setdefault(kind, {})
        return f"[{kind} {numbers.setdefault(text, len(numbers) + 1)}]"


def _own_names() -> Iterator[tuple[str, str]]:
    yield "host", socket.gethostname()
    with suppress(KeyError, OSError, RuntimeError):  # a container's user may have no name
        yield "user", getpass.getuser()
        yield from _names_in(str(Path.home()))


def _names_in(text: str) -> Iterator[tuple[str, str]]:
    return ((kind, name) for kind, pattern in _NAMED_IN_TEXT for name in pattern.findall(text))


def _names_of(run: Run) -> Iterator[tuple[str, str]]:
    if (address := address_of(run.path)) and address.scheme == SSH:
        user, _, host = address.destination.rpartition("@")
        yield from [("user", user), ("host", host)]
    for key, value in run.hparams.items():
        last = re.sub(r"(?<=[a-z])(?=[A-Z])|[./-]", "_", key)
        for kind, pattern in _KEYS.items():
            if (found := pattern.search(last)) and last[: found.start()][-1:] in ("", "_"):
                values = value if isinstance(value, list | tuple) else [value]
                yield from ((kind, each) for each in values if isinstance(each, str))
    event_files = (file.name for pattern in ("*tfevents*", "*/*tfevents*") for file in run.path.glob(pattern))
    paths = map(shown_path, filter(None, [run.path, other_spelling(run.path)]))  # a mirror's own path names nobody
    yield from _names_in("\n".join([run.name, *paths, run.error or "", *map(str, run.hparams.values())]))
    yield from _names_in("\n".join(event_files))
    # Where W&B, Sacred and Ray Tune note the machine.
    for name in "files/wandb-metadata.json", "run.json", "result.json":
        with suppress(OSError), (run.path / name).open(errors="replace") as file:
            for key, value in re.findall(r'"(host|hostname|username)": ?"([\w.-]+)"', file.read(1 << 16)):
                yield "user" if key == "username" else "host", value
