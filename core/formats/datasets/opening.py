"""Opening a dataset, whatever its kind."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from ...base.errors import InputError, UnreadableError, cause_of
from ...remote.placeholders import NotFetchedError
from ..fileio.damage import errors_naming
from .store import EpisodeStore

_STORES = {
    "minari": ("minari", "MinariStore"),
    "lerobot": ("lerobot", "LeRobotStore"),
    "robomimic": ("robomimic", "RobomimicStore"),
    "d4rl": ("d4rl", "D4rlStore"),
    "dreamer-replay": ("dreamer", "DreamerStore"),
    "sb3-buffer": ("buffers", "Sb3BufferStore"),
    "rollscope-buffer": ("buffers", "OwnBufferStore"),
}
"""By format. Each is imported only when it is needed, since h5py and Arrow take a while."""


def open_store(format: str, path: Path, may_fetch: bool = False) -> EpisodeStore:
    with errors_naming(path):
        module, name = _STORES[format]
        store: EpisodeStore = getattr(import_module(f".{module}", __package__), name)(path, may_fetch)
    return store


@contextmanager
def errors_naming_episode(path: Path, number: int) -> Iterator[None]:
    """HDF5 and Arrow tell of damage with an `OSError`."""
    try:
        with errors_naming(path):
            yield
    except NotFetchedError as error:
        raise NotFetchedError(cause_of(error, path)) from error
    except (InputError, OSError, MemoryError) as error:
        raise UnreadableError(f"{path}: episode {number} cannot be read: {cause_of(error, path)}") from error
