"""Takes thousands of history records apart at once, with no Python run for each of their items.

A record is its items, then its step. An item is its key, then its value as JSON text.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...runs import Floats, Ints
from ..protobuf import DecodeError
from ..tables.rows import check_width
from .schema import Key, key_of, messages
from .texts import Texts

_ITEM_TAG = 0x0A
_VALUE_TAG = 0x82, 0x01
_MORE_BIT = 0x80
_JOINT = messages.History(joints=[True]).SerializeToString()


@dataclass(frozen=True, eq=False)
class Column:
    rows: Ints
    texts: Texts
    plain_numbers: Floats

    def numbers(self) -> Floats:
        """Raises `ValueError` unless every text is a number."""
        numbers = self.plain_numbers.copy()
        others = np.flatnonzero(np.isnan(numbers))
        numbers[others] = list(map(float, self.texts.at(others).listed()))
        return numbers


def columns_of(records: Sequence[bytes]) -> dict[Key, Column]:
    """For each key, the rows that have it and its JSON in each."""
    try:
        return _columns_of(records)
    except DecodeError:
        return _columns_of([_in_the_usual_layout(record) for record in records])


def _in_the_usual_layout(record: bytes) -> bytes:
    """Protobuf lets a writer order, repeat, omit and add fields, though W&B does none of that."""
    items = map(messages.Item.FromString, messages.History.FromString(record).items)
    plain = (messages.Item(nested_key=key_of(item), value_json=item.value_json) for item in items if _has_key(item))
    return bytes(messages.History(items=[item.SerializeToString() for item in plain]).SerializeToString())


def _columns_of(records: Sequence[bytes]) -> dict[Key, Column]:
    joined = _JOINT.join(records)
    merged = messages.History.FromString(joined)
    if len(merged.joints) < len(records) - 1:
        raise DecodeError("a row runs on into the next")
    if not merged.items:
        return {}
    data = np.frombuffer(joined, np.uint8)
    sizes = np.fromiter(map(len, records), np.int64, len(records)) + len(_JOINT)
    rows, starts, ends = _items(data, np.cumsum(sizes) - sizes)
    if len(rows) != len(merged.items):
        raise DecodeError("a row does not begin with its items")
    key_ends, text_starts = _values(data, starts, ends)
    places = _places_by_key(Texts(joined, starts, key_ends))
    texts = Texts(joined, text_starts, ends)
    numbers = texts.plain_numbers()
    return {key: Column(rows[own], texts.at(own), numbers[own]) for key, own in places.items()}


def _items(data: NDArray[np.uint8], row_starts: Ints) -> tuple[Ints, Ints, Ints]:
    """The row, start and end of each item. A byte that looks like a tag counts if a row's start leads to it."""
    tags = np.flatnonzero(data == _ITEM_TAG)
    starts, ends = _contents(data, tags + 1)
    nowhere = len(tags)
    rows = np.full(nowhere + 1, -1)
    rows[_places_in(tags, row_starts)] = np.arange(len(row_starts))
    # The leaps double, so that a row of a thousand items takes ten rounds.
    leaps = np.append(_places_in(tags, ends), nowhere)
    while True:
        reached = np.flatnonzero(rows[:nowhere] >= 0)
        further = leaps[reached]
        if (further == nowhere).all():
            return rows[reached], starts[reached], ends[reached]
        rows[further] = rows[reached]
        leaps = leaps[leaps]


def _values(data: NDArray[np.uint8], item_starts: Ints, item_ends: Ints) -> tuple[Ints, Ints]:
    """Where each item's value has its tag, and its text. It is the last to end with the item: JSON cannot mimic one."""
    tags = np.flatnonzero(data[:-1] == _VALUE_TAG[0])
    tags = tags[data[tags + 1] == _VALUE_TAG[1]]
    starts, ends = _contents(data, tags + len(_VALUE_TAG))
    chosen = np.full(len(item_ends) + 1, -1)
    np.maximum.at(chosen, _places_in(item_ends, ends), np.arange(len(tags)))
    chosen = chosen[:-1]
    if (chosen < 0).any() or (tags[chosen] < item_starts).any():
        raise DecodeError("an item does not end with its value")
    return tags[chosen], starts[chosen]


def _contents(data: NDArray[np.uint8], lengths_at: Ints) -> tuple[Ints, Ints]:
    """The start and end of what follows each of these lengths. A length has seven bits in each of its bytes."""
    starts, lengths = lengths_at + 1, data.take(lengths_at, mode="clip").astype(np.int64)
    longer = np.flatnonzero(lengths >= _MORE_BIT)
    for shift in 7, 14, 21:
        if not len(longer):
            break
        byte = data.take(starts[longer], mode="clip").astype(np.int64)
        lengths[longer] += (byte - 1) << shift  # less the bit that announced it
        starts[longer] += 1
        longer = longer[byte >= _MORE_BIT]
    return starts, starts + lengths


def _places_in(ascending: Ints, wanted: Ints) -> Ints:
    """One past the last place for those that are not there."""
    places = ascending.searchsorted(wanted)
    return np.where(np.append(ascending, -1)[places] == wanted, places, len(ascending))


def _places_by_key(written_keys: Texts) -> dict[Key, Ints]:
    """Protobuf reads each distinct key once. That also proves that the value's tag stood between two fields."""
    places: dict[Key, list[Ints]] = defaultdict(list)
    for written, own in written_keys.places_of_each().items():
        if _has_key(item := messages.Item.FromString(written)):
            places[key_of(item)].append(own)
    check_width(len(places))
    return {key: np.sort(np.concatenate(pieces)) for key, pieces in places.items()}


def _has_key(item: Any) -> bool:
    return bool(item.nested_key or item.HasField("key"))
