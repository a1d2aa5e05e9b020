"""The reference is whole, and up to date."""

import re
from dataclasses import dataclass

import pytest

from rollscope.core.commands import COMMANDS
from support.reference import FOLDER, api, commands, keys
from support.reference.docstrings import read_class, read_function
from support.reference.markdown import anchor


@pytest.mark.slow
@pytest.mark.parametrize(("name", "module"), [("api", api), ("commands", commands), ("keys", keys)])
def test_the_page_is_up_to_date(qapp, monkeypatch, name, module):
    monkeypatch.setenv("COLUMNS", "40")
    assert (FOLDER / f"{name}.md").read_text("utf-8") == module.page(), f"{name}.md is out of date: run `make docs`"


@pytest.mark.parametrize("name", ["api", "commands", "keys"])
def test_no_two_headings_share_an_anchor(name):
    headings = re.findall(r"^#+ (.*)", (FOLDER / f"{name}.md").read_text("utf-8"), re.MULTILINE)
    assert len(set(map(anchor, headings))) == len(headings)


def test_every_public_parameter_and_field_is_documented():
    assert [gap for entry in api.entries().values() for gap in entry.gaps()] == []


def test_every_public_name_and_command_has_its_section():
    assert sorted(" ".join(api.SECTIONS.values()).split()) == sorted(api.PUBLIC)
    assert sorted(name for names in commands.SECTIONS.values() for name in names) == sorted(["", *COMMANDS])


def test_what_public_functions_return_has_an_entry():
    returned = {name for entry in api.entries().values() for name in re.findall(r"\b[A-Z]\w+", entry.result_type)}
    assert returned - api.PUBLIC.keys() <= {"Any", "None", "Path"}, "add it to HANDED_OUT in support/public_surface.py"


@pytest.mark.parametrize("command", [commands.WINDOW, *COMMANDS])
def test_every_argument_has_a_help_text(command):
    assert [each.dest for each in commands.arguments_of(commands.parser_of(command)) if not each.help] == []


def scale(values, factor=2):
    """Scales.

    :param values: Numbers.
    :param offset: Added.
    """


@dataclass
class Point:
    """A point.

    :param x: Across.
    :param w: Weight.
    """

    x: float
    y: float
    z: float
    """Up."""

    def move(self, by): ...


def test_gaps_are_found():
    assert [*read_function(scale, "scale").gaps(), *read_class(Point, [Point], called=True).gaps()] == [
        "scale: factor is undocumented",
        "scale: offset is documented, but does not exist",
        "Point: y is undocumented",
        "Point: w is documented, but does not exist",
        "Point.move has no docstring",
        "Point.move: by is undocumented",
    ]
