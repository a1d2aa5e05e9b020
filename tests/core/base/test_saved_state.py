"""Saved JSON becomes typed state, and a bad value costs only itself."""

import math
from pathlib import Path

import numpy as np
import pytest
from msgspec import Struct

from rollscope.core.base.saved_state import Finite, Int32, restore_valid, to_json_values


class Pin(Struct):
    file: Path
    frame: Int32 = 0


class State(Struct):
    speed: Finite = 1.0
    pins: list[Pin] = []
    ranges: dict[str, tuple[Finite, Finite]] = {}


@pytest.mark.parametrize(
    ("stored", "state", "left_out"),
    [
        ({}, State(), []),
        ({"speed": 2, "added later": 1}, State(2.0), []),
        ({"speed": math.nan, "pins": "a"}, State(), ["speed", "pins"]),
        (
            {"pins": [{"file": 7}, {"file": "a"}, {"file": "b", "frame": 2**31}]},
            State(pins=[Pin(Path("a"))]),
            ["pins.0", "pins.2"],
        ),
        ({"ranges": {"x": [0, None], "y": [0, 1]}}, State(ranges={"y": (0.0, 1.0)}), ["ranges.x"]),
    ],
)
def test_values_of_the_wrong_type_are_named_and_restore_sees_only_the_rest(stored, state, left_out):
    restored = []
    assert restore_valid(stored, State, restored.append) == left_out
    assert restored == [state]


def test_a_value_that_restore_refuses_is_found_among_many_in_few_tries():
    tried = []

    def restore(state):
        tried.append(state)
        if "700" in state.ranges:
            raise ValueError("not that one")

    ranges = {str(number): [0, 1] for number in range(1000)}
    assert restore_valid({"ranges": ranges, "speed": 2}, State, restore) == ["ranges.700"]
    assert (len(tried[-1].ranges), tried[-1].speed) == (999, 2)
    assert len(tried) < 30


def test_paths_and_numpy_numbers_are_saved_as_plain_values():
    saved = to_json_values(Pin(Path("a"), np.int64(3)))
    assert (saved, type(saved["frame"])) == ({"file": "a", "frame": 3}, int)
