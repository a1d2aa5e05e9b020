import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from support.teams import team_run

pytestmark = pytest.mark.slow


def test_each_agent_has_a_lane_counters_and_a_what_if(open_window, tmp_path):
    driver = open_window(team_run(tmp_path / "run").path)
    counters = driver.panel("counters")
    assert [(tile.tag, tile.value) for tile in counters.tiles.tiles] == [("counters/answers", 7)]
    assert (counters.agents.rows["late"]["answers"], counters.agents.rows["7"]) == (4, {"return": -6})

    replay = driver.panel("replay")
    replay.playhead.seek(1)
    lanes = replay.signals.lanes
    assert list(lanes) == ["early", "late", "7"]
    assert (lanes["late"].readings(), lanes["7"].readings()[1].split()[1]) == (["absent"], "-1")
    replay.playhead.seek(2)
    QTest.mouseClick(lanes["late"], Qt.MouseButton.LeftButton, pos=QPoint(20, 5))
    assert (replay.signals.action.accessibleName(), replay.playhead.frame) == ("Action of late", 2)
    assert [each.text for each in replay.signals.action.readings].count("0.0%") == 1

    driver.command("rollout.what_if")
    dialog = driver.dialog()
    assert (dialog.agent.value, dialog.action.count()) == ("late", 2)
    dialog.agent.setFocus()
    driver.press("Down")
    dialog.numbers[""].setText("1.9, 1.1")
    dialog.trust.setChecked(True)
    driver.click(dialog.start_button)
    driver.settle()
    comparison = driver.window.panels["side_by_side"].comparison
    assert comparison.divergence == 2
    assert comparison.episodes[1].signals.actions["7"][2] == pytest.approx([1.9, 1.1])
