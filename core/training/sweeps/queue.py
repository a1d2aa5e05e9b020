"""Works through a sweep's trials, some at a time."""

import threading
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from ...base.errors import InputError
from ...base.followed_folder import FollowedFolder
from ...recording.run_lock import RunLock
from ..control import continue_run, pause_run, stop_run
from ..execution.executors import MOST_RESTARTS, Launch
from ..execution.failure import Failure
from ..heartbeat import HeartbeatWatch
from .median_stopping import MedianRule
from .opening import check_can_start, job_for, retrying
from .status import SweepView, TrialView, read_trial, view_of
from .sweep_file import ACTIVE, RETRIABLE, Ending, State, SweepRecord, write_sweep_file

TICK_S = 0.1


class TrialQueue:
    """`run` blocks. Any other thread may read `view` and call the other methods, which return at once."""

    def __init__(self, folder: Path, record: SweepRecord) -> None:
        self.folder = folder
        self.view: SweepView | None = None
        """None until the sweep has been accepted and its file written."""
        self.stop_switch = threading.Event()
        """Ends the sweep once its trials have saved a checkpoint. They stay queued, for when it is continued."""
        self._record = self._written = record
        self._executor = record.placement.make_executor()
        self._requests: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._trials: dict[str, TrialView] = {}
        self._launches: dict[str, Launch] = {}
        self._stopping: dict[str, HeartbeatWatch] = {}
        self._abandoned: dict[str, Launch] = {}
        self._deaths: Counter[str] = Counter()
        self._is_paused = False
        self._room = 1

    def pause(self, paused: bool) -> None:
        self._requests.put(lambda: self._set_paused(paused))

    def kill(self) -> None:
        """Ends the sweep without waiting for checkpoints."""
        self.stop_switch.set()
        self._executor.kill_all()

    def limit_to(self, parallel: int) -> None:
        """Trials that are running go on."""
        self._requests.put(lambda: self._change(parallel=parallel))

    def stop_trials(self, names: Collection[str]) -> None:
        self._requests.put(lambda: self._stop(names, Ending(State.STOPPED)))

    def retry(self, names: Collection[str]) -> None:
        self._requests.put(lambda: self._retry(names))

    def run(self, on_change: Callable[[SweepView], object] = lambda view: None) -> SweepView:
        """An `InputError` before there is a view means that the sweep was refused, with nothing written."""
        check_can_start(self.folder, self._record.plan)
        with self._executor:
            self._room = self._executor.prepare(self.folder)
            self.folder.mkdir(parents=True, exist_ok=True)
            with RunLock(self.folder) as lock:
                write_sweep_file(self.folder, self._record)
                self._work(lock.folder, on_change)
        return self._publish(on_change, is_live=False)

    def _work(self, followed: FollowedFolder, on_change: Callable[[SweepView], object]) -> None:
        self._trials = {trial.name: trial for trial in view_of(self.folder, self._record).trials}
        self._set_paused(False)
        rule = MedianRule(self._record.plan.settings["steps"]) if self._record.median_stop else None
        while True:
            if (present := followed.find()) != self.folder:
                self.folder = present
                for name in self._trials:
                    self._read(name)
            for name in self._named(*ACTIVE):
                self._poll_trial(name)
            if self.stop_switch.is_set():
                self._stop(self._named(*ACTIVE))
            elif self._is_paused:
                self._ask(pause_run, State.RUNNING)
            else:
                for name, reason in rule.verdicts(self._trials.values()).items() if rule else ():
                    if name not in self._record.spared:
                        self._stop([name], Ending(State.BELOW_MEDIAN, reason))
                for name in self._named(State.QUEUED)[: max(self._limit - len(self._named(*ACTIVE)), 0)]:
                    self._start(name)
            if self._record is not self._written:
                write_sweep_file(self.folder, self._record)
                self._written = self._record
            self._publish(on_change, is_live=True)
            waiting = () if self.stop_switch.is_set() else (State.QUEUED,)
            if not self._unended(*waiting) and self._requests.empty():
                return
            with suppress(Empty):
                self._requests.get(timeout=TICK_S)()

    @property
    def _limit(self) -> int:
        return self._record.parallel or self._room

    def _folder_of(self, name: str) -> Path:
        return self.folder / name

    def _named(self, *states: State) -> list[str]:
        return [name for name, trial in self._trials.items() if trial.state in states]

    def _unended(self, *waiting: State) -> list[str]:
        """A hung trial that an earlier sweep left cannot be killed from here, and must not hold this one."""
        hung = {name for name, watch in self._stopping.items() if name not in self._launches and watch.is_hung()}
        return [name for name in self._named(*ACTIVE, *waiting) if name not in hung]

    def _start(self, name: str) -> None:
        self._read(name)  # it may have been resumed by itself
        if self._trials[name].state is not State.QUEUED:
            return
        try:
            job = job_for(self.folder, self._record.plan, self._trials[name].trial)
        except InputError as error:  # values that do not go together
            self._settle(name, Failure.of(error))
        else:
            self._launches[name] = self._executor.start(job)
            self._read(name)

    def _poll_trial(self, name: str) -> None:
        """A trial without a launch was left running by an earlier sweep, and is only watched."""
        launch = self._launches.get(name)
        if launch:
            launch.kill_if_hung()
        if launch and launch.done:
            del self._launches[name]
            if launch.is_abandoned:
                self._abandoned[name] = launch
        self._read(name)
        if self._trials[name].state in ACTIVE:
            if name in self._stopping and name not in self._launches:
                with suppress(InputError, OSError):
                    stop_run(self.folder / name)
            return
        was_asked = name in self._stopping or self.stop_switch.is_set()
        self._stopping.pop(name, None)
        if launch and self._trials[name].state is State.QUEUED and not was_asked:
            self._settle(name, launch.failure)

    def _settle(self, name: str, failure: Failure | None) -> None:
        """Its launch has ended early, and not at the sweep's request."""
        if failure is None:
            self._set_ending(name, Ending(State.STOPPED))
        elif failure.lost and self._deaths[name] < MOST_RESTARTS:
            self._deaths[name] += 1
        else:
            self._set_ending(name, Ending(State.FAILED, failure.message, failure.details))

    def _read(self, name: str) -> None:
        ending = self._record.endings.get(name)
        trial = read_trial(self.folder, self._trials[name].trial, ending)
        if name in self._abandoned and self._abandoned[name].is_abandoned:
            trial = replace(trial, state=ending.state if ending else State.QUEUED, ending=ending)
        is_live = trial.state in ACTIVE
        if name in self._stopping and (is_live or name in self._launches):
            trial = replace(trial, state=State.STOPPING)
        elif name in self._launches and not is_live:
            # A process takes a moment to end, and keeps its place until then.
            trial = replace(trial, state=State.RUNNING if trial.state is State.FINISHED else State.STARTING)
        self._trials[name] = trial

    def _stop(self, names: Collection[str], ending: Ending | None = None) -> None:
        """Without an ending, they go back into the queue."""
        for name in names:
            state = self._trials[name].state
            if state in ACTIVE and name not in self._stopping:
                self._stopping[name] = HeartbeatWatch(partial(self._folder_of, name))
                if name in self._launches:
                    self._launches[name].stop()
            if ending and state in (State.QUEUED, *ACTIVE):
                self._set_ending(name, ending)

    def _retry(self, names: Collection[str]) -> None:
        retried = {name for name in names if self._trials[name].state in RETRIABLE}
        self._record = retrying(self._record, retried)
        for name in retried:
            del self._deaths[name]
            self._read(name)

    def _set_ending(self, name: str, ending: Ending) -> None:
        self._change(endings=self._record.endings | {name: ending})
        self._read(name)

    def _set_paused(self, paused: bool) -> None:
        self._is_paused = paused
        if not paused:
            self._ask(continue_run, *ACTIVE)

    def _ask(self, request: Callable[[Path], None], *states: State) -> None:
        for name in self._named(*states):
            with suppress(InputError, OSError):  # it has just ended
                request(self.folder / name)

    def _change(self, **fields: Any) -> None:
        self._record = replace(self._record, **fields)

    def _publish(self, on_change: Callable[[SweepView], object], is_live: bool) -> SweepView:
        trials = tuple(self._trials.values())
        view = SweepView(self.folder, self._record, trials, is_live, self._is_paused and is_live, self._limit)
        if view != self.view:
            self.view = view
            on_change(view)
        return view
