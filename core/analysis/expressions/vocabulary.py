"""The arithmetic and the functions that filters and formulas share, and the checks on their use."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches

import numpy as np

from ..hparams.metrics import SUMMARIES
from .syntax import ExpressionError, Node, NodeKind, mistake, spelled

ARITHMETIC: dict[tuple[str, int], np.ufunc] = {
    ("+", 1): np.positive,
    ("-", 1): np.negative,
    ("+", 2): np.add,
    ("-", 2): np.subtract,
    ("*", 2): np.multiply,
    ("/", 2): np.divide,
    ("**", 2): np.power,
    ("abs", 1): np.abs,
    ("sqrt", 1): np.sqrt,
    ("exp", 1): np.exp,
    ("log", 1): np.log,
    ("log10", 1): np.log10,
    ("min", 2): np.minimum,
    ("max", 2): np.maximum,
}
"""By sign or name, and the number of operands."""

_OPERANDS = {name: count for name, count in ARITHMETIC if name.isalnum()}


def check_calls(tree: Node, others: Collection[str] = ()) -> None:
    """`others` are further functions that take one name."""
    of_a_name = [*SUMMARIES, *others]
    for node in tree.walk():
        if node.kind is not NodeKind.CALL:
            continue
        if node.value in of_a_name:
            if [part.kind for part in node.parts] != [NodeKind.NAME]:
                raise mistake(f"{node.value} takes one name, as in {node.value}(train/loss)", node)
        elif node.value not in _OPERANDS:
            raise mistake(f"There is no function {node.value}. There are {', '.join([*of_a_name, *_OPERANDS])}", node)
        elif len(node.parts) != _OPERANDS[node.value]:
            hint = ". For a whole curve there are highest and lowest" if node.value in ("min", "max") else ""
            raise mistake(f"{node.value} takes {['one value', 'two values'][_OPERANDS[node.value] - 1]}{hint}", node)


def is_summary(node: Node) -> bool:
    return node.kind is NodeKind.CALL and node.value in SUMMARIES


def summarised_names(tree: Node) -> list[Node]:
    return [node.parts[0] for node in tree.walk() if is_summary(node)]


def value_names(tree: Node) -> Iterator[Node]:
    """Those that stand for a value, unlike the name that a summary is given."""
    if tree.kind is NodeKind.NAME:
        yield tree
    elif tree.kind is not NodeKind.CALL or tree.value in _OPERANDS:
        for part in tree.parts:
            yield from value_names(part)


def unknown_name(node: Node, what: str, known: Collection[str], advice: str = "") -> ExpressionError:
    name = node.value
    if any(name[:cut] in known for cut, sign in enumerate(name) if sign == "/"):
        advice = "To divide, put spaces around the slash"
    elif near := [key for key in sorted(known) if name in key] or get_close_matches(name, known, 1):
        advice = f"Did you mean {spelled(min(near, key=len))}?"
    return mistake(f"No run has the {what} {spelled(name)}" + (f". {advice}" if advice else ""), node)
