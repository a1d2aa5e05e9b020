"""Finding the images and masks in a ZIP or a folder, and checking them before any pixel is read."""

import math
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import FileIO
from pathlib import Path
from typing import IO, Literal

import numpy as np

from ...base.errors import InputError, UnreadableError
from ...base.numbers import size_text
from ...base.progress import Progress
from ...formats.fileio.damage import DAMAGE_ERRORS
from ...runs.tags import natural_key

MOST_TILES = 10_000
MOST_BANDS = 256
MOST_ARRAY_BYTES = 10**9
MOST_BYTES = 20 * 10**9

KINDS = IMAGES, MASKS = "images", "masks"
BandAxis = Literal["first", "last"]


class AmbiguousAxisError(InputError):
    """Only the user can tell whether the bands come first or last."""


@dataclass(frozen=True)
class SourceFile:
    name: str
    open: Callable[[], IO[bytes]]

    @contextmanager
    def reading(self) -> Iterator[IO[bytes]]:
        try:
            with self.open() as stream:
                yield stream
        except InputError:
            raise
        except DAMAGE_ERRORS as error:
            raise UnreadableError(f"{self.name} cannot be read as a .npy array: {error}") from error

    def load(self) -> np.ndarray:
        with self.reading() as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)

    def describe(self) -> tuple[tuple[int, ...], int]:
        """Its shape and size in bytes, from the header alone."""
        with self.reading() as stream:
            is_old = np.lib.format.read_magic(stream) == (1, 0)
            read = np.lib.format.read_array_header_1_0 if is_old else np.lib.format.read_array_header_2_0
            shape, _, dtype = read(stream)
        if dtype.hasobject:
            raise InputError(
                f"{self.name} holds pickled objects, which are never loaded: save it as an array of numbers"
            )
        if dtype.kind not in "biuf":
            raise InputError(f"{self.name} holds {dtype}, not real numbers")
        if min(shape, default=0) < 1:
            raise InputError(f"{self.name} has no pixels: its shape is {shape}")
        if (size := math.prod(shape) * dtype.itemsize) > MOST_ARRAY_BYTES:
            raise InputError(
                f"{self.name} is {size_text(size)}: cut it into tiles of up to {size_text(MOST_ARRAY_BYTES)}"
            )
        return shape, size


@dataclass(frozen=True)
class Pair:
    name: str
    image: SourceFile
    mask: SourceFile
    height: int
    width: int
    band_axis: BandAxis

    def load(self) -> tuple[np.ndarray, np.ndarray]:
        """As (bands, H, W) and (H, W)."""
        image, size = self.image.load(), (self.height, self.width)
        image = image.reshape(-1, *size) if self.band_axis == "first" else np.moveaxis(image, -1, 0)
        return image, self.mask.load().reshape(size)


def looks_like_dataset(path: Path) -> bool:
    try:
        with _members_of(path) as members:
            kinds = {place[1] for member in members if (place := _place_of(member.name))}
    except (InputError, OSError):
        return False
    # A folder of logs may well keep arrays under "images".
    return len(kinds) >= (len(KINDS) if path.is_dir() else 1)


@contextmanager
def checked_pairs(source: Path, band_axis: BandAxis | None, progress: Progress) -> Iterator[list[Pair]]:
    """In the order of their names. `band_axis` counts only where the shapes leave it open."""
    with _members_of(source) as members:
        yield _measured(_paired(members), band_axis, progress)


@contextmanager
def _members_of(source: Path) -> Iterator[list[SourceFile]]:
    if source.is_dir():
        yield list(_files_in(source))
        return
    try:
        archive = zipfile.ZipFile(source)
    except DAMAGE_ERRORS as error:
        raise UnreadableError("it is neither a folder nor a whole ZIP file") from error
    with archive:
        yield [SourceFile(info.filename, partial(archive.open, info)) for info in archive.infolist()]


def _files_in(source: Path) -> Iterator[SourceFile]:
    folders = [path for path in source.iterdir() if not _is_leftover(path.name) and path.is_dir()]
    if len(folders) == 1 and folders[0].name.casefold() not in KINDS:
        folders = [path for path in folders[0].iterdir() if path.is_dir()]
    for folder in folders:
        if folder.name.casefold() in KINDS:
            for file in filter(Path.is_file, folder.iterdir()):
                yield SourceFile(file.relative_to(source).as_posix(), partial(FileIO, file))


