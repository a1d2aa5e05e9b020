from types import SimpleNamespace

import pytest

from rollscope.core.base import thrift as thrift_module
from rollscope.core.base.gate import PaintGate
from rollscope.core.base.thrift import DRAWING_SHARE, MOST_STRETCH, Thrift


@pytest.mark.parametrize(("cost_s", "settles_at_s"), [(0.001, 0.04), (0.012, 0.012 / DRAWING_SHARE), (1, 0.16)])
def test_updates_slow_down_until_training_has_its_share_and_recover_after_it(monkeypatch, cost_s, settles_at_s):
    clock, gate = SimpleNamespace(now=0.0), PaintGate()
    monkeypatch.setattr(thrift_module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    thrift = Thrift(gate)
    for _ in range(300):
        thrift.note_training()
        clock.now += (wait_s := thrift.stretched(0.04))
        gate.closed_s += cost_s
    assert wait_s == pytest.approx(settles_at_s, rel=0.02)
    assert wait_s <= 0.04 * MOST_STRETCH
    clock.now += 5
    assert thrift.stretched(0.04) == 0.04
