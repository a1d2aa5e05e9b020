"""A real Ray cluster of two nodes on loopback."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

from support.offline_tools import private_environment

# The head comes from the product's own local start: one made by `ray start` or `cluster_utils` would report to
# Ray's makers that its usage statistics are off.
_SCRIPT = """
import json, os, sys
from rollscope.core.training.execution.ray.connecting import OBJECT_STORE_BYTES, connected

with connected(None, num_cpus=1):
    import ray
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    address = ray.get_runtime_context().gcs_address
    os.chdir(sys.argv[1])
    second = Node(
        RayParams(
            gcs_address=address, num_cpus=1, num_gpus=1, resources={"TPU": 0}, object_store_memory=OBJECT_STORE_BYTES,
            include_log_monitor=False, node_manager_port=0, min_worker_port=0, max_worker_port=0,
        ),
        head=False,
    )
    shared = {key: os.environ[key] for key in ("HOME", "RAY_TMPDIR", "RAY_AUTH_MODE") if key in os.environ}
    print(json.dumps([address, shared]), flush=True)
    sys.stdin.read()
    second.kill_all_processes(check_alive=False, allow_graceful=False)
"""


@contextmanager
def two_nodes(head_folder, second_folder):
    """Gives the address, and the variables with which to join. Only the second node claims to have a GPU."""
    with (
        private_environment() as variables,
        subprocess.Popen(
            [sys.executable, "-P", "-c", _SCRIPT, second_folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=head_folder,
            env=os.environ | variables,
        ) as process,
    ):
        yield json.loads(process.stdout.readline())
        process.communicate()
