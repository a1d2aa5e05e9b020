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
from ..fileio.protobuf import DecodeError
from ..tables.rows import check_width
from .schema import Key, key_of, messages
from .texts import Texts

_ITEM_TAG = 0x0A
_IS_KEY_TAG = np.isin(np.arange(256), [0x0A, 0x12])
_VALUE_TAG = 0x82, 0x01
_MORE_BIT = 0x80


@dataclass(frozen=True, eq=False)
class HistoryColumn:
    rows: Ints
    texts: Texts
    plain_numbers: Floats

    def numbers(self) -> Floats:
        """Raises `ValueError` unless every text is a number."""
        numbers = self.plain_numbers.copy()
        others = np.flatnonzero(np.isnan(numbers))
        numbers[others] = list(map(float, self.texts.at(others).listed()))
        return numbers


def columns_of(records: Sequence[bytes]) -> dict[Key, HistoryColumn]:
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


def _columns_of(records: Sequence[bytes]) -> dict[Key, HistoryColumn]:
    joint = messages.History(joints=[True]).SerializeToString()
    joined = joint.join([*records, b""])
    merged = messages.History.FromString(joined)
    if len(merged.joints) < len(records):
        raise DecodeError("a row runs on into the next")
    if not merged.items:
        return {}
    sizes = np.fromiter(map(len, records), np.int64, len(records)) + len(joint)
    row_ends = np.cumsum(sizes)
    tags = _item_tags(np.frombuffer(joined, np.uint8), row_ends - sizes)
    if len(tags) != len(merged.items):
        raise DecodeError("a row does not begin with its items")
    rows = np.repeat(np.arange(len(records)), np.diff(tags.searchsorted(row_ends), prepend=0))

    keys, texts = _keys_and_values(joined, tags)
    places = _places_by_key(keys)
    numbers = texts.plain_numbers()
    return {key: HistoryColumn(rows[own], texts.at(own), numbers[own]) for key, own in places.items()}


def _item_tags(data: NDArray[np.uint8], row_starts: Ints) -> Ints:
    """Where each item has its tag. All rows are walked in step."""
    found, tags = [], row_starts
    while len(tags):
        found.append(tags := tags[data.take(tags, mode="clip") == _ITEM_TAG])
        _, tags = _contents(data, tags + 1)
    return np.sort(np.concatenate(found))


def _keys_and_values(joined: bytes, item_tags: Ints) -> tuple[Texts, Texts]:
    data = np.frombuffer(joined, np.uint8)
    starts, ends = _contents(data, item_tags + 1)
    key_ends = _key_ends(data, starts, ends)
    text_starts, text_ends = _contents(data, key_ends + len(_VALUE_TAG))
    tagged = all((data.take(key_ends + place, mode="clip") == byte).all() for place, byte in enumerate(_VALUE_TAG))
    if not tagged or (text_ends != ends).any():
        raise DecodeError("an item is more or less than a key and a value")
    return Texts(joined, starts, key_ends), Texts(joined, text_starts, ends)


def _key_ends(data: NDArray[np.uint8], item_starts: Ints, item_ends: Ints) -> Ints:
    """All keys are walked in step, a part at a time."""
    key_ends = np.empty_like(item_starts)
    going, tags = np.arange(len(item_starts)), item_starts
    while len(going):
        key_ends[going] = tags
        is_part = _IS_KEY_TAG.take(data.take(tags, mode="clip")) & (tags < item_ends[going])
        going, (_, tags) = going[is_part], _contents(data, tags[is_part] + 1)
    return key_ends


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


def _places_by_key(written_keys: Texts) -> dict[Key, Ints]:
    """Protobuf reads each distinct key once."""
    places: dict[Key, list[Ints]] = defaultdict(list)
    for written, own in written_keys.places_of_each().items():
        if _has_key(item := messages.Item.FromString(written)):
            places[key_of(item)].append(own)
    check_width(len(places))
    return {key: np.sort(np.concatenate(pieces)) for key, pieces in places.items()}


def _has_key(item: Any) -> bool:
    return bool(item.nested_key or item.HasField("key"))
