from types import SimpleNamespace

import pytest

from rollscope.core.base import paint_gate, refresh_throttle
from rollscope.core.base.paint_gate import PaintGate
from rollscope.core.base.refresh_throttle import DRAWING_SHARE, RefreshThrottle


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    for module in paint_gate, refresh_throttle:
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


@pytest.mark.parametrize(("cost_s", "settles_at_s"), [(0.001, 0.04), (0.012, 0.012 / DRAWING_SHARE), (1, 0.16)])
def test_updates_slow_down_until_training_has_its_share_and_recover_after_it(clock, cost_s, settles_at_s):
    throttle = RefreshThrottle(0.04, 0.04, gate=(gate := PaintGate()))
    for _ in range(300):
        gate.note_training()
        clock.now += (wait_s := throttle.next_interval_s())
        gate.closed_s += cost_s
    assert wait_s == pytest.approx(settles_at_s, rel=0.02)
    clock.now += 5
    assert throttle.next_interval_s() == 0.04


def test_workers_give_way_now_and_then_but_only_to_a_window(clock):
    gate, naps = PaintGate(), []
    paint_gate.time.sleep = lambda _: naps.append(round(clock.now * 1000))
    for number in range(40):
        clock.now, gate.closed_s = number * 0.002, number >= 30
        gate.give_way()
    assert naps == [60, 66, 72, 78]


def test_one_costly_frame_is_spread_over_the_refreshes_around_it(clock):
    throttle, waits_s = RefreshThrottle(0.04, 0.04, 0.12, gate := PaintGate()), []
    for number in range(100):
        gate.note_training()
        waits_s.append(throttle.next_interval_s())
        clock.now += waits_s[-1]
        gate.closed_s += 0.04 if number == 50 else 0.004
    assert 0.04 < max(waits_s) < 0.05


@pytest.mark.parametrize(
    ("drawn_s", "loading", "training", "interval_s"),
    [
        (0.01, True, True, 0.1),
        (0.024, False, False, 0.2),
        (0.2, False, False, 0.25),
        (0.06, False, True, 0.5),
        (0.5, False, True, 1),
        (0.5, True, True, 2),
        (3, True, False, 5),
    ],
)
def test_news_waits_until_the_drawing_of_the_last_is_paid_for(clock, drawn_s, loading, training, interval_s):
    throttle = RefreshThrottle(0.1, 0.25, 0.12, gate := PaintGate())
    if training:
        gate.note_training()
    gate.closed_s += 100
    assert throttle.wait_s(loading=loading) == 0
    throttle.note_refresh()
    gate.closed_s += drawn_s
    clock.now += drawn_s
    assert throttle.wait_s(loading=loading) == pytest.approx(interval_s - drawn_s)
    clock.now += interval_s
    assert throttle.wait_s(loading=loading) == 0
