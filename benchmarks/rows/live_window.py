"""Live plots and a replay while two runs train in the window's own threads, and how fast the runs train.

The window works and stands still in turns, since the machine's speed drifts by more than the window costs. Then it is
shown a recording of run folders, so that it has such points to draw at such a pace with nothing training.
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
WARM_UP_S, TURNS, TURN_S, SETTLING_S, TAPE_EVERY_S = 3, 4, 2, 1, 0.1
ENV = "CartPole-v1"


class Watched(NamedTuple):
    span: tuple[float, float]
    frame_ms: float
    """At the 95th percentile."""
    pictures_a_second: float
    updates_a_second: float


class TimedWindow(Window):
    def __init__(self, folder):
        self.frame_seconds, self.pictures, self.updates = [], [], []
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


@contextmanager
def training(folder):
    """Left to itself, the window would give the second run a process."""
    jobs = jobs_in(folder)
    with ThreadExecutor() as executor:
        launches = [executor.start(job) for job in jobs]
        while not all(read_progress(job.folder) for job in jobs):
            assert not any(launch.done for launch in launches), "a run has ended"
            run_events(0.1)
        yield [job.folder for job in jobs]


def steps_a_second(runs, spans):
    """In these spans of Unix time, by the runs' own logs."""
    curves = [run.series["loss/policy"] for run in runs]
    steps = sum(np.diff(np.interp(spans, curve.wall_times, curve.steps)).sum() for curve in curves)
    return steps / np.diff(spans).sum()


def record_tape(folder):
    """All files as they were at each moment."""
    tape = []
    with training(folder):
        end = time.monotonic() + WARM_UP_S + TURNS * TURN_S
        while time.monotonic() < end:
            time.sleep(TAPE_EVERY_S)
            logs = (file for name in ("run.json", "*.jsonl", "events.*", ".pace.json") for file in folder.rglob(name))
            tape.append({file.relative_to(folder): file.read_bytes() for file in logs})
    return tape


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
            time.sleep((WARM_UP_S + TURNS * TURN_S) / len(tape))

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
    screen, graph = window.panels["replay"].screen_view, window.panels["curves"].card.graph
    screen.update = lambda update=screen.update: window.pictures.append(update())
    window.shell.workspace.runs_changed.connect(
        lambda: window.updates.append(sum(len(trace.curve.raw) for trace in graph.traces))
    )
    yield window
    window.close()
    window.deleteLater()
    run_events(0.1)


def watch(window, with_replay, seconds=TURN_S):
    playhead = window.panels["replay"].playhead
    playhead.play() if with_replay else playhead.pause()
    run_events(SETTLING_S)
    for counted in window.frame_seconds, window.pictures, window.updates:
        counted.clear()
    start = time.time()
    run_events(seconds)
    end = time.time()
    assert window.updates[0] < window.updates[-1], "the curves did not grow"
    rates = (len(counted) / (end - start) for counted in (window.pictures, window.updates))
    return Watched((start, end), 1000 * np.percentile(window.frame_seconds, 95), *rates)


def stand_still(window):
    """Neither its thread nor the follower's does anything."""
    watchers, going_on = window.shell.workspace.follower.watchers, threading.Event()
    watchers.append(lambda *_: going_on.wait())
    time.sleep(SETTLING_S / 2)
    start = time.time()
    time.sleep(TURN_S)
    watchers.pop()
    going_on.set()
    return start, time.time()


def train_in_window(recorded, folder):
    """With a replay and without: what was watched in each turn, and the share of its speed that training kept."""
    with window_with_replay(recorded) as window, training(folder) as folders:
        window.shell.open_paths(folders)
        run_events(WARM_UP_S)
        turns = [(watch(window, True), stand_still(window), watch(window, False)) for _ in range(TURNS)]
    runs, (with_replay, still, plots_alone) = rs.load(folders), zip(*turns, strict=True)
    return [
        (watched, steps_a_second(runs, [each.span for each in watched]) / steps_a_second(runs, still))
        for watched in (with_replay, plots_alone)
    ]


def show_tape(recorded, tape, folder):
    with window_with_replay(recorded) as window, playing(tape, folder):
        window.shell.open_paths(list(folder.iterdir()))
        run_events(WARM_UP_S)
        return watch(window, True, (TURNS - 1) * TURN_S)


def means(repeats, field):
    return [statistics.mean(getattr(turn, field) for turn in watched) for watched, _ in repeats]


def measure(scratch, repeats):
    allow_no_display()
    start_application()
    recorded = scratch / "recorded"
    rs.train(ENV, algo="ppo", steps=4000, seed=RUNS, eval_every=0, out=recorded)
    tape = record_tape(scratch / "taped")
    trained = [train_in_window(recorded, scratch / f"watched{repeat}") for repeat in range(repeats)]
    with_replay, plots_alone = zip(*trained, strict=True)
    for what, sides in ("Plots and a replay", with_replay), ("Plots alone", plots_alone):
        work = f"{what} while {RUNS} runs train in threads"
        yield Row(f"{work}: plot updates", means(sides, "updates_a_second"), "a second", at_least=10)
        yield Row(f"{work}: their speed, beside a window at rest", [share for _, share in sides], at_least=0.8)
    pictures = means(with_replay, "pictures_a_second")
    # A span's ends cut a frame or two.
    yield Row(f"Pictures of that clip, at {CLIP_FPS} a second", pictures, "a second", at_least=0.98 * CLIP_FPS)
    busy = means(with_replay, "frame_ms")
    quiet = [show_tape(recorded, tape, scratch / f"tape{repeat}").frame_ms for repeat in range(repeats)]
    yield Row(
        f"A frame while {RUNS} runs train, beside no training, at the 95th percentile",
        ratios(busy, quiet),
        at_most=1.5,
        detail=f"{statistics.median(busy):.1f} ms against {statistics.median(quiet):.1f} ms",
    )
