"""Either store keeps a run's artifacts in `<run id>/artifacts/`, and a logged model in `models/<model id>/`."""

import re
from pathlib import Path

from ..reader import Folder

META = "meta.yaml"
RUN_ID = re.compile(r"[0-9a-f]{32}")
MODEL_ID = re.compile(r"m-[0-9a-f]{32}")


def artifacts_above(folder: Folder) -> Path | None:
    if "artifacts" in folder.path.parts:
        for above in folder.ancestry():
            if above.path.name == "artifacts" and RUN_ID.fullmatch(above.path.parent.name):
                return above.path
    return None


def model_above(folder: Folder) -> Folder | None:
    if "models" in folder.path.parts:
        for above in folder.ancestry():
            if MODEL_ID.fullmatch(above.path.name) and above.path.parent.name == "models":
                return above
    return None
