from collections import Counter

import pytest

from rollscope.core.training.thread_scheduler import ROUND_S, ThreadScheduler

TICK_S = 0.005


def fighting(awake):
    return (1.0 if awake <= 2 else 0.7) / awake


def independent(awake):
    return 1.0


class Runs:
    """`speed` gives the heartbeats of each run in a tick, by how many are awake."""

    def __init__(self, count):
        self.turns, self.now, self.longest_wait_s = ThreadScheduler(), 1000.0, 0.0
        self.wakes_at, self.work = dict.fromkeys(range(count), 0.0), Counter()

    def train(self, speed, seconds):
        """Heartbeats of each run a tick."""
        beats, ticks = Counter(), round(seconds / TICK_S)
        for _ in range(ticks):
            self.now += TICK_S
            awake = [run for run, moment in self.wakes_at.items() if moment <= self.now + TICK_S / 2]
            for run in awake:
                self.work[run] += 2 * speed(len(awake))
                while self.work[run] >= 1:
                    self.work[run] -= 1
                    beats[run] += 0.5 / ticks
                    wait_s = self.turns.wait_s(run, self.now)
                    self.wakes_at[run], self.longest_wait_s = self.now + wait_s, max(self.longest_wait_s, wait_s)
        return list(beats.values())


def test_runs_take_fair_turns_only_while_that_is_faster():
    runs = Runs(4)
    assert min(runs.train(fighting, 20)) > 1.25 * fighting(4)
    assert 0 < runs.longest_wait_s < ROUND_S
    runs.train(independent, 20)
    assert runs.train(independent, 30) == pytest.approx([1] * 4, rel=0.02)


@pytest.mark.parametrize(("count", "speed"), [(2, fighting), (4, lambda _: 0.02)], ids=["few", "slow"])
def test_few_or_slow_runs_never_wait(count, speed):
    runs = Runs(count)
    assert len(runs.train(speed, 5)) == count
    assert runs.longest_wait_s == 0
