import copy
import pickle

import numpy as np
import pytest
import torch

import rollscope as rs
from rollscope.core.recording.counters import EpisodeCounters, counter_columns


def test_each_write_returns_the_new_value_and_the_last_in_a_step_wins():
    monitor = rs.Monitor()
    assert [monitor.add("dirt", 5), monitor.remove("dirt", 7), monitor.add("dirt")] == [5, -2, -1]
    monitor.tick()
    assert monitor.set("dirt", 3) == 3
    assert monitor.to_dict() == {"dirt": {0: -1, 1: 3}}


def test_step_zero_may_be_given():
    monitor = rs.Monitor()
    monitor.tick()
    monitor.add("a", 2, step=0)
    monitor.add("a", 2, step=np.int64(3))
    assert monitor.to_dict() == {"a": {0: 2, 3: 4}}


@pytest.mark.parametrize("reduce", ["last", "sum"])
@pytest.mark.parametrize("declared_first", [True, False])
def test_three_adds_report_three(reduce, declared_first):
    monitor = rs.Monitor()
    if declared_first:
        monitor.declare("hits", reduce=reduce)
    for _ in range(3):
        monitor.add("hits", 1)
        monitor.tick()
    monitor.declare("hits", reduce=reduce)
    assert monitor.summary() == {"hits": 3}


def test_levels_carry_forward_and_sums_do_not():
    monitor = rs.Monitor()
    for key in ("mean", "max", "sum", "last"):
        monitor.declare(key, reduce=key)
        monitor.declare(f"silent {key}", reduce=key)
        monitor.set(key, 8, step=0)
        monitor.set(key, 4, step=3)
    monitor.set("late", 1, step=2)
    table = monitor.to_pd_dataframe()
    assert table.index.tolist() == [0, 1, 2, 3]
    assert table["mean"].tolist() == [8, 8, 8, 4]
    assert table["sum"].tolist() == [8, 0, 0, 4]
    assert table["late"].tolist() == [0, 0, 1, 1]
    silent = {f"silent {key}": 0 for key in ("mean", "max", "sum", "last")}
    assert monitor.summary() == {"mean": 7, "max": 8, "sum": 12, "last": 4, "late": 1, **silent}


@pytest.mark.parametrize("ticks_first", [True, False])
def test_the_mean_is_the_same_wherever_a_step_ticks(ticks_first):
    monitor = rs.Monitor()
    monitor.declare("level", reduce="mean")
    for level in (1, 2, 6):
        if ticks_first:
            monitor.tick()
        monitor.set("level", level)
        if not ticks_first:
            monitor.tick()
    assert monitor.summary() == {"level": 3}
    assert len(monitor.to_pd_dataframe()) == 3


def test_a_name_does_not_choose_the_reduction():
    monitor = rs.Monitor()
    monitor.set("discount_amount", 1, step=0)
    monitor.set("discount_amount", 5, step=1)
    assert monitor.summary() == {"discount_amount": 5}


def test_a_sum_is_zero_in_a_step_without_a_write():
    monitor = rs.Monitor()
    monitor.declare("cost", reduce="sum")
    monitor.add("cost", 2)
    monitor.tick()
    assert monitor.current() == {"cost": 2}
    monitor.tick()
    assert monitor.current() == {"cost": 0}


def test_an_empty_monitor_has_no_rows():
    assert rs.Monitor().to_pd_dataframe().empty
    assert rs.Monitor().summary() == {}


def test_small_integer_types_do_not_overflow():
    monitor = rs.Monitor()
    monitor.add("a", np.uint8(200))
    assert monitor.add("a", np.uint8(200)) == 400


def test_bad_arguments_are_named():
    with pytest.raises(rs.InputError, match="median"):
        rs.Monitor().declare("a", reduce="median")
    with pytest.raises(rs.InputError, match="'a' takes a number"):
        rs.Monitor().set("a", "3")


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda monitor: pickle.loads(pickle.dumps(monitor))])
def test_a_copy_is_equal_and_independent(duplicate):
    monitor = rs.Monitor()
    monitor.add("a")
    twin = duplicate(monitor)
    assert twin == monitor
    monitor.add("a")
    assert twin.to_dict() == {"a": {0: 1}}
    assert twin != monitor


def test_numbers_in_an_info_become_counters():
    counters = EpisodeCounters()
    counters.observe({"lives": 3, "arm": {"force": np.float32(0.5), "joints": np.zeros(3)}, "name": "x", "gone": 1})
    counters.observe({"lives": np.array(2), "is_success": np.True_, "episode": {"r": 1}, "TimeLimit.truncated": True})
    assert counters.finish() == {"lives": 2, "arm/force": 0.5, "gone": 1, "is_success": 1}
    assert counters.finish() == {}


@pytest.mark.parametrize("value", [np.array([2.0]), torch.tensor(2), torch.tensor([2.0], requires_grad=True)])
def test_an_array_or_tensor_of_one_number_counts(value):
    counters = EpisodeCounters()
    counters.observe({"one": value, "many": torch.zeros(2)})
    assert counters.finish() == {"one": 2}
    assert rs.Monitor().add("a", value) == 2


def test_a_step_shows_the_level_and_the_row_its_reduction():
    monitor, counters = rs.Monitor(), EpisodeCounters()
    monitor.declare("dirt", reduce="mean")
    steps = []
    for dirt, more in [(2, {}), (4, {"bonus": 1})]:
        monitor.set("dirt", dirt)
        monitor.tick()
        counters.observe({"monitor": monitor, **more})
        steps.append(counters.current())
    np.testing.assert_equal(counter_columns(steps), {"dirt": [2, 4], "bonus": [np.nan, 1]})
    assert counters.finish() == {"dirt": 3, "bonus": 1}


def test_ignored_keys_are_whole_names():
    monitor, counters = rs.Monitor(), EpisodeCounters(ignore=["dirt", "arm"])
    monitor.set("dirt", 1)
    monitor.set("dirty", 2)
    counters.observe({"monitor": monitor, "arm": {"force": 1}, "armour": 3})
    assert counters.finish() == {"dirty": 2, "armour": 3}
