import pytest

from rollscope.core.recording.run_folder import RunWriter
from rollscope.core.recording.run_lock import RunLock
from rollscope.core.runs import StepUnit
from support.clips import numbered_frames
from support.episodes import numbered_signals


@pytest.mark.slow
def test_a_superseded_episode_plays_when_asked_for_and_is_never_the_best(open_window, tmp_path):
    def play(writer, step, frames):
        writer.log_episode(step, frames, frames, True, {})
        writer.log_video("eval", numbered_frames(frames), step, 30, numbered_signals(frames - 1))

    writer = RunWriter.create(tmp_path, StepUnit.ENV_STEP)
    play(writer, 10, 3)
    sizes = writer.log_sizes()
    play(writer, 30, 9)
    writer.close()
    writer = RunWriter.rewind(RunLock(tmp_path), sizes, 11)
    play(writer, 20, 5)
    writer.close()

    driver = open_window(tmp_path)
    panel, replay = driver.panel("episodes"), driver.window.panels["replay"]
    assert "; 2 superseded by a resume" in panel.caption.text()
    assert replay.screen_view.video.step == 20
    driver.command("episodes.best")
    assert driver.workspace.cursor.moment.step == 20

    strip = panel.filmstrip
    driver.click(strip, strip.visualRect(strip.model().index(2)).center())
    assert (replay.screen_view.video.step, replay.screen_view.video.superseded) == (30, True)
    assert replay.chooser.currentText().startswith("Superseded · Step 30")
    assert dict(zip(*panel.table.cells(panel.table.selected_rows), strict=True))["Superseded"] == "by resume 1"
