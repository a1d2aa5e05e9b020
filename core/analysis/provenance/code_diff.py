"""How the code of two runs differs, worked out from their patches alone.

Two patches against one commit each show the committed lines that they touch. Wherever neither shows a line, both runs
had the committed one. So each run's version of every touched stretch can be rebuilt, and the two compared.
"""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from enum import StrEnum
from itertools import zip_longest
from typing import NamedTuple

from ...base.progress import Progress
from ...base.redaction import masked
from ...formats.provenance.patches import FilePatch, Hunk, lines_of, parse_patch
from ...runs.provenance import Provenance, Repository

CONTEXT = 3
SHORT_COMMIT = 12


class LineKind(StrEnum):
    HEADING = "heading"
    NOTE = "note"
    """What cannot be known, or has no lines to show."""
    FILE = "file"
    HUNK = "hunk"
    SAME = "same"
    FIRST = "first"
    SECOND = "second"


class DiffLine(NamedTuple):
    kind: LineKind
    text: str

    def __str__(self) -> str:
        return {LineKind.FIRST: "- ", LineKind.SECOND: "+ ", LineKind.SAME: "  "}.get(self.kind, "") + self.text


Names = tuple[str, str]


def note(text: str) -> DiffLine:
    return DiffLine(LineKind.NOTE, text)


def unrecorded(what: str, names: Names, first: object, second: object) -> DiffLine:
    """For where one or both are missing."""
    return note(f"{names[bool(first)]} did not record {what}." if first or second else f"Neither run recorded {what}.")


def code_diff(first: Provenance, second: Provenance, names: Names, progress: Progress) -> list[DiffLine]:
    saved = first.sources.keys() & second.sources.keys()
    has_code = [bool(each.repositories or each.sources) for each in (first, second)]
    lines: list[DiffLine] = []
    for pair in _paired(first.repositories, second.repositories):
        lines += _repository_diff(*pair, names, frozenset(saved), progress)
    if not all(has_code):
        return [unrecorded("its code", names, *has_code), *lines]
    for path in progress.over(sorted(saved)):
        if hunks := list(_unified(lines_of(first.sources[path]), lines_of(second.sources[path]))):
            lines += [DiffLine(LineKind.FILE, path), *hunks]
    if not (first.repositories and second.repositories):
        lines.append(note(f"Only the files that both runs saved were compared: {', '.join(sorted(saved)) or 'none'}."))
    for name, own in zip(names, (first, second), strict=True):
        if saved and (alone := sorted(own.sources.keys() - saved)):
            lines.append(note(f"Only {name} saved {', '.join(alone)}."))
    return lines or [note("The same commit and uncommitted changes. Files that git does not track are not compared.")]


def _paired(
    first: Sequence[Repository], second: Sequence[Repository]
) -> Iterator[tuple[Repository | None, Repository | None]]:
    """By commit, then by name. A last one on each side is the same project, cloned under another name."""
    left, right = list(first), list(second)
    for field in "commit", "name":
        for one in list(left):
            value = getattr(one, field)
            if other := next((each for each in right if value and getattr(each, field) == value), None):
                left.remove(one)
                right.remove(other)
                yield one, other
    if len(left) == len(right) == 1:
        yield left[0], right[0]
    else:
        yield from (*zip_longest(left, []), *zip_longest([], right))


def _repository_diff(
    first: Repository | None, second: Repository | None, names: Names, saved: frozenset[str], progress: Progress
) -> Iterator[DiffLine]:
    """`saved` are the files that are compared whole instead."""
    if not (first and second):
        only = first or second
        assert only
        state = f"at {only.commit[:SHORT_COMMIT]}" if only.commit else "without its commit"
        yield note(f"Only {names[not first]} recorded {only.name or 'a repository'}, {state}.")
        return
    where = f" of {first.name or second.name}" if first.name or second.name else ""
    same_commit = first.commit is not None and first.commit == second.commit
    if not (first.commit and second.commit):
        missing = unrecorded(f"the commit{where}", names, first.commit, second.commit)
        yield note(f"{missing.text} Committed code may differ too.")
    elif not same_commit:
        commits = first.commit[:SHORT_COMMIT], second.commit[:SHORT_COMMIT]
        yield DiffLine(LineKind.FIRST, f"commit {commits[0]}{where}")
        yield DiffLine(LineKind.SECOND, f"commit {commits[1]}{where}")
        yield note(f"The runs do not hold what changed between the commits. To see it: git diff {' '.join(commits)}")
    is_known = first.patch is not None and second.patch is not None
    if not is_known:
        yield unrecorded(f"the uncommitted changes{where}", names, first.patch is not None, second.patch is not None)
    left_out = {*first.left_out, *second.left_out}
    patches = parse_patch(first.patch or ""), parse_patch(second.patch or "")
    for path in progress.over(sorted({*patches[0], *patches[1]} - saved - left_out)):
        one, other = patches[0].get(path), patches[1].get(path)
        if (same_commit and is_known) or (one and other and _same_blob(one.blob_before, other.blob_before)):
            yield from _file_diff(one or FilePatch(path, path), other or FilePatch(path, path), names)
        elif not (one and other and _same_blob(one.blob_after, other.blob_after)):
            for name, patch in zip(names, (one, other), strict=True):
                yield from _uncommitted(patch, name) if patch else ()
    if left_out:
        yield note(f"Changed, but too large or too likely secret to be recorded: {', '.join(sorted(left_out))}.")


