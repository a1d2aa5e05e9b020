import numpy as np
import pytest

import rollscope as rs
from rollscope.core.formats.episode_log.records import EpisodeEnding, EpisodeTrace, read_header, read_trace, scan
from rollscope.core.formats.episode_log.writing import EpisodeLogWriter


def trace_of(actions, **fields):
    usual = {"length": len(actions), "episode_return": 1.5, "digest": 7, "first_digest": 3, "seed": 5}
    return EpisodeTrace(actions=actions, ending=EpisodeEnding.TERMINATED, **usual | fields)


def written(path, traces):
    log = EpisodeLogWriter(path, {"env": {"id": "A-v0"}})
    offsets = [log.add(trace, step) for step, trace in enumerate(traces)]
    log.close()
    return offsets


@pytest.mark.parametrize(
    "actions",
    [
        [],
        [0, 3, -1, 2**40],
        [0.1, 0.2],
        [np.int64(1), np.int64(255)] * 100,
        [np.int32(-1), np.int32(300)],
        [np.array([0.1, -2], np.float32)] * 3,
        [np.array([0.1]), np.array([0.1], np.float32)],
        [np.array([[True, False]])],
        [[0.5, 1.0], [0.25, 2.0]],
        [{"move": np.int64(1), "aim": (np.ones(2, np.float32), 3)}] * 2,
        ["go north", "größer"],
    ],
)
def test_actions_come_back_with_their_types(tmp_path, actions):
    (offset,) = written(tmp_path / "a", [trace_of(actions)])
    assert repr(read_trace(tmp_path / "a", offset).actions) == repr(actions)


@pytest.mark.parametrize("kind", [np.random.PCG64, np.random.MT19937])
def test_a_start_comes_back(tmp_path, kind):
    generator = np.random.Generator(kind(1))
    generator.integers(5, dtype=np.uint32)
    more = {"options": {"$": (1, b"\xff"), 2: None}}
    traces = trace_of([0], seed=None, random_state=generator.bit_generator.state, more=more), trace_of([0], seed=2**70)
    first, second = (read_trace(tmp_path / "a", offset) for offset in written(tmp_path / "a", traces))
    np.testing.assert_equal(first.random_state, generator.bit_generator.state)
    assert (first.seed, first.more, second.seed) == (None, more, 2**70)


@pytest.mark.parametrize(
    "actions", [np.arange(10) % 2, np.random.default_rng(0).random((1000, 6), np.float32)], ids=["short", "long"]
)
def test_an_episode_takes_about_the_size_of_its_actions(tmp_path, actions):
    first, second = written(tmp_path / "a", [trace_of(list(actions))] * 2)
    assert second - first < 1.01 * actions.nbytes


def test_a_damaged_byte_costs_one_record_at_most(tmp_path):
    path = tmp_path / "a"
    offsets = written(path, [trace_of([step] * 3) for step in range(4)])
    sound = path.read_bytes()
    for at in *range(0, offsets[2], 7), *range(offsets[2], len(sound)):
        path.write_bytes(damaged := sound[:at] + bytes([sound[at] ^ 0xFF]) + sound[at + 1 :])
        hit = [offset for offset in offsets if offset <= at][-1:]
        assert scan(damaged, 0, path).offsets.tolist() == [offset for offset in offsets if offset not in hit]
        assert read_header(path)["env"] == {"id": "A-v0"}
    with pytest.raises(rs.InputError, match="damaged"):
        read_trace(path, offsets[-1])


def test_a_record_that_is_cut_short_waits_for_its_rest(tmp_path):
    path = tmp_path / "a"
    offsets = written(path, [trace_of([1, 2])] * 2)
    data = path.read_bytes()
    for size in range(offsets[1], len(data)):
        found = scan(data[:size], 0, path)
        assert (found.offsets.tolist(), found.damaged, found.consumed) == (offsets[:1], 0, offsets[1])
