import time

from rollscope.core.base.progress import Progress
from rollscope.core.workspace import grouper
from rollscope.core.workspace.grouper import Grouper
from rollscope.core.workspace.grouping import Grouping
from rollscope.core.workspace.open_runs import OpenRuns
from support.simple_logs import write_run


class HeldTask:
    def run(self, work, done):
        self.finish = lambda: done(work(Progress()))


def test_it_is_behind_from_the_arrival_of_many_runs_until_they_are_grouped(tmp_path, monkeypatch):
    monkeypatch.setattr(grouper, "MOST_RUNS_WHILE_LOADING", 2)
    for seed in range(4):
        write_run(tmp_path / f"s{seed}", {"return": [1, 2]}, {"seed": seed})
    runs, grouping, task, caught_up = OpenRuns(), Grouping(), HeldTask(), []
    following = Grouper(runs, grouping, task)
    following.caught_up.connect(lambda: caught_up.append(len(grouping.name_of)))
    runs.open([tmp_path])
    while runs.busy:
        time.sleep(0.005)
        runs.catch_up()
    runs.stop()
    assert following.is_behind
    task.finish()
    assert (following.is_behind, caught_up) == (False, [4])