def _is_leftover(name: str) -> bool:
    return name == "__MACOSX" or (name.startswith(".") and name not in (".", ".."))


def _place_of(name: str) -> tuple[str, str, str] | None:
    """The wrapping folder, the kind and the tile's name."""
    *folders, file = parts = re.split(r"[/\\]", name)
    if (
        folders
        and folders[-1].casefold() in KINDS
        and file.casefold().endswith(".npy")
        and not any(map(_is_leftover, parts))
    ):
        return "/".join(folders[:-1]), folders[-1].casefold(), file[: -len(".npy")]
    return None


def _paired(members: list[SourceFile]) -> list[tuple[str, SourceFile, SourceFile]]:
    found: dict[str, dict[str, tuple[str, SourceFile]]] = {kind: {} for kind in KINDS}
    wrappers = set()
    for member in members:
        if re.search(r"^([/\\]|[A-Za-z]:[/\\])|(^|[/\\])\.\.([/\\]|$)", member.name):
            raise InputError(f"the path {member.name!r} escapes from the archive")
        if place := _place_of(member.name):
            wrapper, kind, name = place
            wrappers.add(wrapper)
            if len(wrappers) > 1:
                raise InputError(
                    f"it holds several datasets, in {' and '.join(map(repr, sorted(wrappers)))}: import one"
                )
            if found[kind].setdefault(name.casefold(), (name, member))[1] is not member:
                raise InputError(f"the name {member.name} is repeated")
    for kind in KINDS:
        if not found[kind]:
            raise InputError(f"it has no {kind}/*.npy: a dataset is images/NAME.npy and masks/NAME.npy for each tile")
    for kind, other in KINDS, KINDS[::-1]:
        if lone := sorted(found[kind].keys() - found[other].keys()):
            raise InputError(f"{found[kind][lone[0]][1].name} has no file of the same name in {other}/")
    if len(found[IMAGES]) > MOST_TILES:
        raise InputError(f"it has {len(found[IMAGES]):,} tiles, and the limit is {MOST_TILES:,}")
    return [
        (*found[IMAGES][key], found[MASKS][key][1])
        for key in sorted(found[IMAGES], key=lambda key: (natural_key(key), key))
    ]


def _measured(files: list[tuple[str, SourceFile, SourceFile]], told: BandAxis | None, progress: Progress) -> list[Pair]:
    readings, total = [], 0
    for _, image, mask in files:
        progress.check()
        (image_shape, image_bytes), (mask_shape, mask_bytes) = image.describe(), mask.describe()
        if (total := total + image_bytes + mask_bytes) > MOST_BYTES:
            raise InputError(f"its arrays come to more than the limit of {size_text(MOST_BYTES)}")
        readings.append(_readings(image_shape, mask_shape))
        if not readings[-1]:
            raise InputError(f"the shapes do not match: {image.name} is {image_shape} and {mask.name} is {mask_shape}")
    certain = {axis for each in readings if len(each) == 1 for axis in each}
    pairs, first_bands = [], 0
    for (name, image, mask), options in zip(files, readings, strict=True):
        axis = _only(set(options)) or told or _only(certain)
        if axis is None:
            raise AmbiguousAxisError(f"{image.name} fits its mask both with the bands first and with the bands last")
        bands, height, width = options[axis]
        first_bands = first_bands or bands
        if bands > MOST_BANDS:
            raise InputError(f"{image.name} has {bands:,} bands, and the limit is {MOST_BANDS}")
        if bands != first_bands:
            raise InputError(f"the numbers of bands differ: {files[0][1].name} has {first_bands}, {image.name} {bands}")
        pairs.append(Pair(name, image, mask, height, width, axis))
    return pairs


def _only(axes: set[BandAxis]) -> BandAxis | None:
    return next(iter(axes)) if len(axes) == 1 else None


def _readings(image: tuple[int, ...], mask: tuple[int, ...]) -> dict[BandAxis, tuple[int, ...]]:
    """The bands, height and width under each reading that fits the mask."""
    if len(image) == 2:
        return {"first": (1, *image)} if mask in (image, (1, *image), (*image, 1)) else {}
    if len(image) != 3:
        return {}
    shapes: dict[BandAxis, tuple[int, ...]] = {"first": image, "last": (image[2], *image[:2])}
    return {axis: shape for axis, shape in shapes.items() if mask in (shape[1:], (1, *shape[1:]), (*shape[1:], 1))}
