"""Seeded changes to bytes, protobuf messages, JSON, pickles and text, which keep enough of their form to get far."""

import io
import json
import pickle
import pickletools
import re
import struct
from itertools import pairwise
from math import inf, nan

WHOLE_NUMBERS = [0, 1, 2, 3, 7, 127, 128, 255, 256, 65_535, 2**31 - 1, 2**31, 2**32, 2**56, 2**63 - 1, 2**63, 2**64 - 1]
NUMBERS = [*WHOLE_NUMBERS, -1, -(2**63), 10**400, 0.5, -0.0, 5e-324, 1.7e308, -1.7e308, inf, -inf, nan]
TEXTS = ["", " ", "/", "..", "a/../b", "\0", "\ud800", "é" * 200, "NaN", "1e999", "_step", "_type", "[" * 2000, "<b>"]
VALUES = [*NUMBERS, *TEXTS, None, True, [], {}, [[1], [2, 3]], [None], {"": {"": 1}}]


def scrambled(chance, data):
    """Knows nothing of the form."""
    start = chance.randint(0, len(data))
    end = start + chance.choice([0, 1, 1, 1, 2, 4, 8, 40])
    other = chance.randint(0, len(data))
    flipped = bytes(byte ^ 1 << chance.randrange(8) for byte in data[start:end])
    count = end - start
    new = [b"", flipped, flipped, chance.randbytes(count), bytes(count), b"\xff" * count, data[other : other + 60]]
    return data[:start] + chance.choice(new) + (data[end:] if chance.random() < 0.9 else b"")


def rearranged(chance, parts, spares):
    """Drops, repeats or swaps a stretch of parts, or puts in one from elsewhere."""
    start = chance.randint(0, len(parts))
    stretch = parts[start : start + chance.choice([1, 1, 1, 2, 3, 6])]
    spare = [chance.choice(spares)]
    new = [[], stretch * chance.choice([2, 2, 3, 50, 1000]), stretch[::-1], spare, spare + stretch, spare + stretch[1:]]
    return [*parts[:start], *chance.choice(new), *parts[start + len(stretch) :]]


def changed_json(chance, value):
    if isinstance(value, dict) and value and chance.random() < 0.85:
        key = chance.choice(list(value))
        rest = {other: item for other, item in value.items() if other != key}
        changed = [{key: changed_json(chance, value[key])}] * 4 + [{}, {chance.choice(TEXTS): value[key]}]
        return rest | chance.choice(changed)
    if isinstance(value, list) and value and chance.random() < 0.6:
        place = chance.randrange(len(value))
        return [*value[:place], changed_json(chance, value[place]), *value[place + 1 :]]
    return chance.choice([*VALUES, [value], {"inner": value}])


def changed_message(chance, message):
    """Changes one field at any depth of a protobuf message. The lengths around it are put right."""
    if not (fields := _fields(message)) or chance.random() < 0.05:
        return _changed_leaf(chance, message)
    place = chance.randrange(len(fields))
    number, kind, value = fields[place]
    if chance.random() < 0.15:
        fields = rearranged(chance, fields, [(chance.choice([*range(1, 19), 100]), *field[1:]) for field in fields])
    elif kind == 0:
        fields[place] = number, kind, _varint(chance.choice(WHOLE_NUMBERS))
    elif kind == 2:
        fields[place] = number, kind, changed_message(chance, value)
    else:
        fields[place] = number, kind, _float_bytes(chance, len(value))
    return b"".join(
        _varint(number << 3 | kind) + (_varint(len(value)) if kind == 2 else b"") + value
        for number, kind, value in fields
    )


