"""Filters such as `lr < 1e-3 and algo == "ppo"`.

What rests on a key that a run lacks is unknown, as with NULL in SQL, and a run passes only where the whole is true.
"""

import operator
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...runs import Run
from ..curves.plots import all_tags
from ..hparams.metrics import Metric
from ..hparams.table import MISSING, as_number, plain_value
from .syntax import COMPARISONS, Node, NodeKind, mistake, parse, spelled
from .vocabulary import ARITHMETIC, check_calls, is_summary, summarised_names, unknown_name, value_names

FACTS = ("run.name", "run.status", "run.tags", "run.note")

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Condition:
    text: str
    tree: Node = field(compare=False)

    @classmethod
    def parsed(cls, text: str) -> "Condition":
        tree = parse(text)
        check_calls(tree, ["has"])
        return cls(text, tree)

    def holds(self, run: Run, tags: tuple[str, ...] = (), note: str = "") -> bool:
        """`tags` and `note` are those that the user gave the run."""
        facts = dict(zip(FACTS, (run.name, run.status and str(run.status), tags, note), strict=True))
        return _truth(_value(self.tree, run, facts)) is True

    def check_names(self, runs: Collection[Run]) -> None:
        """A name that no run has is most likely a slip."""
        for node in summarised_names(self.tree):
            if not any(node.value in run.series for run in runs):
                raise unknown_name(node, "curve", all_tags(runs))
        for node in value_names(self.tree):
            if node.value in FACTS or any(node.value in run.hparams for run in runs):
                continue
            if any(node.value in run.series for run in runs):
                name = spelled(node.value)
                raise mistake(f"{name} is a curve. Say which of its values, as in last({name})", node)
            known = {*FACTS}.union(*(run.hparams for run in runs))
            raise unknown_name(node, "hparam", known, 'Text goes in "quotes"')


def _value(node: Node, run: Run, facts: Mapping[str, object]) -> Any:
    if node.kind is NodeKind.VALUE:
        return node.value
    if node.kind is NodeKind.NAME:
        return run.hparams.get(node.value, facts.get(node.value, MISSING))
    if is_summary(node):
        number = Metric(node.parts[0].value, node.value).of(run)
        return MISSING if number is None else number
    if node.kind is NodeKind.CALL and node.value == "has":
        return node.parts[0].value in run.hparams or node.parts[0].value in run.series
    operands = [_value(part, run, facts) for part in node.parts]
    if node.kind is NodeKind.LIST:
        return operands
    if node.value in ("and", "or"):
        truths, decisive = set(map(_truth, operands)), node.value == "or"
        return decisive if decisive in truths else MISSING if MISSING in truths else not decisive
    if node.value == "not":
        return _negated(_truth(operands[0]))
    if node.value in COMPARISONS:
        return _compare(node.value, *operands)
    numbers = [as_number(plain_value(operand)) for operand in operands]
    if None in numbers:
        return MISSING
    with np.errstate(all="ignore"):
        # Rounded, so that 3 * 1e-4 is the 3e-4 that it is on paper.
        return float(f"{ARITHMETIC[node.value, len(numbers)](*numbers):.15g}")


def _truth(value: object) -> Any:
    return value if value is MISSING else bool(plain_value(value))


def _negated(truth: object) -> Any:
    return truth if truth is MISSING else not truth


def _compare(sign: str, left: object, right: object) -> Any:
    if left is MISSING or right is MISSING:
        return MISSING
    first, second = plain_value(left), plain_value(right)
    if sign in ("!=", "not in"):
        return _negated(_compare("==" if sign == "!=" else "in", left, right))
    if sign == "==":
        return first is second or first == second
    if sign == "in":
        if isinstance(second, tuple):
            return first in second
        return str(left).casefold() in right.casefold() if isinstance(right, str) else MISSING
    comparable = any(isinstance(first, kind) and isinstance(second, kind) for kind in (int | float, str))
    return _ORDERINGS[sign](first, second) if comparable else MISSING
