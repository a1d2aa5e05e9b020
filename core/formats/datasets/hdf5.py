"""HDF5 files, in which nothing that points to another file is followed. Reach objects only through `child`."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ...base.errors import IncompleteError, UnreadableError
from .store import Column, LazyRows, check_size, is_picture_shape, local

Node = Any
"""A group or a dataset."""

_DEEPEST = 8
_MOST_COLUMNS = 2000
_LARGEST_HPARAM = 64


@contextmanager
def open_hdf5(path: Path) -> Iterator[h5py.File]:
    """Not by its name: HDF5 would lock it against its writer, and share it with others in this process."""
    with local(path).open("rb") as stored:
        try:
            file = h5py.File(stored, "r")
        except OSError as error:
            raise IncompleteError(f"{path}: it is cut short, still being written, or no HDF5 file") from error
        with file:
            yield file


def child(group: Node, name: str, links_left: int = _DEEPEST) -> Node | None:
    """None if there is none. `name` has no slash, since HDF5 itself would follow the links along a path."""
    if not (isinstance(group, h5py.Group) and group.id.links.exists(key := name.encode())):
        return None
    kind = group.id.links.get_info(key).type
    if kind == h5py.h5l.TYPE_SOFT and links_left:
        target = group.id.links.get_val(key).decode()
        node = group.file if target.startswith("/") else group
        for part in filter(None, target.split("/")):
            node = child(node, part, links_left // 2)
        return node
    if kind != h5py.h5l.TYPE_HARD:
        where = "leads in a circle" if kind == h5py.h5l.TYPE_SOFT else "is a link to another file"
        raise UnreadableError(f"{_path(group, name)} {where}, which is not followed")
    node = group[name]
    if isinstance(node, h5py.Dataset) and (node.is_virtual or node.external):
        raise UnreadableError(f"{_path(group, name)} keeps its data in another file, which is not followed")
    return node


def required(group: Node, name: str) -> Node:
    if (node := child(group, name)) is None:
        raise UnreadableError(f"it has no {_path(group, name)}")
    return node


def leaves(node: Node | None) -> dict[str, Node]:
    """The datasets by their path within it. That of a dataset itself is ""."""
    found: dict[str, Node] = {}
    pending = [("", node)]
    for path, each in pending:
        if len(pending) > _MOST_COLUMNS:
            raise UnreadableError(f"{node and node.name} has more than the limit of {_MOST_COLUMNS:,} members")
        if isinstance(each, h5py.Dataset):
            found[path] = each
        elif isinstance(each, h5py.Group):
            pending += [(f"{path}/{name}" if path else name, child(each, name)) for name in each]
    return found


def columns(
    node: Node | None, rows: slice = slice(None), is_wanted: Callable[[Node], bool] = lambda _: True
) -> dict[str, Column]:
    return {key: column(leaf, rows) for key, leaf in leaves(node).items() if leaf.shape and is_wanted(leaf)}


def column(dataset: Node, rows: slice = slice(None)) -> Column:
    wanted, shape, dtype = range(len(dataset))[rows], dataset.shape[1:], dataset.dtype
    if is_picture_shape(shape, dtype):
        check_size(dataset.name, shape, dtype)
        return LazyRows(len(wanted), lambda at: dataset[wanted[at]])
    return array(dataset, rows)


def array(dataset: Node, rows: slice = slice(None)) -> np.ndarray:
    check_size(dataset.name, (len(range(len(dataset))[rows]), *dataset.shape[1:]), dataset.dtype)
    is_text = dataset.dtype.kind in "OS" and h5py.check_string_dtype(dataset.dtype)
    return np.asarray(dataset.asstr(errors="replace")[rows], str) if is_text else np.asarray(dataset[rows])


def is_number_a_row(dataset: Node) -> bool:
    return bool(dataset.shape[1:] in ((), (1,)))


def attributes(node: Node) -> dict[str, Any]:
    return {key: _plain(value) for key, value in node.attrs.items() if np.size(value) <= _LARGEST_HPARAM}


def scalars(node: Node | None) -> dict[str, Any]:
    found = leaves(node).items()
    return {key.replace("/", "."): _plain(leaf[()]) for key, leaf in found if math.prod(leaf.shape or ()) == 1}


def _plain(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, str | int | float) else str(value)


def _path(group: Node, name: str) -> str:
    return f"{group.name}/{name}".lstrip("/")