def _changed_leaf(chance, data):
    if chance.random() < 0.7:
        try:
            return json.dumps(changed_json(chance, json.loads(data))).encode()
        except (ValueError, RecursionError):
            if len(data) >= 8 and chance.random() < 0.5:  # it may be packed numbers
                place = chance.randrange(len(data) // 8) * 8
                return data[:place] + _float_bytes(chance, 8) + data[place + 8 :]
    text = chance.choice(TEXTS).encode(errors="surrogatepass")
    return text if chance.random() < 0.2 else scrambled(chance, data)


def _float_bytes(chance, size):
    if size == 8:
        return chance.choice([struct.pack("<d", chance.choice(NUMBERS[-8:])), chance.randbytes(8)])
    return chance.choice([struct.pack("<f", chance.choice([inf, -inf, nan, 0])), b"\1\0\x80\x7f", chance.randbytes(4)])


def _varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def _fields(message):
    """Each with its number, wire type and bytes. None where it is no message."""
    fields, stream = [], io.BytesIO(message)

    def varint():
        number = shift = 0
        while True:
            (byte,) = stream.read(1)
            number, shift = number | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                return number

    try:
        while stream.tell() < len(message):
            number, kind = divmod(varint(), 8)
            size = varint() if kind == 2 else {0: 0, 1: 8, 5: 4}[kind]
            if size > len(message) - stream.tell():
                return None
            fields.append((number, kind, stream.read(size) if kind else _varint(varint())))
    except (KeyError, ValueError):
        return None
    return fields


def instructions(data):
    """Of the pickles with which the data begin, and then the rest as one piece."""
    stream, starts = io.BytesIO(data), []
    while data[stream.tell() :].startswith(pickle.PROTO):
        starts += [start for _, _, start in pickletools.genops(stream)]
    return [data[start:end] for start, end in pairwise([*starts, stream.tell(), len(data)])]


_PUSHES = [pickletools.optimize(pickle.dumps(value, 3))[2:-1] for value in [*VALUES, b"", b"\0" * 8, (), (-1, 2**40)]]
_BARE = [opcode.code.encode("latin-1") for opcode in pickletools.opcodes if opcode.arg is None]
_LITERALS = {opcode.code.encode("latin-1") for opcode in pickletools.opcodes if opcode.arg and not opcode.stack_before}


def changed_pickle(chance, parts, spares):
    """Mostly puts one value in place of another, which leaves the stack in order and so reaches what uses it."""
    place = chance.choice([place for place, part in enumerate(parts) if part[:1] in _LITERALS] or [0])
    kindred = [part for part in spares if part[:1] == b"".join(parts[place : place + 1])[:1]] or _PUSHES
    new = [chance.choice(_PUSHES), chance.choice(kindred), b"h" + bytes([chance.randrange(60)])]
    if chance.random() < 0.7:
        return [*parts[:place], chance.choice(new), *parts[place + 1 :]]
    if chance.random() < 0.8:
        return rearranged(chance, parts, chance.choice([spares, _BARE]))
    return [*parts[:place], scrambled(chance, b"".join(parts[place : place + 1])), *parts[place + 1 :]]


_ODD_WORDS = [
    *"()[],`'\"\\\0\n\t.-+*/^<>=!&|%#é²٣½İß\u00a0\u202e\ud800",
    "9" * 400,
    "1e999",
    "0",
    "nan",
    "1_0",
    "1,000",
]


def changed_text(chance, examples):
    """Made of the words of the examples."""
    split = [re.findall(r"\w+\(| (?:and|or|not|in)\b|[\w./]+|\W", example) for example in examples]
    words = chance.choice(split)
    operands = [word for each in split for word in each if _is_operand(word)]
    for _ in range(chance.randint(1, 3)):
        if chance.random() < 0.35:
            words = rearranged(chance, words, chance.choice([_ODD_WORDS, *split]))[:3000]
        else:
            place = chance.choice([place for place, word in enumerate(words) if _is_operand(word)] or [0])
            new = chance.choice([[chance.choice(operands)], ["(", *chance.choice(split), ")"]])
            words = [*words[:place], *new, *words[place + 1 :]]
    return "".join(words)


def _is_operand(word):
    return word[0].isalnum() and word[-1].isalnum()
