import random
import re

import pytest

from rollscope.core.analysis.provenance.code_diff import LineKind, code_diff
from rollscope.core.base.progress import Progress
from rollscope.core.runs.provenance import Provenance, Repository
from support.git import commit, patch_of

NUMBERS = "".join(f"line {number}\n" for number in range(1, 41))


def between(first, second):
    """Each is a commit and a patch."""
    sides = (Provenance(repositories=(Repository("lab", *side),)) for side in (first, second))
    return code_diff(*sides, ("a", "b"), Progress())


def text_between(first, second):
    return [str(line) for line in between(first, second)]


def edited(lines, chance):
    lines = list(lines)
    for _ in range(chance.randrange(4)):
        at = chance.randint(0, len(lines))
        lines[at : at + chance.randrange(3)] = chance.choices(["x", "", "-- y", "@@ z", "diff"], k=chance.randrange(3))
    return lines


@pytest.mark.parametrize("context", ["-U3", "-U0"])
def test_the_diff_turns_the_first_runs_files_into_the_seconds(tmp_path, context):
    chance = random.Random(0)
    base = {f"{name}.py": [f"line {n % 7}" for n in range(chance.randrange(40))] for name in range(120)}
    first = {name: edited(lines, chance) for name, lines in base.items()}
    second = {name: edited(chance.choice([lines, first[name]]), chance) for name, lines in base.items()}
    base_files, *versions = (
        {name: "".join(f"{line}\n" for line in lines) for name, lines in each.items()} for each in (base, first, second)
    )
    head = commit(tmp_path, base_files)
    for line in between(*((head, patch_of(tmp_path, files, context, "--no-renames")) for files in versions)):
        if line.kind is LineKind.FILE:
            lines = first[line.text]
        elif line.kind is LineKind.HUNK:
            start, count = map(int, re.search(r"\+(\d+),(\d+)", line.text).groups())
            at = start - bool(count)
        elif line.kind is LineKind.FIRST:
            assert lines.pop(at) == line.text
        else:
            assert line.kind in (LineKind.SAME, LineKind.SECOND)
            if line.kind is LineKind.SECOND:
                lines.insert(at, line.text)
            assert lines[at] == line.text
            at += 1
    assert first == second


def test_a_change_that_both_runs_have_is_no_difference(tmp_path):
    head = commit(tmp_path, {"env.py": NUMBERS})
    shared = NUMBERS.replace("line 2\n", "both\nand more\n")
    patches = (patch_of(tmp_path, {"env.py": shared.replace("line 30", f"weight = {w}")}) for w in (1, 2))
    lines = text_between(*((head, patch) for patch in patches))
    assert lines[:2] == ["env.py", "@@ -28,7 +28,7 @@"]
    assert [line for line in lines if line[0] in "+-"] == ["- weight = 1", "+ weight = 2"]


def test_new_deleted_renamed_and_binary_files(tmp_path):
    head = commit(tmp_path, {"gone.py": "old\n", "moved.py": NUMBERS, "mesh.bin": b"\0a", "same.bin": b"\0a"})
    first = patch_of(tmp_path, {"gone.py": None, "mesh.bin": b"\0b", "same.bin": b"\0b", "é x.py": "new"})
    second = patch_of(tmp_path, {"moved.py": None, "there.py": NUMBERS, "mesh.bin": b"\0c", "same.bin": b"\0b"})
    assert text_between((head, first), (head, second)) == [
        *("gone.py (only in b)", "@@ -0,0 +1,1 @@", "+ old"),
        *("mesh.bin", "The contents differ, but the patch does not hold them as text."),
        "moved.py → there.py",
        *("é x.py (only in a)", "@@ -1,1 +0,0 @@", "- new", "No newline at the end of the file."),
    ]


def test_across_commits_only_what_can_be_known_is_compared(tmp_path):
    old = commit(tmp_path, {"kept.py": "a = 0\n", "changed.py": "b = 0\n"})
    first = patch_of(tmp_path, {"kept.py": "a = 1\n", "changed.py": "b = 1\n"})
    new = commit(tmp_path, {"changed.py": "b = 1\n"})
    assert text_between((old, first), (new, patch_of(tmp_path, {"kept.py": "a = 2\n"}))) == [
        *(f"- commit {old[:12]} of lab", f"+ commit {new[:12]} of lab"),
        f"The runs do not hold what changed between the commits. To see it: git diff {old[:12]} {new[:12]}",
        *("changed.py (uncommitted in a, against its own commit)", "@@ -1,1 +1,1 @@", "  - b = 0", "  + b = 1"),
        *("kept.py", "@@ -1,1 +1,1 @@", "- a = 1", "+ a = 2"),
    ]


def test_what_was_not_recorded_is_never_called_the_same():
    assert text_between(("abc", ""), ("abc", None)) == ["b did not record the uncommitted changes of lab."]
    assert text_between((None, ""), (None, "")) == [
        "Neither run recorded the commit of lab. Committed code may differ too."
    ]
    assert text_between(("abc", ""), ("abc", ""))[0].startswith("The same commit and uncommitted changes.")


def test_a_patch_that_is_cut_short_costs_only_its_last_file(tmp_path):
    head = commit(tmp_path, {"a.py": "a = 0\n", "b.py": NUMBERS})
    patch = patch_of(tmp_path, {"a.py": "a = 1\n", "b.py": NUMBERS.replace("line 9", "nine")})
    assert text_between((head, ""), (head, patch[:-20]))[2:] == [
        *("- a = 0", "+ a = 1"),
        *("b.py", "The contents differ, but the patch does not hold them as text."),
    ]
