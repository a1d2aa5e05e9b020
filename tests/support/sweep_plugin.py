"""A plugin: CartPole, with moods."""

import os
import signal
import time
from pathlib import Path

import gymnasium as gym
from gymnasium.envs.classic_control import CartPoleEnv


class Moody(CartPoleEnv):
    """It crashes while the file `crash_if` exists, and waits while `wait_if` does, each from its 50th step on.

    At that step it also kills its process, if it can take away the file `die_if`.
    """

    def __init__(self, render_mode=None, pay=1.0, sleep_s=0.0, crash_if="", wait_if="", die_if=""):
        super().__init__(render_mode=render_mode)
        self.pay, self.sleep_s, self.count = pay, sleep_s, 0
        self.crash_if, self.wait_if, self.die_if = crash_if, wait_if, die_if

    def step(self, action):
        self.count += 1
        time.sleep(self.sleep_s)
        if self.count >= 50:
            self._act_up()
        observation, _, *rest = super().step(action)
        return observation, self.pay, *rest

    def _act_up(self):
        if Path(self.crash_if).is_file():
            raise KeyError("a bad mood")
        while Path(self.wait_if).is_file():
            time.sleep(0.01)
        if Path(self.die_if).is_file():
            Path(self.die_if).unlink()
            os.kill(os.getpid(), signal.SIGKILL)


gym.register("Moody-v0", Moody)
