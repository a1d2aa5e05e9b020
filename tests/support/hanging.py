"""A plugin whose environments go wrong when a file says so. It imports nothing of the tests'."""

import ctypes
import os
import threading
from pathlib import Path

import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv

import rollscope as rs

SWITCHES = "ROLLSCOPE_TEST_SWITCHES"


def misbehave():
    """Gives its process number in the file "stuck" first."""
    folder = Path(os.environ[SWITCHES])
    for fault in "hang", "hang_in_c", "hang_with_the_gil", "segfault":
        if (folder / fault).exists():
            (folder / "pid").write_text(str(os.getpid()))
            (folder / "pid").replace(folder / "stuck")
            if fault == "segfault":
                ctypes.string_at(0)
            while fault == "hang" and (folder / fault).exists():
                threading.Event().wait(0.02)
            if fault != "hang":
                libc, mutex = (ctypes.CDLL if fault == "hang_in_c" else ctypes.PyDLL)(None), ctypes.c_buffer(128)
                libc.pthread_mutex_lock(mutex)
                libc.pthread_mutex_lock(mutex)


class Hanging(CartPoleEnv):
    def step(self, action):
        misbehave()
        return super().step(action)


class Talker(rs.Trainable):
    def setup(self, config):
        self.count = 0

    def step(self):
        self.count += 1
        print("step", self.count, flush=True)
        misbehave()
        threading.Event().wait(0.005)
        return {"count": self.count}

    def save_checkpoint(self, checkpoint_dir):
        (checkpoint_dir / "count").write_text(str(self.count))

    def load_checkpoint(self, checkpoint_dir):
        self.count = int((checkpoint_dir / "count").read_text())


if "Hanging-v0" not in gymnasium.registry:
    gymnasium.register("Hanging-v0", Hanging, max_episode_steps=20)
