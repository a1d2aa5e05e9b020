from types import SimpleNamespace

import pytest

from rollscope.core.base import refresh_throttle as thrift_module
from rollscope.core.base.paint_gate import PaintGate
from rollscope.core.base.refresh_throttle import DRAWING_SHARE, MOST_STRETCH, NewsPace, RefreshThrottle


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(thrift_module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


@pytest.mark.parametrize(("cost_s", "settles_at_s"), [(0.001, 0.04), (0.012, 0.012 / DRAWING_SHARE), (1, 0.16)])
def test_updates_slow_down_until_training_has_its_share_and_recover_after_it(clock, cost_s, settles_at_s):
    thrift = RefreshThrottle(gate := PaintGate())
    for _ in range(300):
        thrift.note_training()
        clock.now += (wait_s := thrift.stretched(0.04))
        gate.closed_s += cost_s
    assert wait_s == pytest.approx(settles_at_s, rel=0.02)
    assert wait_s <= 0.04 * MOST_STRETCH
    clock.now += 5
    assert thrift.stretched(0.04) == 0.04


@pytest.mark.parametrize(
    ("drawn_s", "loading", "training", "interval_s"),
    [
        (0.01, True, True, 0.25),
        (0.2, False, False, 0.25),
        (0.06, False, True, 0.5),
        (0.5, False, True, 1),
        (0.5, True, True, 2),
        (3, True, False, 5),
    ],
)
def test_news_waits_until_the_drawing_of_the_last_is_paid_for(clock, drawn_s, loading, training, interval_s):
    pace = NewsPace(gate := PaintGate())
    gate.closed_s += 100
    assert pace.wait_s(loading=loading, training=training) == 0
    pace.note_taken()
    gate.closed_s += drawn_s
    clock.now += drawn_s
    assert pace.wait_s(loading=loading, training=training) == pytest.approx(interval_s - drawn_s)
    clock.now += interval_s
    assert pace.wait_s(loading=loading, training=training) == 0
