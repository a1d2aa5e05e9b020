"""Reading a folder's points in a form that compares by value."""

from rollscope.core.ingest.loading import load


def points(run):
    return {tag: list(zip(s.steps.tolist(), s.values.tolist(), strict=True)) for tag, s in run.series.items()}


def only_run(path, **arguments):
    (run,) = load(path, cache=False, **arguments)
    return run


def write_files(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def append(path, content):
    with path.open("ab") as file:
        file.write(content if isinstance(content, bytes) else content.encode())
