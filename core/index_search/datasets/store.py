"""The datasets that Rollscope keeps. A name is only ever text in `dataset.json`, never part of a path."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from ...base.errors import InputError, UnreadableError, describe
from ...base.files import remove_drafts, remove_whole
from ...base.home import data_folder
from ...base.progress import Progress
from ...formats.fileio.damage import DAMAGE_ERRORS
from ...formats.rollscope.documents import read_document, write_document
from ...formats.rollscope.writer_file import has_writer
from ...recording.run_lock import RunLock
from ...runs.tags import natural_key
from ..expressions.notation import checked_band_names, plain_names
from .sources import IMAGES, KINDS, MASKS, BandAxis, checked_pairs

OTHER, TARGET, NO_DATA = range(3)
"""The values of a stored mask."""
DATASET_FILE = "dataset.json"
LONGEST_NAME = 100

NamedTile = tuple[str, NDArray[Any], NDArray[Any]]
"""With its image as (bands, H, W) and its mask as (H, W), above 0 on the target."""


@dataclass(frozen=True)
class Tile:
    name: str
    height: int
    width: int
    targets: int
    others: int


@dataclass(frozen=True)
class Dataset:
    folder: Path
    name: str
    digest: str
    """Of its pixels. A run finds its dataset by this, so renaming it or importing it elsewhere does no harm."""
    size_bytes: int
    band_names: tuple[str, ...]
    tiles: tuple[Tile, ...]

    @property
    def bands(self) -> int:
        return len(self.band_names)

    @property
    def target_share(self) -> float:
        return sum(tile.targets for tile in self.tiles) / sum(tile.targets + tile.others for tile in self.tiles)

    def read(self, tile: int) -> tuple[NDArray[Any], NDArray[np.uint8]]:
        """The image and the mask, mapped from the disk."""
        try:
            image, mask = (np.asarray(np.load(_file(self.folder, kind, tile), mmap_mode="r")) for kind in KINDS)
        except (*DAMAGE_ERRORS, FileNotFoundError) as error:
            raise UnreadableError(
                f"the dataset {self.name} is damaged, so import it again: {describe(error)}"
            ) from error
        return image, mask


def list_datasets() -> tuple[list[Dataset], list[str]]:
    """By name, and what is wrong with those that cannot be read."""
    datasets, problems = [], []
    for file in data_folder("datasets").glob(f"[!.]*/{DATASET_FILE}"):
        try:
            datasets.append(_read(file.parent))
        except (InputError, OSError) as error:
            problems.append(describe(error))
    return sorted(datasets, key=lambda dataset: natural_key(dataset.name)), problems


def find_dataset(digest: str, name: str) -> Dataset:
    datasets, problems = list_datasets()
    if found := next((dataset for dataset in datasets if dataset.digest == digest), None):
        return found
    raise InputError("; ".join([f"the dataset {name} is not among Rollscope's own: import it again", *problems[:1]]))


def suggested_name(source: Path, taken: Iterable[Dataset]) -> str:
    stem = source.name[:-4] if source.suffix.casefold() == ".zip" else source.name
    return _free_name(" ".join(stem.split())[: LONGEST_NAME - 10] or "dataset", taken)


def checked_name(name: str, taken: Iterable[Dataset]) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise InputError(f"A name takes 1 to {LONGEST_NAME} characters")
    if any(other.name.casefold() == name.casefold() for other in taken):
        raise InputError(f"There is a dataset named “{name}” already")
    return name


def import_dataset(
    source: Path, name: str | None = None, band_axis: BandAxis | None = None, progress: Progress | None = None
) -> Dataset:
    """All or nothing. Without a name it takes the file's, and gives the dataset with these pixels if there is one."""
    progress = progress or Progress()
    if name is not None:
        checked_name(name, list_datasets()[0])
    try:
        with checked_pairs(source, band_axis, progress) as pairs:
            tiles = ((pair.name, *pair.load()) for pair in progress.over(pairs))
            return store_dataset(tiles, name or suggested_name(source, ()), reuse=name is None)
    except InputError as error:
        raise type(error)(f"{source} was not imported: {error}") from error


def store_dataset(tiles: Iterable[NamedTile], name: str, *, reuse: bool) -> Dataset:
    """With `reuse`, equal pixels are not stored twice, and a name that is taken gets a number."""
    with _new_folder() as folder:
        dataset = _write_tiles(folder, tiles)
        with _changing() as others:
            if reuse and (twin := next((other for other in others if other.digest == dataset.digest), None)):
                return twin
            name = _free_name(name, others) if reuse else checked_name(name, others)
            return _saved(replace(dataset, name=name))


