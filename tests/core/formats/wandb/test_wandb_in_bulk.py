"""What is read of a W&B log in bulk equals what a plain reading, record by record, makes of it."""

import math
import random
import struct
from collections import defaultdict
from contextlib import suppress

import pytest

from rollscope.core.formats.fileio.protobuf import DecodeError
from rollscope.core.formats.reader import Stamp
from rollscope.core.formats.wandb import fragments, records, texts
from rollscope.core.formats.wandb.items import columns_of
from rollscope.core.formats.wandb.schema import key_of, messages
from support.mutating import changed_message, scrambled
from support.wandb_logs import framed

# Some have the bytes of an item's tag (10) or a value's (130, 1) in them, or in their length.
KEYS = ["loss", "_timestamp", "a\nb", "", "ł\x01", "ł\x01\x04", "k" * 127, "k" * 130, "\x05" * 130]
NUMBERS = ["0", "-0", "1e999", "-1e-999", "9" * 130, "9" * 400, "9007199254740993", "2.2250738585072011e-308", "NaN"]
OTHERS = ["", "true", "null", "-Infinity", "1 ", "1x", "-nan(1)", '"ł"', "[\n1]", f'"{"x" * 128}"', f'"{"x" * 20_000}"']
UNKNOWN_FIELD = b"\x78\x0a"


def some_item(chance, usual):
    key = (
        {"key": chance.choice(KEYS)}
        if chance.random() < 0.3
        else {"nested_key": chance.sample(KEYS, chance.randint(1, 2))}
    )
    any_double = repr(struct.unpack("<d", chance.randbytes(8))[0])
    text = chance.choice([any_double, repr(chance.random()), *chance.sample(NUMBERS, 2)])
    if chance.random() < 0.03:
        text = chance.choice(OTHERS)
    fields = [messages.Item(**key).SerializeToString(), messages.Item(value_json=text.encode()).SerializeToString()]
    return b"".join(fields if usual else chance.choices([*fields, UNKNOWN_FIELD], k=chance.randint(0, 3)))


def some_row(chance, oddness):
    items = [some_item(chance, chance.random() >= oddness) for _ in range(chance.choice([0, 1, 2, 5, 33]))]
    fields = [messages.History(items=[item]).SerializeToString() for item in items]
    fields.append(messages.History(step={"num": chance.choice([0, 10, 130])}).SerializeToString())
    if chance.random() < oddness:
        chance.shuffle(fields)
    return b"".join(fields)


def plain_columns(rows):
    columns = defaultdict(list)
    for number, row in enumerate(rows):
        for item in map(messages.Item.FromString, messages.History.FromString(row).items):
            if item.HasField("key") or item.nested_key:
                columns[key_of(item)].append((number, item.value_json))
    return columns


def as_numbers(read):
    with suppress(ValueError):
        return list(map(repr, read()))


def check_columns(rows):
    found, expected = columns_of(rows), plain_columns(rows)
    assert list(found) == list(expected)
    for key, column in found.items():
        assert list(zip(column.rows.tolist(), column.texts.listed(), strict=True)) == expected[key]
        numbers = as_numbers(lambda: [float(text) for _, text in expected[key]])  # noqa: B023
        assert as_numbers(lambda: column.numbers().tolist()) == numbers  # noqa: B023


@pytest.mark.parametrize("fewest_for_arrow", [1, texts.FEWEST_FOR_ARROW], ids=["with Arrow", "without"])
def test_rows_give_the_same_columns(monkeypatch, fewest_for_arrow):
    monkeypatch.setattr(texts, "FEWEST_FOR_ARROW", fewest_for_arrow)
    for seed in range(60):
        chance = random.Random(seed)
        oddness = chance.choice([0, 0, 0.02, 0.5])
        check_columns([some_row(chance, oddness) for _ in range(chance.randint(0, 8))])


def test_a_changed_row_is_refused_or_gives_the_same_columns():
    refused = 0
    for seed in range(150):
        chance = random.Random(seed)
        rows = [some_row(chance, 0) for _ in range(3)]
        rows[1] = changed_message(chance, rows[1])
        try:
            plain_columns(rows)
        except DecodeError:
            refused += 1
            with pytest.raises(DecodeError):
                columns_of(rows)
        else:
            check_columns(rows)
    assert 10 < refused < 140


def test_rows_as_wandb_lays_them_out_need_no_python_for_each_item(monkeypatch):
    chance = random.Random(0)
    rows = [some_row(chance, 0) for _ in range(100)]
    monkeypatch.delattr("rollscope.core.formats.wandb.items._in_the_usual_layout")
    check_columns(rows)


def records_in(path):
    log = records.RecordLog(path)
    batch = b"".join(log.batches(Stamp.of(path.stat())))
    return messages.BatchApart.FromString(batch).records[:], log.damage.all(), log.tail.offset


def test_spans_give_the_same_records_as_single_fragments(tmp_path, monkeypatch):
    path = tmp_path / "run-abc.wandb"
    for seed in range(60):
        chance = random.Random(seed)
        # The first ends around the end of its block.
        sizes = [fragments.BLOCK_BYTES - 14 - seed % 9, *chance.choices([0, 1, 127, 128, 900, 16_384], k=40), 40_000]
        written = [chance.randbytes(size) for size in sizes]
        data, _ = framed(written)
        for _ in range(damages := chance.choice([0, 1, 3])):
            data = scrambled(chance, data)
        path.write_bytes(data)
        monkeypatch.setattr(records, "CHUNK_BYTES", chance.randint(1000, len(data) + 1000))
        monkeypatch.setattr(fragments, "SMALLEST_CHUNK_BYTES", math.inf)
        expected = records_in(path)
        monkeypatch.setattr(fragments, "SMALLEST_CHUNK_BYTES", fragments.HEADER.size)
        assert records_in(path) == expected
        assert damages or expected == (written, [], len(data))


def test_only_the_span_with_a_damaged_record_is_read_fragment_by_fragment():
    data, _ = framed([bytes([number % 256]) * 293 for number in range(1000)])
    damaged = data[:100] + b"!" + data[101:]
    sound, left = (fragments.valid_spans(each, len(records.MAGIC), fragments.BLOCK_BYTES) for each in (data, damaged))
    assert sum(map(len, sound.values())) > 0.98 * len(data)
    assert sound.keys() - left.keys() == {len(records.MAGIC)}
