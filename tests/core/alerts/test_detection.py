import numpy as np

from rollscope.core.alerts.detection import RunHistory
from rollscope.core.analysis.diagnosis.health import Health, HealthState, health
from rollscope.core.runs import Status
from support.troubled import RETURN, RISING, run_of

LIVE, SILENT, IDLE = map(Health, (HealthState.LIVE, HealthState.SILENT, HealthState.IDLE))
FALLEN = np.concatenate([RISING, np.full(20, 20.0)])


def news(history, values=RISING, state=None, conditions=None, **fields):
    run = run_of({RETURN: values}, **fields)
    return [alert.kind for alert in history.news(run, state or health(run), conditions or {})]


def test_what_had_happened_is_no_news_unless_the_run_is_new():
    broken = {"values": np.append(FALLEN, [np.nan] * 3), "status": Status.FAILED, "conditions": {"a": True}}
    old = RunHistory(is_new=False)
    assert news(old, **broken) == news(old, **broken) == []
    assert news(RunHistory(is_new=True), **broken) == ["non_finite", "collapse", "failed", "condition"]


def test_a_collapse_is_told_once_and_an_earlier_one_never():
    history, late = RunHistory(is_new=False), RunHistory(is_new=False)
    assert [kind for end in range(30, 81) for kind in news(history, FALLEN[:end], LIVE)] == ["collapse"]
    assert [kind for end in range(70, 81) for kind in news(late, FALLEN[:end], LIVE)] == []


def test_lucky_first_episodes_and_one_bad_point_are_no_collapse():
    for values in np.append([59, 58, 57], RISING / 10), np.append(RISING, 20):
        history = RunHistory(is_new=True)
        assert [kind for end in range(8, len(values) + 1) for kind in news(history, values[:end], LIVE)] == []


def test_what_comes_and_goes_is_told_once():
    history = RunHistory(is_new=False)
    told = [news(history, state=SILENT if on else LIVE, conditions={"a": on}) for on in (False, True, False, True)]
    assert told == [[], ["silent", "condition"], [], []]


def test_a_condition_that_holds_when_it_is_added_waits_until_it_holds_anew():
    history = RunHistory(is_new=False)
    told = [news(history, conditions=each) for each in ({}, {"a": True}, {"a": False}, {"a": True})]
    assert told == [[], [], [], ["condition"]]


def test_a_resumed_run_can_end_again():
    history = RunHistory(is_new=False)
    statuses = Status.RUNNING, Status.FAILED, Status.RUNNING, Status.FAILED, Status.RUNNING, Status.STOPPED
    assert [news(history, status=status) for status in statuses] == [[], ["failed"], [], ["failed"], [], []]


def test_only_a_run_that_was_seen_to_grow_has_stopped_logging():
    ended, growing = RunHistory(is_new=False), RunHistory(is_new=False)
    assert news(ended, state=LIVE) + news(ended, state=IDLE) == []
    assert news(growing, RISING[:50], LIVE) + news(growing, state=IDLE) == ["idle"]
