"""The Trainer's output folder."""

import re

from ..reader import Folder

STATE_FILE = "trainer_state.json"
CHECKPOINT_FOLDER = re.compile(r"checkpoint-([0-9]{1,18})")


def is_checkpoint(folder: Folder) -> bool:
    return STATE_FILE in folder.files and CHECKPOINT_FOLDER.fullmatch(folder.path.name) is not None


def output_folder(folder: Folder) -> Folder:
    """A checkpoint that was opened by itself stands for it."""
    return folder.parent if folder.parent and is_checkpoint(folder) else folder
