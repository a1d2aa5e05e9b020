"""A function that cloudpickle stored, as a line of text. Its instructions are listed, and never followed."""

import hashlib
import pickletools
from itertools import islice

MOST_INSTRUCTIONS = 100_000
MOST_NUMBERS_SHOWN = 6


def describe_function(pickled: bytes) -> str:
    """Such as "linear.func(0.001) #1a2b3c": the same for the same code and numbers, in whichever file and line.

    Raises ValueError for a damaged pickle.
    """
    literals = _literals(pickled)
    has_code = any(isinstance(each, bytes) for each in literals)
    name, mentioned = "", set[str]()
    numbers: list[float] = []
    code = hashlib.sha256()
    for before, literal, after in zip([None, *literals], literals, [*literals[1:], None], strict=False):
        if isinstance(literal, bytes):
            code.update(literal)
        elif isinstance(literal, str):
            name = literal if before == "__qualname__" or (not has_code and not numbers) else name
        # A line number stands before the table of lines.
        elif isinstance(literal, int | float) and not isinstance(after, bytes):
            # `args.lr` brings all of `args` along, with the seed. Only what the code names counts.
            is_unused = has_code and isinstance(before, str) and before.isidentifier() and before not in mentioned
            numbers += [] if is_unused else [literal]
        if isinstance(before, str):
            mentioned.add(before)
    code.update(repr(numbers).encode())
    shown = [f"{number:g}" for number in dict.fromkeys(number for number in numbers if isinstance(number, float))]
    return f"{name.replace('.<locals>', '')}({', '.join(shown[:MOST_NUMBERS_SHOWN])}) #{code.hexdigest()[:6]}"


def _literals(pickled: bytes) -> list[object]:
    """What each instruction puts on the stack, or None where that is no number, text or bytes."""
    literals: list[object] = [None]
    memo: dict[object, object] = {}
    for opcode, argument, _ in islice(pickletools.genops(pickled), MOST_INSTRUCTIONS):
        if opcode.name == "MEMOIZE" or opcode.name.endswith("PUT"):
            memo[len(memo) if argument is None else argument] = literals[-1]
        elif opcode.name not in ("PROTO", "FRAME"):
            literals.append(memo.get(argument) if opcode.name.endswith("GET") else argument)
    return literals
