"""The opened paths that are mirrors of remote folders."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ..remote.address import address_of
from ..remote.following import MirrorFollower, MirrorStatus
from ..remote.opening import last_statuses
from ..runs import Problem

END_WITHIN_S = 2.0


def file_problems(statuses: Iterable[MirrorStatus]) -> list[Problem]:
    return [Problem(file, message) for status in statuses for file, message in status.problems.items()]


def script_problems(roots: Iterable[Path]) -> list[Problem]:
    """Also that a mirror is offline, for which the window has a line of its own."""
    statuses = [last_statuses[root] for root in roots if root in last_statuses]
    offline = [Problem(it.address.local, f"{it.cause}; {it.age_text}") for it in statuses if it.is_offline]
    return offline + file_problems(statuses)


class OpenMirrors:
    """For the follower's thread. `on_change` is called on others."""

    def __init__(self, on_change: Callable[[bool], object]) -> None:
        self._on_change = on_change
        self._followers: dict[Path, MirrorFollower] = {}

    @property
    def statuses(self) -> tuple[MirrorStatus, ...]:
        return tuple(follower.status for follower in self._followers.values())

    def open(self, root: Path) -> bool:
        """Says whether it is a mirror. Opening one again reconnects it."""
        if root in self._followers:
            self._followers[root].reconnect()
        elif address := address_of(root):
            self._followers[root] = MirrorFollower(address, self._on_change)
        return root in self._followers

    def close(self, root: Path) -> None:
        """The last folder of a host takes the connection with it."""
        if follower := self._followers.pop(root, None):
            hosts = {status.address.host for status in self.statuses}
            follower.close(disconnect=follower.status.address.host not in hosts)

    def refresh(self) -> None:
        for follower in self._followers.values():
            follower.refresh()

    def cancel(self) -> None:
        for follower in self._followers.values():
            if follower.status.is_loading:
                follower.cancel()

    def stop(self) -> None:
        followers = list(self._followers.values())
        for root in list(self._followers):
            self.close(root)
        for follower in followers:
            follower.join(END_WITHIN_S)
