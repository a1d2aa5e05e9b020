"""A run's environments, stepped side by side in processes. The run is the same as without them.

Each copy's `TrackedEnv` lives in a child, and asks the run for its seeds. The run answers its children in the order of
their copies, so that each episode gets the seed that it would have got in the run's own process.
"""

import os
import pickle
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from multiprocessing.connection import Client, Listener
from operator import methodcaller
from typing import Any, NamedTuple, cast

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from ...base.errors import describe
from ...base.plugins import loaded_plugins
from ...envs.making import Env, is_registered
from ...envs.tracked import EndedEpisode, TrackedEnv
from ...envs.vector import Tracker, TrainingEnvs, make_copies
from ..reporter import RunFailedError
from .child_process import ChildProcess, ParentLink

_NAME = "An environment's process"
_CLOSING_S = 5.0
_SEED_WANTED = None

Request = list[tuple[int, Callable[[TrackedEnv], Any]]]
"""What to do with which of a child's copies."""


class _Reply(NamedTuple):
    results: list[Any]
    present: list[tuple[Any, Any]]
    """The observation and mask of each copy that was asked."""
    ended: list[EndedEpisode]


class ProcessEnvs(TrainingEnvs):
    can_film = False

    def __init__(self, processes: int, env_id: object, *args: Any) -> None:
        """`args` are those of `TrainingEnvs`."""
        self._processes = processes
        # The program may have registered it, which a child knows nothing of.
        self._registered = gym.registry.get(env_id) if isinstance(env_id, str) else None
        super().__init__(*args)

    def _make_copies(self, make: Callable[[], Env], track: Tracker, made: ExitStack) -> list[TrackedEnv]:
        shares = np.array_split(np.arange(self.count), min(self._processes, self.count))
        start = partial(_Child, self._registered, make, track, self._next_seed, self._ended)
        self._children = [made.enter_context(closing(start(share.tolist()))) for share in shares]
        for child in self._children:
            child.connect()
            made.callback(child.disconnect)  # so that they all close at once
        return [cast(TrackedEnv, copy) for child in self._children for copy in child.copies.values()]

    def _step_each(self, actions: Iterator[Any]) -> Iterable[tuple[float, bool, bool]]:
        for child in self._children:
            child.send([(index, methodcaller("step_on", next(actions))) for index in child.copies])
        return [result for child in self._children for result in child.receive()]


class _Copy:
    """Stands for a `TrackedEnv` in a child, and passes on the calls of its methods."""

    observation: Any = None
    mask: Any = None

    def __init__(self, child: "_Child", index: int) -> None:
        self._child, self._index = child, index

    def ask(self, question: Callable[[TrackedEnv], Any]) -> Any:
        self._child.send([(self._index, question)])
        return self._child.receive()[0]

    def __getattr__(self, method: str) -> Callable[..., Any]:
        if not callable(getattr(TrackedEnv, method, None)):
            raise AttributeError(f"{method} of an environment in another process must be asked for")
        return lambda *args, **kwargs: self.ask(methodcaller(method, *args, **kwargs))


class _Child:
    def __init__(
        self,
        spec: EnvSpec | None,
        make: Callable[[], Env],
        track: Tracker,
        next_seed: Callable[[], int],
        ended: list[EndedEpisode],
        indices: Sequence[int],
    ) -> None:
        self._next_seed, self._ended, self._key = next_seed, ended, os.urandom(32)
        self.copies = {index: _Copy(self, index) for index in indices}
        self._connection: Any = None
        self._asked: list[int] = []
        serve = partial(_serve, spec, make, track, indices, self._key)
        self._process = ChildProcess(_NAME, serve, plugins=loaded_plugins(), when_orphaned=_save_nothing)

    def connect(self) -> None:
        if (address := next(self._process.messages(), None)) is None:
            raise self._failure()
        self._connection = Client(address, authkey=self._key)
        self.receive()  # what making the copies raised

    def send(self, request: Request) -> None:
        self._asked = [index for index, _ in request]
        with suppress(OSError):  # `receive` tells
            self._connection.send(request)

    def receive(self) -> list[Any]:
        try:
            while (reply := self._connection.recv()) is _SEED_WANTED:
                self._connection.send(self._next_seed())
        except (EOFError, OSError):
            raise self._failure() from None
        if isinstance(reply, Exception):
            raise reply
        for index, present in zip(self._asked, reply.present, strict=True):
            self.copies[index].observation, self.copies[index].mask = present
        self._ended += reply.ended
        return cast(list[Any], reply.results)

    def disconnect(self) -> None:
        if self._connection:
            self._connection.close()

    def close(self) -> None:
        self.disconnect()
        if not self._process.wait(_CLOSING_S if self._connection else 0):
            self._process.kill()
            self._process.wait()

    def _failure(self) -> Exception:
        self._process.wait(_CLOSING_S)
        failure = self._process.failure
        return failure.as_error() if failure else RunFailedError(f"{_NAME} {self._process.ending}")


def _save_nothing(_pid: int) -> None:
    """Before the watchdog kills a child whose run has died."""


def _serve(
    spec: EnvSpec | None, make: Callable[[], Env], track: Tracker, indices: Sequence[int], key: bytes, link: ParentLink
) -> None:
    with Listener(authkey=key) as listener:
        link.send(listener.address)
        run = listener.accept()

    def next_seed() -> int:
        run.send(_SEED_WANTED)
        return int(run.recv())

    ended: list[EndedEpisode] = []
    request: Request = []
    with run, ExitStack() as made, suppress(ConnectionError):
        try:
            if spec and not is_registered(spec.id):
                gym.registry[spec.id] = spec
            envs = dict(zip(indices, make_copies(make, track, indices, next_seed, ended.append, made), strict=True))
            while True:
                results = [question(envs[index]) for index, question in request]
                present = [(getattr(envs[index], "observation", None), envs[index].mask) for index, _ in request]
                run.send(_Reply(results, present, ended))
                ended.clear()
                request = run.recv()
        except Exception as error:  # or the run has closed the connection, and is not told
            run.send(_portable(error))


def _portable(error: Exception) -> Exception:
    """With its traceback, which pickling drops."""
    where = "".join(traceback.format_exception(error))
    try:
        error = pickle.loads(pickle.dumps(error))
    except Exception:
        error = RuntimeError(describe(error))
    error.add_note(f"In the environment's process:\n{where}")
    return error
