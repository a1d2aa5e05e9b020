"""Sweeps of tiny trials, with an environment that can be held up or made to crash."""

import threading
from contextlib import contextmanager
from pathlib import Path

from rollscope.core.training.execution.executor_config import ExecutorConfig
from rollscope.core.training.sweeps.plan import make_plan
from rollscope.core.training.sweeps.queue import TrialQueue
from rollscope.core.training.sweeps.sweep_file import SweepRecord
from support.trainables import wait_until
from support.training_settings import QUICK

PLUGIN = Path(__file__).with_name("sweep_plugin.py")
ENV = "Moody-v0"
STEPS = 192
SMALL = QUICK["ppo"][1] | {"steps": STEPS, "eval_every": 0, "checkpoint_every": 64}
ENDLESS = {"steps": 10**9, "checkpoint_every": 0, "env_kwargs.sleep_s": 0.002}
SMALL_FLAGS = [word for key, value in SMALL.items() for word in ("--set", f"{key}={value}")]


def record_of(settings=None, *, executor="thread", parallel=None, median_stop=False, **space):
    plan = make_plan(ENV, "ppo", SMALL | (settings or {}), plugins=[str(PLUGIN)], **space)
    return SweepRecord(plan=plan, placement=ExecutorConfig(executor), parallel=parallel, median_stop=median_stop)


@contextmanager
def running(folder, record):
    queue = TrialQueue(folder, record)
    thread = threading.Thread(target=queue.run, name="rollscope-test-queue")
    thread.start()
    try:
        yield queue
    finally:
        queue.stop_switch.set()
        thread.join()


def states_of(view):
    return [str(trial.state) for trial in view.trials] if view else []


def wait_for_states(queue, *states):
    wait_until(lambda: states_of(queue.view) == list(states))
