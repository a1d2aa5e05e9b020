"""Kills a writer again and again, and checks what it leaves. Run as a module, it prints what came of that as JSON.

Each victim is a fork of this process, which has imported everything, and takes up what the one before it left.
"""

import ctypes
import json
import logging
import os
import random
import resource
import signal
import sys
import time
import traceback
from collections import Counter
from functools import partial
from pathlib import Path

from support.kill_scenarios import SCENARIOS

CHANGING_EVENTS = {"os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.truncate"}
PATIENCE_S = 300


class KillTrigger:
    """Counts the changes to files, and makes a call just before one of them."""

    def __init__(self):
        self.count, self.at, self.call = 0, None, None
        sys.addaudithook(self._heard)

    def _heard(self, event, arguments):
        if event in CHANGING_EVENTS or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            self.count += 1
            if self.count == self.at:
                self.call()


def kill_now(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def kill_soon(chance, folder):
    """By a timer of the kernel, which also strikes within native code: 10 microseconds to 30 ms from now."""
    library, timer = ctypes.CDLL("librt.so.1"), ctypes.c_void_p()
    event = (ctypes.c_int * 16)(0, 0, signal.SIGKILL)  # a sigevent
    once = (ctypes.c_long * 4)(0, 0, 0, int(10 ** chance.uniform(4, 7.5)))  # an itimerspec
    assert not library.timer_create(time.CLOCK_MONOTONIC, event, ctypes.byref(timer))
    assert not library.timer_settime(timer, 0, once, None)


def kill_within_a_write(chance, folder):
    """The kernel cuts a write short at the limit on a file's size, and signals. That lies just past some file's end."""
    size = chance.choice([0, *sorted(path.stat().st_size for path in folder.rglob("*") if path.is_file())])
    signal.signal(signal.SIGXFSZ, kill_now)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size + chance.randint(1, 150),) * 2)


WAYS = {"between two changes": lambda *_: kill_now(), "by a timer": kill_soon, "within a write": kill_within_a_write}


def live(scenario, folder, trigger, at, call):
    """One victim's life. Gives whether it was killed, and what it had said was done."""
    reading, writing = os.pipe()
    if not (victim := os.fork()):
        try:
            signal.alarm(PATIENCE_S)
            trigger.count, trigger.at, trigger.call = 0, at, call
            scenario.work(folder, lambda fact: os.write(writing, f"{json.dumps(fact)}\n".encode()))
            os._exit(0)
        except BaseException:
            os.write(writing, f"{json.dumps(traceback.format_exc())}\n".encode())
        finally:
            os._exit(1)
    os.close(writing)
    with os.fdopen(reading) as told:
        facts = list(map(json.loads, told))
    code = os.waitstatus_to_exitcode(os.waitpid(victim, 0)[1])
    assert code in (0, -signal.SIGKILL), f"the writer ended with {code}: {''.join(map(str, facts[-1:]))}"
    return bool(code), facts


def entered(folder):
    folder.mkdir(parents=True)
    os.environ["ROLLSCOPE_HOME"] = str(folder / "home")
    return folder


def kill_repeatedly(name, root, kills, trigger):
    chance, tally = random.Random(name), Counter()
    scenario, reference = SCENARIOS[name](root), entered(root / "never killed")
    trigger.count = 0
    scenario.work(reference, lambda fact: None)
    changes = trigger.count
    scenario.learn(reference)
    while tally["kills"] < kills:
        folder, was_killed, history = entered(root / str(tally["finished"])), True, []
        while was_killed:
            way = scenario.ways[tally["kills"] % len(scenario.ways)]
            at = chance.randint(1, changes) if tally["kills"] < kills else None
            strike = partial(WAYS[way], random.Random(chance.random()), folder)
            drafts = set(folder.rglob(".draft-*"))
            history.append(f"{way}, at change {at}")
            try:
                was_killed, facts = live(scenario, folder, trigger, at, strike)
                if was_killed:
                    tally.update(["kills", way, *["left a draft"] * bool(set(folder.rglob(".draft-*")) - drafts)])
                scenario.check(folder, facts)
                if not was_killed:
                    scenario.check_finished(folder)
            except Exception:
                return {**tally, "fault": f"{folder}, after {history}:\n{traceback.format_exc()}"}
        tally["finished"] += 1
    return tally


if __name__ == "__main__":
    logging.disable()
    sys.dont_write_bytecode = True  # or late imports would count as changes
    scratch, plan, trigger = Path(sys.argv[1]).resolve(), json.loads(sys.argv[2]), KillTrigger()
    print(json.dumps({name: kill_repeatedly(name, scratch / name, kills, trigger) for name, kills in plan.items()}))
