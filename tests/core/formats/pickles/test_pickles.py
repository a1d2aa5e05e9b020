import os
import pickle
import sys
from collections import OrderedDict, deque
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollscope.core.base.errors import IncompleteError, UnreadableError
from rollscope.core.formats.pickles.frames import columns_of
from rollscope.core.formats.pickles.loading import load_pickle

PROTOCOLS = range(pickle.HIGHEST_PROTOCOL + 1)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary()
PLAIN = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(SCALARS | st.tuples(SCALARS), inner),
    max_leaves=12,
)
ARRAYS = [
    np.arange(6, dtype=">i4").reshape(2, 3),
    np.asfortranarray(np.arange(6.0).reshape(2, 3)),
    np.arange(24, dtype=np.float16).reshape(2, 3, 4).transpose(1, 0, 2),
    np.array([True, False]),
    np.array(["ä", "bc"]),
    np.array([["text", 1], [None, 2.5]], object),
    np.empty((0, 3)),
    np.array(3.5),
    np.float32(0.25),
]


@dataclass
class Loose:
    rate: float


@dataclass(slots=True)
class Slotted:
    rate: float


class Calls:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


@pytest.mark.slow
@given(value=PLAIN, protocol=st.sampled_from(PROTOCOLS))
def test_plain_data_reads_as_pickle_reads_it(value, protocol):
    assert repr(load_pickle(pickle.dumps(value, protocol))) == repr(value)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_arrays_are_real_each_time_they_occur(protocol):
    for read, written in zip(load_pickle(pickle.dumps(ARRAYS * 2, protocol)), ARRAYS * 2, strict=True):
        assert read.dtype.name == written.dtype.name
        assert np.array_equal(read, written)


@pytest.mark.parametrize("protocol", PROTOCOLS[2:])
def test_objects_become_records(protocol):
    loop = []
    loop.append(loop)
    written = [Loose(0.5), Slotted(2), deque([1, 2]), OrderedDict(a=1), {3}, loop]
    loose, slotted, queue, ordered, members, loop = load_pickle(pickle.dumps(written, protocol))
    assert (loose.name, loose.attributes, slotted.attributes) == ("Loose", {"rate": 0.5}, {"rate": 2})
    assert (queue.appended, ordered, members) == ([1, 2], {"a": 1}, [3])
    assert loop[0] is loop


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_call_is_recorded_and_not_made(tmp_path, protocol):
    data = pickle.dumps(Calls(os.mkdir, (str(tmp_path / "made"),)), protocol)
    assert (load_pickle(data).name, load_pickle(data).args) == ("mkdir", (str(tmp_path / "made"),))
    assert not (tmp_path / "made").exists()
    pickle.loads(data)
    assert (tmp_path / "made").exists()


@pytest.mark.parametrize("data", [b"cbeside_the_log\nThing\n(tR.", b"(ibeside_the_log\nThing\n."])
def test_a_module_is_not_imported(tmp_path, monkeypatch, data):
    (tmp_path / "beside_the_log.py").write_text("class Thing: ...")
    monkeypatch.syspath_prepend(tmp_path)
    assert load_pickle(data).name == "Thing"
    assert "beside_the_log" not in sys.modules


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_pickle_cut_anywhere_is_incomplete(protocol):
    data = pickle.dumps({"array": np.arange(3), "object": Loose(1.0)}, protocol)
    for length in range(len(data)):
        with pytest.raises(IncompleteError):
            load_pickle(data[:length])


@pytest.mark.parametrize("protocol", [2, 5])
def test_damage_anywhere_gives_data_or_a_message(protocol):
    data, refused = pickle.dumps([ARRAYS[0], ARRAYS[5], ARRAYS[-1], Loose(1.0)], protocol), 0
    for position, byte in enumerate(np.random.default_rng(0).bytes(len(data))):
        try:
            load_pickle(data[:position] + bytes([byte]) + data[position + 1 :])
        except UnreadableError:
            refused += 1
    assert 0 < refused < len(data)


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("labels", [object, "string[pyarrow]", "string[python]"])
def test_a_dataframe_gives_its_columns_in_order(protocol, labels):
    columns = {"a": [1.5, np.nan], "größe": [1, 2], "c": [0.5, 2.0], "d": [True, False], "e": [3.0, 4.0]}
    frame = pd.DataFrame(columns).assign(gaps=pd.array([7, None], "Int64"))
    frame.columns = frame.columns.astype(labels)
    read = columns_of(load_pickle(pickle.dumps(frame, protocol)))
    assert list(read) == list(frame.columns)
    np.testing.assert_equal(read, {name: np.array(values) for name, values in {**columns, "gaps": [7, np.nan]}.items()})


def test_a_dataframe_in_the_layout_of_pandas_1_2():
    blocks = [
        {"values": np.array([[1.0, 2.0], [5.0, 6.0]]), "mgr_locs": slice(0, 4, 2)},
        {"values": np.array([[3, 4]]), "mgr_locs": np.array([1])},
    ]
    axes = [pd.Index(["a", "b", "c"], dtype=object), pd.RangeIndex(2)]
    manager = Calls(Loose, (), (axes, [], [], {"0.14.1": {"axes": axes, "blocks": blocks}}))
    read = columns_of(load_pickle(pickle.dumps(Calls(pd.DataFrame, (), {"_mgr": manager}))))
    assert [(name, column.tolist()) for name, column in read.items()] == [("a", [1, 2]), ("b", [3, 4]), ("c", [5, 6])]
