"""The name of a remote file or folder, and the path of its mirror. Either gives the other."""

import os
import re
import sys
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self
from urllib.parse import quote, unquote

from ..base.errors import InputError

SSH = "ssh"

_STORE_NAME = ".remote"
_URL = re.compile(r"(?P<scheme>[A-Za-z][A-Za-z0-9+]+)://(?P<host>[^/]*)(?P<path>.*)", re.DOTALL)
_SCP = re.compile(r"(?P<host>(?:[^/:]+@)?(?:\[[^/\]]+\]|[^/\\:\[\s]+)):(?P<path>.*)", re.DOTALL)
_SSH_HOST = re.compile(
    r"(?:(?P<user>\w[\w.@+\\-]*)@)?(?:\[(?P<ipv6>[0-9A-Fa-f:.]+(?:%\w+)?)\]|(?P<name>\w[\w.+-]*))(?::(?P<port>[0-9]{1,5}))?"
)
_BUCKET = re.compile(r"\w[\w.@-]*(?::[0-9]{1,5})?")
_FROM_HOME, _FROM_ROOT, _UP = "home", "root", "%2E%2E"


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    """`[user@]host[:port]`, or a bucket."""
    path: str
    """Without `.`, or a slash at the end. Over ssh, a relative one begins in the home folder."""

    def __str__(self) -> str:
        if self.scheme != SSH:
            return f"{self.scheme}://{self.host}/{self.path}".removesuffix("/")
        if not self.port:
            return f"{self.host}:{'./' * self.path.startswith('~')}{self.path}"
        return f"ssh://{self.host}{'' if self.path.startswith('/') else '/~/'}{self.path}"

    @property
    def port(self) -> str | None:
        return found["port"] if (found := _SSH_HOST.fullmatch(self.host)) else None

    @property
    def destination(self) -> str:
        """As `ssh` takes it."""
        host = self.host.removesuffix(f":{self.port}") if self.port else self.host
        return host.replace("[", "").replace("]", "")

    @property
    def local(self) -> Path:
        """Run ids come from paths, so notes stay with a run for as long as this does not change."""
        start = [_FROM_ROOT if self.path.startswith("/") else _FROM_HOME] if self.scheme == SSH else []
        names = (_UP if name == ".." else name for name in self.path.split("/") if name)
        return Path(mirrors_folder(), self.scheme, quote(self.host, safe="@"), *start, *names)

    def at(self, path: str) -> Self:
        return replace(self, path=path)


def store_folder() -> Path:
    """It is hidden, so that opening a folder above it does not show its runs again."""
    return _store_folder(os.environ.get("ROLLSCOPE_HOME"))


@lru_cache(maxsize=1)
def _store_folder(_home: str | None) -> Path:
    from ..base.home import cache_folder  # the recorder runs without platformdirs

    return cache_folder() / _STORE_NAME


def mirrors_folder() -> Path:
    return store_folder() / "files"


def parse_address(text: str) -> Address | None:
    """None for a local path. As with scp, a colon before the first slash names a host."""
    if url := _URL.fullmatch(text):
        scheme, host, path = url["scheme"].lower(), url["host"], url["path"]
        if scheme != SSH:
            return _checked(scheme, host, path.lstrip("/"))
        return _checked(SSH, host, path[1:] if f"{path}/".startswith("/~/") else path)
    scp = _SCP.fullmatch(text)
    if not scp or (len(scp["host"]) == 1 and sys.platform == "win32") or os.path.lexists(text):
        return None
    return _checked(SSH, scp["host"], scp["path"])


def _checked(scheme: str, host: str, path: str) -> Address:
    if ":" in host.rpartition("@")[0]:
        raise InputError("leave the password out of the address: it is asked for when it is needed")
    if not (_SSH_HOST if scheme == SSH else _BUCKET).fullmatch(host):
        raise InputError(f"{host!r} is not the name of a {'host' if scheme == SSH else 'bucket'}")
    if "\0" in path or (sys.platform == "win32" and re.search(r'[\\:*?"<>|]', path)):
        raise InputError(f"{path!r} cannot be a file's name on this machine")
    if scheme == SSH and f"{path}/".startswith("~/"):
        path = path[1:].lstrip("/")
    names = [name for name in path.split("/") if name not in ("", ".")]
    return Address(scheme, host, "/" * path.startswith("/") + "/".join(names))


def address_of(path: Path) -> Address | None:
    """What this path mirrors, if anything. It is quick for a local one."""
    if _STORE_NAME not in str(path) or not path.is_relative_to(mirrors_folder()):
        return None
    names = [".." if name == _UP else name for name in path.relative_to(mirrors_folder()).parts]
    try:
        match names:
            case ["ssh", host, "home" | "root" as start, *rest]:
                return _checked(SSH, unquote(host), ("/" if start == _FROM_ROOT else "./") + "/".join(rest))
            case [scheme, host, *rest] if scheme != SSH:
                return _checked(scheme, unquote(host), "/".join(rest))
    except InputError:
        pass
    return None


def shown_path(path: Path) -> str:
    """For the user, who knows a mirror by its address."""
    return str(address_of(path) or path)


def refuse_mirror(path: Path, way_forward: str) -> None:
    """For whatever would change a folder: a mirror would lose the change, and the host would not get it."""
    if address := address_of(path):
        raise InputError(f"{address} is on another machine, which Rollscope only reads: {way_forward}")
