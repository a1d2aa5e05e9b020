"""The child process that hands jobs to Ray. It stops its runs and ends when it is sent None, or its parent dies."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from queue import Empty
from typing import Any
from uuid import uuid4

from ....base.errors import InputError, describe
from ...control import POLL_EVERY_S, stop_run
from ...heartbeat import HeartbeatWatch
from ..child_process import ParentLink
from ..executors import HUNG, MOST_RESTARTS
from ..failure import Failure
from . import tasks
from .connecting import connected
from .options import RayOptions

CHECK_WITHIN_S = 120


class _Tasks:
    """The jobs that Ray has been given, by run folder."""

    def __init__(self, options: RayOptions, marker: Path, variables: Mapping[str, str]) -> None:
        import ray

        self._ray = ray
        self._task = ray.remote(
            num_cpus=options.cpus_per_trial, num_gpus=options.gpus_per_trial, max_retries=MOST_RESTARTS
        )(tasks.do_job)
        self._arguments = marker, variables
        self.active: dict[Path, Any] = {}
        self._stopping: dict[Path, HeartbeatWatch] = {}
        self.killed: dict[Path, Failure | None] = {}
        self._places: dict[Path, Path] = {}

    def start(self, folder: Path, packed_job: bytes) -> None:
        self.active[folder] = self._task.remote(packed_job, *self._arguments)

    def stop(self, folder: Path, renamed_to: Path | None = None) -> None:
        if folder not in self.active:
            return
        present = self._places[folder] = renamed_to or self._places.get(folder, folder)
        try:
            stop_run(present)
        except (InputError, OSError):  # it waits for a worker or is being set up, so nothing is lost
            if folder not in self._stopping:
                self.kill(folder, None)
        self._stopping.setdefault(folder, HeartbeatWatch(present))

    def kill(self, folder: Path, failure: Failure | None = HUNG) -> None:
        if folder in self.active and folder not in self.killed:
            self.killed[folder] = failure
            self._stopping.setdefault(folder, HeartbeatWatch(folder))
            self._ray.cancel(self.active[folder], force=True)

    @property
    def any_respond(self) -> bool:
        return bool(self.active.keys() - self.killed.keys())

    def ended(self) -> Iterator[tuple[Path, Failure | None]]:
        ready, _ = self._ray.wait(list(self.active.values()), num_returns=len(self.active), timeout=0)
        for folder in [folder for folder, task in self.active.items() if task in ready]:
            try:
                failure = self._ray.get(self.active.pop(folder))
            except self._ray.exceptions.RayError as error:
                given_up = Failure(f"Ray gave it up: {_cause(error)}", str(error))
                failure = self.killed.get(folder) if folder in self._stopping else given_up
            self._stopping.pop(folder, None)
            self.killed.pop(folder, None)
            self._places.pop(folder, None)
            yield folder, failure
        # A worker that died has been replaced by one that knows nothing of the request.
        for folder, watch in self._stopping.items():
            with suppress(InputError, OSError):
                stop_run(self._places.get(folder, folder))
            if watch.is_hung():
                self.kill(folder)


def serve(options: RayOptions, storage: Path, parent: ParentLink) -> None:
    """Sends how many trials fit at once, and then the folder and failure of each job that ends."""
    with connected(options.address) as variables, _marker_in(storage) as marker:
        parent.send(_check_nodes(options, marker))
        running = _Tasks(options, marker, variables)
        is_open = True
        while is_open or running.any_respond:
            with suppress(Empty):
                match parent.inbox.get(timeout=POLL_EVERY_S):
                    case "start", folder, packed_job:
                        running.start(folder, packed_job)
                    case "stop", folder, renamed_to:
                        running.stop(folder, renamed_to)
                    case "kill", folder:
                        running.kill(folder)
                    case None:
                        is_open = False
                        for folder in running.active:
                            running.stop(folder)
            for outcome in running.ended() if running.active else ():
                parent.send(outcome)
        for outcome in running.killed.items():
            parent.send(outcome)


@contextmanager
def _marker_in(storage: Path) -> Iterator[Path]:
    """A file by which workers know the storage. Folders that were made only for it go with it."""
    missing = list(takewhile(lambda folder: not folder.exists(), (storage, *storage.parents)))
    storage.mkdir(parents=True, exist_ok=True)
    marker = storage / f".ray-{uuid4().hex}"
    marker.touch()
    try:
        yield marker
    finally:
        with suppress(OSError):
            marker.unlink()
            for folder in missing:
                folder.rmdir()


def _check_nodes(options: RayOptions, marker: Path) -> int:
    """Tries the storage from every node that could be given a trial, and says how many trials they hold."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    needs = {"CPU": options.cpus_per_trial, "GPU": options.gpus_per_trial}
    alive = [node for node in ray.nodes() if node["Alive"]]

    def room_on(node: Mapping[str, Any]) -> int:
        return int(min(node["Resources"].get(kind, 0) / amount for kind, amount in needs.items() if amount))

    fitting = list(filter(room_on, alive))
    if not fitting:
        most = {kind: max(node["Resources"].get(kind, 0) for node in alive) for kind in needs}
        wanted, offered = (" and ".join(f"{n:g} {kind}" for kind, n in each.items()) for each in (needs, most))
        raise InputError(f"no Ray node has {wanted} for a trial: the most that any has is {offered}")
    check = ray.remote(num_cpus=0)(tasks.storage_fault)
    places = (NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in fitting)
    answers = [check.options(scheduling_strategy=place).remote(marker) for place in places]
    for node, answer in zip(fitting, answers, strict=True):
        name = f"the Ray node {node['NodeManagerHostname']} ({node['NodeManagerAddress']})"
        try:
            fault = ray.get(answer, timeout=CHECK_WITHIN_S)
        except ray.exceptions.RayError as error:
            raise InputError(f"{name} cannot run Rollscope, which every node needs: {_cause(error)}") from error
        if fault:
            raise InputError(f"{name} cannot use the storage: {fault}")
    return sum(map(room_on, fitting))


def _cause(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [describe(error)])[-1]