def rename_dataset(dataset: Dataset, name: str) -> Dataset:
    with _changing() as datasets:
        others = [other for other in datasets if other.folder != dataset.folder]
        return _saved(replace(_read(dataset.folder), name=checked_name(name, others)))


def name_bands(dataset: Dataset, names: Sequence[str]) -> Dataset:
    with _changing():
        return _saved(replace(_read(dataset.folder), band_names=band_names_for(dataset, names)))


def band_names_for(dataset: Dataset, names: Sequence[str]) -> tuple[str, ...]:
    """Bands beyond the last name go by their numbers."""
    if len(names) > dataset.bands:
        raise InputError(f"These are {len(names)} names, for {dataset.bands} bands")
    return tuple(checked_band_names([*names, *[""] * (dataset.bands - len(names))]))


def remove_dataset(dataset: Dataset) -> None:
    with _changing():
        remove_whole(dataset.folder)


@contextmanager
def _changing() -> Iterator[list[Dataset]]:
    with FileLock(data_folder("datasets") / ".lock"):
        yield list_datasets()[0]


@contextmanager
def _new_folder() -> Iterator[Path]:
    """Only its dataset.json makes a folder count. Until then, its lock tells it from what a killed import left."""
    folder = data_folder("datasets") / uuid4().hex[:12]
    try:
        with ExitStack() as held:
            with _changing():
                _remove_unfinished()
                folder.mkdir()
                held.enter_context(RunLock(folder))
            yield folder
    finally:
        with _changing():
            _remove_unfinished()


def _remove_unfinished() -> None:
    remove_drafts(data_folder("datasets"))
    for folder in list(data_folder("datasets").glob("[0-9a-f]" * 12)):
        if not (folder / DATASET_FILE).exists() and not has_writer(folder):
            remove_whole(folder)


def _free_name(stem: str, taken: Iterable[Dataset]) -> str:
    names = {dataset.name.casefold() for dataset in taken}
    candidates = (f"{stem} {number}" if number > 1 else stem for number in count(1))
    return next(name for name in candidates if name.casefold() not in names)


def _file(folder: Path, kind: str, tile: int) -> Path:
    return folder / kind / f"{tile:05d}.npy"


def _write_tiles(folder: Path, named_tiles: Iterable[NamedTile]) -> Dataset:
    for kind in KINDS:
        (folder / kind).mkdir(parents=True)
    tiles, digest, size_bytes, bands = [], hashlib.sha256(), 0, 0
    for number, (name, image, mask) in enumerate(named_tiles):
        image, bands = np.ascontiguousarray(image), len(image)
        has_data = np.zeros(mask.shape, bool)
        for band in image:
            has_data |= np.isfinite(band)
        labels = np.ascontiguousarray(mask > 0, np.uint8)
        labels[~has_data | np.isnan(mask)] = NO_DATA
        for kind, array in (IMAGES, image), (MASKS, labels):
            np.save(_file(folder, kind, number), array)
            digest.update(f"{array.dtype.str}{array.shape}".encode())
            digest.update(array.view(np.uint8).data)
            size_bytes += array.nbytes
        height, width = mask.shape
        tiles.append(Tile(name, height, width, int((labels == TARGET).sum()), int((labels == OTHER).sum())))
    if not any(tile.targets for tile in tiles):
        raise InputError("no mask has a target pixel: one above 0, where the image has data")
    if not any(tile.others for tile in tiles):
        raise InputError("every pixel is target (above 0), so there is nothing to tell it from")
    return Dataset(folder, "", digest.hexdigest()[:16], size_bytes, tuple(plain_names(bands)), tuple(tiles))


@dataclass(frozen=True)
class _DatasetFile:
    name: str
    digest: str
    size_bytes: int
    band_names: tuple[str, ...]
    tiles: tuple[Tile, ...]

    def __post_init__(self) -> None:
        checked_band_names(self.band_names)


def _saved(dataset: Dataset) -> Dataset:
    write_document(
        dataset.folder / DATASET_FILE, {key: value for key, value in asdict(dataset).items() if key != "folder"}
    )
    return dataset


def _read(folder: Path) -> Dataset:
    return Dataset(folder, **vars(read_document(folder / DATASET_FILE, _DatasetFile)))
