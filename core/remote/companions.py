"""The folders beside a remote one that hold the rest of its runs, as `videos/X` does for `runs/X`."""

import posixpath
from collections.abc import Collection

from .transport import EntryType, Transport

MEDIA_FOLDERS = ("checkpoint", "checkpoints", "ckpt", "ckpts", "media", "models", "video", "videos", "weights")
_EVALUATION_ENDING = "-eval"


def possible_companions(root: str) -> list[str]:
    """Where `root` holds runs, and where it is one."""
    above, name = posixpath.split(root)
    if name in ("", ".."):
        return []
    paths = [posixpath.join(above, media) for media in MEDIA_FOLDERS]
    project, logs = posixpath.split(above)
    if logs not in ("", ".."):
        names = name, name + _EVALUATION_ENDING
        paths += [posixpath.join(project, media, each) for media in MEDIA_FOLDERS for each in names]
    return [path for path in paths if path != root and not root.startswith(f"{path}/")]


def find_companions(transport: Transport, root: str, run_names: Collection[str]) -> list[str]:
    """Only what is named after a run counts, so that a home folder's `models` is left alone."""

    def is_named_after_run(folder: str) -> bool:
        if posixpath.dirname(folder) != posixpath.dirname(root):
            return True
        return any(name.removesuffix(_EVALUATION_ENDING) in run_names for name in transport.names_in(folder))

    found = transport.look(possible_companions(root))
    return [path for path, entry in found.items() if entry.type is EntryType.FOLDER and is_named_after_run(path)]
