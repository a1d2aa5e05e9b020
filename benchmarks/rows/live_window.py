"""Live plots and a replay while two runs train in the window's own threads, and how fast the runs train.

Each repeat trains without a window, which also records the run folders; trains beside the window; and then shows the
window the recording, so that it has the same points to draw at the same pace with nothing training.
"""

import statistics
import threading
import time
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np
from measuring import Row, ratios
from PySide6.QtCore import QEvent
from windows import allow_no_display, run_events

import rollscope as rs
from rollscope.core.base.paint_gate import paint_gate
from rollscope.core.recording.run_lock import RunLock
from rollscope.core.training.execution.executors import ThreadExecutor
from rollscope.core.training.jobs.job import train_job
from rollscope.core.training.progress_file import read_progress
from rollscope.gui.app import SNAPSHOT_SIZE, settle, start_application
from rollscope.gui.window.window import Window

RUNS = 2
CLIP_FPS = 50
WARM_UP_S, TIMED_S, TAPE_EVERY_S = 4, 10, 0.25
ENV = "CartPole-v1"


class Watched(NamedTuple):
    frame_ms: float
    """At the 95th percentile."""
    frames_a_second: float
    pictures_a_second: float
    updates_a_second: float


class TimedWindow(Window):
    def __init__(self, folder):
        self.frame_seconds = []
        super().__init__([folder], remember=False)

    def event(self, event):
        if event.type() != QEvent.Type.UpdateRequest:
            return super().event(event)
        start = time.perf_counter()
        handled = super().event(event)
        self.frame_seconds.append(time.perf_counter() - start)
        return handled


def jobs_in(folder):
    settings = {"eval_every": 0, "checkpoint_every": 0}
    return [train_job(ENV, "ppo", settings | {"seed": n}, folder / f"seed{n}", steps=10**9) for n in range(RUNS)]


def steps_a_second(jobs, wait):
    """`wait` is called for the timed span, once all are under way."""
    before, start = sum(read_progress(job.folder).step for job in jobs), time.perf_counter()
    wait()
    return (sum(read_progress(job.folder).step for job in jobs) - before) / (time.perf_counter() - start)


def train_without_window(folder):
    """The speed, and the tape: all files as they were at each moment."""
    jobs, tape = jobs_in(folder), []

    def record(seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(TAPE_EVERY_S)
            logs = (file for name in ("run.json", "*.jsonl", "events.*", ".pace.json") for file in folder.rglob(name))
            tape.append({file.relative_to(folder): file.read_bytes() for file in logs})

    with ThreadExecutor() as executor:
        launches = [executor.start(job) for job in jobs]
        while not all(read_progress(job.folder) for job in jobs):
            assert not any(launch.done for launch in launches), "a run has ended"
            time.sleep(0.1)
        record(WARM_UP_S)
        return steps_a_second(jobs, lambda: record(TIMED_S)), tape


@contextmanager
def playing(tape, folder):
    def play():
        for before, files in zip([{}, *tape], tape, strict=False):
            for name, content in files.items():
                if name in before and content.startswith(before[name]):
                    with (folder / name).open("ab") as file:
                        file.write(content[len(before[name]) :])
                else:
                    (draft := folder.with_suffix(".draft")).write_bytes(content)
                    draft.replace(folder / name)
            paint_gate.note_training()  # The window paces itself as it does beside training.
            time.sleep((WARM_UP_S + TIMED_S) / len(tape))

    with ExitStack() as held:
        for run in {name.parent for name in tape[0]}:
            (folder / run).mkdir(parents=True)
            held.enter_context(RunLock(folder / run))
        (thread := threading.Thread(target=play)).start()
        held.callback(thread.join)
        yield


@contextmanager
def window_with_replay(recorded):
    window = TimedWindow(recorded)
    window.resize(*SNAPSHOT_SIZE)
    window.show()
    settle(window)
    playhead = window.panels["replay"].playhead
    assert playhead.count, "no episode is shown"
    playhead.set_looping(True)
    playhead.play()
    yield window
    window.close()
    window.deleteLater()
    run_events(0.1)


def watch(window):
    shell, pictures, updates = window.shell, [], []
    graph = window.panels["curves"].card.graph
    assert len(graph.traces) == RUNS + 1, "the runs are not shown"
    screen = window.panels["replay"].screen_view
    screen.show_frame = lambda frame, show=screen.show_frame: pictures.append(show(frame))
    shell.workspace.runs_changed.connect(lambda: updates.append(sum(len(trace.curve.raw) for trace in graph.traces)))
    window.frame_seconds.clear()
    run_events(TIMED_S)
    assert updates[0] < updates[-1], "the curves did not grow"
    counts = len(window.frame_seconds), len(pictures), len(updates)
    return Watched(1000 * np.percentile(window.frame_seconds, 95), *(count / TIMED_S for count in counts))


def train_in_window(recorded, folder):
    jobs, watched = jobs_in(folder), []
    # Left to itself, the window would give the second run a process.
    with window_with_replay(recorded) as window, ThreadExecutor() as executor:
        launches = [executor.start(job) for job in jobs]
        while not all(read_progress(job.folder) for job in jobs):
            assert not any(launch.done for launch in launches), "a run has ended"
            run_events(0.1)
        window.shell.open_paths([job.folder for job in jobs])
        run_events(WARM_UP_S)
        return steps_a_second(jobs, lambda: watched.append(watch(window))), watched[0]


def show_tape(recorded, tape, folder):
    with window_with_replay(recorded) as window, playing(tape, folder):
        window.shell.open_paths(list(folder.iterdir()))
        run_events(WARM_UP_S)
        return watch(window)


def measure(scratch, repeats):
    allow_no_display()
    start_application()
    recorded, turns = scratch / "recorded", []
    rs.train(ENV, algo="ppo", steps=4000, seed=RUNS, eval_every=0, out=recorded)
    for repeat in range(repeats):
        alone, tape = train_without_window(scratch / f"alone{repeat}")
        watched_speed, busy = train_in_window(recorded, scratch / f"watched{repeat}")
        turns.append((alone, watched_speed, busy, show_tape(recorded, tape, scratch / f"tape{repeat}")))
    alone, watched_speed, busy, quiet = zip(*turns, strict=True)
    usual, usual_quiet = (Watched(*np.median(side, axis=0)) for side in (busy, quiet))
    beside = f"while {RUNS} runs train in threads"
    yield Row(f"Plot updates {beside}", [each.updates_a_second for each in busy], unit="a second", at_least=10)
    yield Row(
        f"Pictures of a clip at {CLIP_FPS} a second {beside}",
        [each.pictures_a_second for each in busy],
        unit="a second",
        at_least=0.98 * CLIP_FPS,  # the timed span's ends cut a frame or two
    )
    yield Row(
        f"A frame while {RUNS} runs train, beside no training, at the 95th percentile",
        ratios([each.frame_ms for each in busy], [each.frame_ms for each in quiet]),
        at_most=1.5,
        detail=f"{usual.frame_ms:.1f} ms against {usual_quiet.frame_ms:.1f} ms; each second has "
        f"{usual.frames_a_second:.0f} frames",
    )
    yield Row(
        f"Their speed, beside {RUNS} threads with no window",
        ratios(watched_speed, alone),
        at_least=0.8,
        detail=f"{statistics.median(watched_speed):,.0f} against {statistics.median(alone):,.0f} steps a second",
    )
