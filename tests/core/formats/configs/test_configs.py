import json
from argparse import Namespace
from collections import OrderedDict
from contextlib import suppress
from pathlib import PurePosixPath

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from rollscope.core.base.errors import IncompleteError, UnreadableError
from rollscope.core.formats.configs.parsing import literal_or_text, parse_json
from rollscope.core.formats.configs.plain_yaml import parse_yaml

data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text("ab: #\né'", max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("xyz", max_size=2), inner, max_size=3),
    max_leaves=8,
)


@given(data)
def test_plain_data_comes_back(value):
    assert parse_yaml(yaml.safe_dump(value)) == parse_json(json.dumps(value)) == value


def test_tagged_values_are_the_data_under_the_tag():
    config = OrderedDict(betas=(0.9, 0.99), args=Namespace(seed=1), function=json.dumps)
    assert parse_yaml(yaml.dump(config)) == {"betas": [0.9, 0.99], "args": {"seed": 1}, "function": "json.dumps"}


def test_nothing_is_called(tmp_path):
    assert parse_yaml(f"!!python/object/apply:os.mkdir ['{tmp_path / 'made'}']") == [str(tmp_path / "made")]
    assert list(tmp_path.iterdir()) == []


def test_scalars_mean_what_people_expect():
    text = "base: &b {lr: 4e-05}\nrun: {<<: *b, id: '1e3', country: no, at: 12:30, day: 2024-01-02, ok: True}"
    expected = {"lr": 4e-05, "id": "1e3", "country": "no", "at": "12:30", "day": "2024-01-02", "ok": True}
    assert parse_yaml(text)["run"] == expected


@pytest.mark.parametrize(("parse", "text"), [(parse_yaml, "a: [1,"), (parse_yaml, b"a: \xff"), (parse_json, '{"a": ')])
def test_bad_syntax_may_be_half_written(parse, text):
    with pytest.raises(IncompleteError, match="not valid"):
        parse(text)


def test_an_alias_within_itself_is_refused():
    with pytest.raises(UnreadableError, match="contains it"):
        parse_yaml("&a [*a]")


@given(
    st.lists(st.sampled_from(["&a ", "*a", "[", "]", "{", "}", ": ", ", ", "<<", "!!int ", "!!float ", "x", "\n- "]))
)
def test_any_yaml_gives_plain_data_or_a_refusal(pieces):
    with suppress(UnreadableError):
        value = parse_yaml("".join(pieces))
        assert json.loads(json.dumps(value)) == value


@pytest.mark.parametrize(
    ("text", "value"),
    [("3", 3), ("1e-05", 1e-05), ("None", None), ("(1, 'a')", [1, "a"]), ("{'a': True}", {"a": True}), ("inf", 1e999)],
)
def test_printed_values_come_back(text, value):
    assert repr(literal_or_text(text)) == repr(value)


@pytest.mark.parametrize(
    "text", ["007", "1.10", "1234e56", "1_000", "lin_0.001", "dict(a=1)", "[print(1)]", "{1}", "[" * 5000, ""]
)
def test_other_text_stays(text):
    assert literal_or_text(text) == text


def test_numpy_scalars_and_paths_in_yaml_are_their_values():
    dumped = yaml.dump({"gamma": np.float64(0.99), "seed": np.int32(7), "on": np.True_, "out": PurePosixPath("/a/b")})
    assert parse_yaml(dumped) == {"gamma": 0.99, "seed": 7, "on": True, "out": "/a/b"}
