"""Rules on the source that the import contracts cannot state."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

import rollscope

ROOT = Path(rollscope.__file__).parent


def matches(pattern, *folders):
    """Each match in the source, with its file."""
    for file in sorted(file for folder in folders for file in (ROOT / folder).rglob("*.py")):
        for found in re.findall(pattern, file.read_text(encoding="utf-8"), re.MULTILINE):
            yield found, file.relative_to(ROOT)


@pytest.mark.slow
def test_no_class_name_is_used_twice():
    files_by_name = defaultdict(list)
    for name, file in matches(r"^ *class (\w+)[(:]", "core", "gui"):
        files_by_name[name].append(str(file))
    assert "Run" in files_by_name
    assert {name: files for name, files in files_by_name.items() if len(files) > 1} == {}


def test_no_panel_names_another():
    named = list(matches(r'show_panel\("(\w+)"', "gui/panels"))
    assert [(name, file) for name, file in named if name != file.parts[2]] == []
