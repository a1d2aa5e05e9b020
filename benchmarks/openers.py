"""Opens a folder of logs with one reader, as a script: `openers.py READER FOLDER`.

A reader pauses once it has its imports and again once it has the points. Then it gives their digest.
"""

import sys
from pathlib import Path


def rollscope(folder):
    from rollscope import load

    load([])  # imports the readers of all formats
    yield
    runs = load(folder)
    yield
    from logs.points import digest_of_runs

    assert not runs.problems, runs.problems
    yield digest_of_runs(runs)


def rollscope_events(folder):
    """For timing without the imports, of which the first event would make one more."""
    from rollscope.core.formats.tensorboard.schema import messages

    messages.Event()
    yield from rollscope(folder)


def rollscope_frames(folder):
    """In place of a digest, the number of frames."""
    import av  # noqa: F401 - or the first clip would pay for it

    from rollscope import load, open_video

    load([])
    yield
    (run,) = load(folder)
    with open_video(run.videos[0]) as video:
        count = sum(bool(video[index].any()) for index in range(len(video)))
    yield
    yield count


def pandas(folder):
    import pandas as pd

    yield
    table = pd.read_json(folder / "metrics.jsonl", lines=True, dtype=False, precise_float=True)
    yield
    from logs.points import TAGS, digest_of_curve

    yield sum(digest_of_curve(tag, table["step"], table[tag], table["wall_time"]) for tag in TAGS)


def mlflow(folder):
    from logs.points import TAGS, digest_of_curve
    from mlflow import MlflowClient

    database = folder / "mlflow.db"
    client = MlflowClient(f"sqlite:///{database}" if database.exists() else folder.as_uri())
    (run,) = client.search_runs([client.get_experiment_by_name("bench").experiment_id], max_results=1)
    yield
    histories = {tag: client.get_metric_history(run.info.run_id, tag) for tag in TAGS}
    yield
    rows = {tag: [(one.step, one.value, one.timestamp / 1000) for one in points] for tag, points in histories.items()}
    yield sum(digest_of_curve(tag, *zip(*points, strict=True)) for tag, points in rows.items())


def memory_bytes(field):
    """Unlike `getrusage`, this leaves out what the parent process held."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) << 10 for line in lines if line.startswith(f"{field}:"))


if __name__ == "__main__":
    stages = globals()[sys.argv[1]](Path(sys.argv[2]))
    next(stages)
    print(memory_bytes("VmRSS"), flush=True)
    next(stages)
    print(memory_bytes("VmHWM"), flush=True)
    print(next(stages), flush=True)
