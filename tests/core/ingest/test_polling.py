from types import SimpleNamespace

import pytest

from rollscope.core.base.paint_gate import PaintGate
from rollscope.core.base.refresh_throttle import RefreshThrottle
from rollscope.core.ingest import polling
from rollscope.core.ingest.polling import POLL_S, QUICK_POLL_S, PollPace


@pytest.mark.parametrize(("cost_s", "live_s"), [(0.001, QUICK_POLL_S), (0.01, 0.2), (0.1, POLL_S)])
def test_polls_quicken_while_files_change_if_they_are_cheap(monkeypatch, cost_s, live_s):
    clock = SimpleNamespace(now=0.0, used=0.0)
    monkeypatch.setattr(polling, "time", SimpleNamespace(monotonic=lambda: clock.now, thread_time=lambda: clock.used))
    monkeypatch.setattr(polling, "RefreshThrottle", lambda *limits: RefreshThrottle(*limits, gate=PaintGate()))
    pace = PollPace()

    def poll(after_s, has_changes):
        clock.now, clock.used = clock.now + after_s, clock.used + cost_s
        return pace.next_interval_s(has_changes)

    assert [poll(1, False), poll(1, True), poll(0.1, False), poll(2, False)] == pytest.approx(
        [POLL_S, live_s, live_s, POLL_S]
    )
