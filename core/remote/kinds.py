"""Which files are mirrored, and which stay on the host until they are wanted. Only names and sizes can tell."""

import re
from enum import Enum, auto

SEARCHED_HIDDEN_FOLDERS = (".hydra", ".summary")
SKIPPED_FOLDERS = ("__MACOSX", "__pycache__", "node_modules", "site-packages", "dist-packages")
WANTED_HIDDEN_FILES = (".writer.json",)
DATABASE_SIDE_FILES = ("-wal", "-journal")

LARGEST_EAGER_MEDIA_BYTES = 64 << 10
"""Up to here, a video or checkpoint costs no more than the two ends that would list it."""
LARGEST_EAGER_BUFFER_BYTES = 256
"""About a placeholder's own size."""
LARGEST_EAGER_DATA_BYTES = 16 << 20

_APPEND_ONLY = re.compile(r"tfevents[^/]*$|\.wandb$")
_DATABASE = re.compile(r"\.(?:db3?|sqlite3?)$", re.IGNORECASE)
_LOG = re.compile(
    r"(?:\.(?:csv|tsv|jsonl?|ndjson|txt|log|out|err|ya?ml|toml|diff|patch|float|pick|episodes)(?:\.gz)?"
    r"|/evaluations\.npz|/[0-9a-f]{32}/metrics/.+|/std(?:out|err))$",
    re.IGNORECASE,
)
_MEDIA = re.compile(
    r"\.(?:mp4|webm|gif|mkv|mov|m4v|avi|memmap|frames\.npz|pt2?|pth?\.tar|pth|th|ckpt|safetensors|bin|pkl|pickle|zip|onnx|\w*model)$"
    r"|/(?:checkpoint[-_][0-9]+|ckpt)/(?:[^/]+/){0,5}[^/]+$",
    re.IGNORECASE,
)
_NORMALIZER = re.compile(r"vec_?norm[^/]*\.pkl$", re.IGNORECASE)
_BUFFER = re.compile(
    r"/(?:replay|(?:replay_?)?buffers?|(?:train|eval)_eps)/(?:[^/]+/)?[^/]+\.(?:np[yz]|memmap|h5|hdf5|pkl|pt|gz)$"
    r"|(?:/replay(?![a-z])|replay_?buffer|/buffer(?![a-z]|_?size))[^/]*\.(?!mp4|webm|gif|zip)\w+$",
    re.IGNORECASE,
)


class FileKind(Enum):
    APPEND_ONLY = auto()
    """Its writer never changes a byte that it has written."""
    LOG = auto()
    DATABASE = auto()
    MEDIA = auto()
    """A video or a checkpoint."""
    BUFFER = auto()
    DATA = auto()
    """Anything else: arrays, datasets, pictures, and formats that only a plugin knows."""


def kind_of(path: str) -> FileKind:
    path = f"/{path}"
    if _APPEND_ONLY.search(path):
        return FileKind.APPEND_ONLY
    if _DATABASE.search(path):
        return FileKind.DATABASE
    if _LOG.search(path):
        return FileKind.LOG
    if _NORMALIZER.search(path):
        return FileKind.DATA
    return FileKind.BUFFER if _BUFFER.search(path) else FileKind.MEDIA if _MEDIA.search(path) else FileKind.DATA


def stays_on_host(path: str, size: int) -> bool:
    largest = {
        FileKind.BUFFER: LARGEST_EAGER_BUFFER_BYTES,
        FileKind.MEDIA: LARGEST_EAGER_MEDIA_BYTES,
        FileKind.DATA: LARGEST_EAGER_DATA_BYTES,
    }
    return size > largest.get(kind_of(path), size)


def is_searched(folder_name: str) -> bool:
    return folder_name in SEARCHED_HIDDEN_FOLDERS or not (folder_name.startswith(".") or folder_name in SKIPPED_FOLDERS)


def is_wanted(file_name: str) -> bool:
    return file_name in WANTED_HIDDEN_FILES or not (file_name.startswith(".") or file_name.endswith("-shm"))
