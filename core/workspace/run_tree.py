"""Runs as a tree: under their opened folder and subfolders or under their group, and a fork under its parent."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import dropwhile
from pathlib import Path

from ..analysis.curves.run_summary import RunSummary, pooled, summary_of
from ..base.progress import Progress
from ..remote.address import address_of
from ..runs import Run
from ..runs.tags import natural_key

LIVE_S = 300
"""Runs that wrote within this time count as equally new, or they would trade places with every write."""


class RunOrder(StrEnum):
    NAME = "name"
    STEP = "step"
    NEWEST = "newest"
    SCORE = "score"


@dataclass(eq=False)
class Branch:
    key: str
    label: str
    root: Path | None
    """None for a group, whose runs may lie in several."""
    run_id: str | None = None
    children: list["Branch"] = field(default_factory=list)
    summary: RunSummary = field(default_factory=RunSummary)

    def walk(self) -> Iterator["Branch"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def run_ids(self) -> list[str]:
        return [branch.run_id for branch in self.walk() if branch.run_id]


def _root_label(root: Path, has_namesake: bool) -> str:
    if address := address_of(root):
        return str(address)
    return "/".join(root.parts[-2:]) if has_namesake else root.name or str(root)


def outline(roots: Sequence[Path], runs: Sequence[Run], names: Mapping[str, str]) -> list[Branch]:
    """A branch for each opened path, but for one whose only run stands under its parent. `names` are by run id."""
    uses = Counter(root.name for root in roots)
    tops = {root: Branch(str(root), _root_label(root, uses[root.name] > 1), root) for root in roots}
    leaves = {run.id: Branch(run.id, names.get(run.id, run.name), run.root, run.id) for run in runs}
    folders: dict[str, Branch] = {}
    for run in runs:
        leaf, parent = leaves[run.id], leaves.get(run.parent.run_id) if run.parent else None
        if parent and parent not in leaf.walk():
            leaf.label = leaf.label.rpartition("/")[2] or leaf.label
            parent.children.append(leaf)
        elif holder := tops.get(run.root):
            *above, leaf.label = [part for part in leaf.label.split("/") if part] or [leaf.label]
            for part in above:
                key = f"{holder.key}/{part}/"
                if key not in folders:
                    folders[key] = Branch(key, part, run.root)
                    holder.children.append(folders[key])
                holder = folders[key]
            holder.children.append(leaf)
    moved_out = {run.root for run in runs}
    paths = {run.id: run.path for run in runs}
    return [_compact_top(top, paths) for top in tops.values() if top.children or top.root not in moved_out]


def outline_by_group(
    runs: Sequence[Run], names: Mapping[str, str], groups: Mapping[str, tuple[str, str]]
) -> list[Branch]:
    """`groups` has the name and the label of each run's group. A run that is in none yet stands by itself."""
    tops: dict[str, Branch] = {}
    for run in runs:
        leaf = Branch(run.id, names[run.id], run.root, run.id)
        if run.id in groups:
            name, label = groups[run.id]
            own = dropwhile(label.split(" ").__contains__, leaf.label.removeprefix(f"{label}/").split(" "))
            leaf.label = " ".join(own) or leaf.label
            tops.setdefault(name, Branch(name, label, None)).children.append(leaf)
        else:
            tops[run.id] = leaf
    return list(tops.values())


def summarise(tops: Sequence[Branch], runs: Sequence[Run], progress: Progress) -> None:
    """Gives each branch its summary."""
    summaries = {run.id: summary_of(run) for run in progress.over(runs)}
    for branch in (each for top in tops for each in top.walk()):
        branch.summary = summaries[branch.run_id] if branch.run_id else pooled([summaries[it] for it in branch.run_ids])


def sort_branches(branches: list[Branch], order: RunOrder, reverse: bool = False) -> None:
    """At every level: names from A on, numbers from the highest. What lacks the number comes last either way."""
    live_since = time.time() - LIVE_S

    def rank(branch: Branch) -> float:
        step, written_at, score = branch.summary.step, branch.summary.written_at, branch.summary.score
        number = {RunOrder.STEP: step, RunOrder.NEWEST: min(written_at, live_since), RunOrder.SCORE: score}[order]
        return math.inf if math.isnan(number) else number if reverse else -number

    for level in [branches, *(each.children for top in branches for each in top.walk() if each.children)]:
        level.sort(key=lambda branch: natural_key(branch.label), reverse=reverse and order is RunOrder.NAME)
        if order is not RunOrder.NAME:
            level.sort(key=rank)


def _compact_top(top: Branch, paths: dict[str, Path]) -> Branch:
    top.children = [_compact(child) for child in top.children]
    only = top.children[0] if len(top.children) == 1 else None
    if only and only.run_id and top.root and paths[only.run_id] in (top.root, top.root.parent):
        only.label = top.label if only.label == top.root.name else only.label
        return only
    return top


def _compact(branch: Branch) -> Branch:
    """A folder with one thing in it shares that thing's row."""
    branch.children = [_compact(child) for child in branch.children]
    if branch.run_id is None and len(branch.children) == 1:
        branch.children[0].label = f"{branch.label}/{branch.children[0].label}"
        return branch.children[0]
    return branch
