"""Runs as a tree: under their opened folder and subfolders, and a fork under its parent."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..runs import Run


@dataclass(eq=False)
class Branch:
    key: str
    label: str
    root: Path
    run_id: str | None = None
    children: list["Branch"] = field(default_factory=list)

    def walk(self) -> Iterator["Branch"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def run_ids(self) -> list[str]:
        return [branch.run_id for branch in self.walk() if branch.run_id]


def outline(roots: Sequence[Path], runs: Sequence[Run]) -> list[Branch]:
    """A branch for each opened path, but for one whose only run stands under its parent."""
    uses = Counter(root.name for root in roots)
    tops = {
        root: Branch(str(root), "/".join(root.parts[-2:]) if uses[root.name] > 1 else root.name or str(root), root)
        for root in roots
    }
    leaves = {run.id: Branch(run.id, run.name, run.root, run.id) for run in runs}
    folders: dict[str, Branch] = {}
    for run in runs:
        leaf, parent = leaves[run.id], leaves.get(run.parent.run_id) if run.parent else None
        if parent and parent not in leaf.walk():
            leaf.label = run.name.rpartition("/")[2] or run.name
            parent.children.append(leaf)
        elif holder := tops.get(run.root):
            *above, leaf.label = [part for part in run.name.split("/") if part] or [run.name]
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


def _compact_top(top: Branch, paths: dict[str, Path]) -> Branch:
    top.children = [_compact(child) for child in top.children]
    only = top.children[0] if len(top.children) == 1 else None
    if only and only.run_id and paths[only.run_id] in (top.root, top.root.parent):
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