def _file_diff(first: FilePatch, second: FilePatch, names: Names) -> Iterator[DiffLine]:
    """Of two patches to the same committed file."""
    is_committed = not (first.is_new or second.is_new)
    exists = [patch.is_new or (is_committed and not patch.is_deleted) for patch in (first, second)]
    title = first.new_path if first.new_path == second.new_path else f"{first.new_path} → {second.new_path}"
    remarks = [f"only in {names[exists[1]]}"] if exists[0] != exists[1] else []
    remarks += ["permissions differ"] if first.new_mode != second.new_mode else []
    if _same_blob(first.blob_after, second.blob_after):
        body = []
    elif not (first.has_text and second.has_text):
        body = [note("The contents differ, but the patch does not hold them as text.")]
    elif not (body := list(_rebuilt_diff(first.hunks, second.hunks))) and first.blob_after and second.blob_after:
        body = [note("The contents differ only in values that were masked as secret.")]
    if body or remarks or first.new_path != second.new_path:
        yield DiffLine(LineKind.FILE, f"{title} ({', '.join(remarks)})" if remarks else title)
        yield from body


def _uncommitted(patch: FilePatch, name: str) -> Iterator[DiffLine]:
    """Its signs are those of the patch, so they do not take the runs' colours."""
    yield DiffLine(LineKind.FILE, f"{patch.new_path} (uncommitted in {name}, against its own commit)")
    if not patch.has_text:
        yield note("The patch does not hold it as text.")
    for line in _rebuilt_diff((), patch.hunks):
        yield line if line.kind is LineKind.HUNK else DiffLine(LineKind.SAME, str(line))


def _rebuilt_diff(first: Sequence[Hunk], second: Sequence[Hunk]) -> Iterator[DiffLine]:
    committed = {hunk.start + at: line for hunk in (*first, *second) for at, line in enumerate(hunk.before)}
    ranges: list[list[int]] = []
    for hunk in sorted((*first, *second), key=lambda hunk: hunk.start):
        if ranges and hunk.start <= ranges[-1][1]:
            ranges[-1][1] = max(ranges[-1][1], hunk.end)
        else:
            ranges.append([hunk.start, hunk.end])

    def version(hunks: Sequence[Hunk], start: int, end: int) -> tuple[list[str], int]:
        """One run's lines of a span, and how many lie before them in its file."""
        lines, at = [], start
        for hunk in (hunk for hunk in hunks if start <= hunk.start <= end):
            lines += [*(committed[number] for number in range(at, hunk.start)), *hunk.after]
            at = hunk.end
        grown = sum(len(hunk.after) - len(hunk.before) for hunk in hunks if hunk.start < start)
        return lines + [committed[number] for number in range(at, end)], start + grown

    for start, end in ranges:
        (one, before_one), (other, before_other) = version(first, start, end), version(second, start, end)
        yield from _unified(one, other, before_one, before_other)


def _unified(first: list[str], second: list[str], before_first: int = 0, before_second: int = 0) -> Iterator[DiffLine]:
    if first == second:
        return
    for group in SequenceMatcher(None, first, second).get_grouped_opcodes(CONTEXT):
        spans = _span(group[0][1], group[-1][2], before_first), _span(group[0][3], group[-1][4], before_second)
        yield DiffLine(LineKind.HUNK, "@@ -{} +{} @@".format(*spans))
        for change, start, end, other_start, other_end in group:
            yield from _shown(LineKind.SAME if change == "equal" else LineKind.FIRST, first[start:end])
            if change != "equal":
                yield from _shown(LineKind.SECOND, second[other_start:other_end])


def _shown(kind: LineKind, lines: list[str]) -> Iterator[DiffLine]:
    for line in lines:
        yield DiffLine(kind, masked(line.rstrip("\r\n")))
        if kind is not LineKind.SAME and not line.endswith("\n"):
            yield note("No newline at the end of the file.")


def _span(start: int, end: int, before: int) -> str:
    return f"{before + start + (end > start)},{end - start}"


def _same_blob(first: str, second: str) -> bool:
    return bool(first and second) and (first.startswith(second) or second.startswith(first))
