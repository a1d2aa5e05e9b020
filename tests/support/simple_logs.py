"""Small runs for tests that are about something other than a format."""

import json

from support.live import age


def write_run(folder, curves, hparams=None, every=100):
    """`curves` gives each tag its values, which stand at steps 0, `every`, 2 * `every` and so on."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = {}
    for tag, values in curves.items():
        for index, value in enumerate(values):
            rows.setdefault(index, {"step": index * every})[tag] = float(value)
    (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows.values()))
    if hparams:
        (folder / "config.json").write_text(json.dumps(hparams))
    age(folder)
    return folder
