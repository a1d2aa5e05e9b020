"""A job as bytes, for another process."""

import pickle
import sys

from ...base.errors import InputError, describe
from ..jobs.job import Job
from ..jobs.plugins import load_plugin


def pack(job: Job) -> bytes:
    import cloudpickle

    try:
        return pickle.dumps((sys.path, job.consent.plugins, cloudpickle.dumps(job)))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"this run cannot be sent to another process: {describe(error)}") from error


def unpack(order: bytes) -> Job:
    """Runs its plugins first, since the job may refer to what they define."""
    import_paths, plugins, job = pickle.loads(order)
    sys.path[:] = dict.fromkeys([*import_paths, *sys.path])
    for plugin in plugins:
        load_plugin(plugin)
    return pickle.loads(job)
