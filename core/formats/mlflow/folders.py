"""Either store keeps a run's artifacts in `<run id>/artifacts/`."""

import re
from pathlib import Path

from ..reader import Folder

RUN_ID = re.compile(r"[0-9a-f]{32}")


def artifacts_above(folder: Folder) -> Path | None:
    if "artifacts" in folder.path.parts:
        for above in folder.ancestry():
            if above.path.name == "artifacts" and RUN_ID.fullmatch(above.path.parent.name):
                return above.path
    return None
