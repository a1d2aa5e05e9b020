import threading

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest

import rollscope
from rollscope.core.formats.rollscope.signals_file import write_signals
from rollscope.core.formats.video.encoded import EncodedFrames
from rollscope.gui.widgets.dialogs import TextPrompt
from support.clips import number_in, write_clip
from support.episodes import numbered_signals, write_episode, write_returns
from support.filmed_runs import film, own, play, write_episodes, write_means
from support.live import age

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path):
    folder = write_returns(tmp_path / "logs/run", [*range(20), 2, *range(21, 41)])
    for step, frames in (500, 20), (2100, 30), (4000, 40):
        write_episode(folder, step, frames, b_frames=2)
    return folder


@pytest.fixture
def replay(open_window):
    def replay(folder):
        driver = open_window(folder)
        driver.window.focus_panel("replay")
        return driver, driver.panel("replay")

    return replay


def painted(view):
    image = view.grab(view.picture_rect().toRect()).toImage().convertToFormat(QImage.Format.Format_RGBX8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)


def number_on(panel):
    return number_in(painted(panel.screen_view))


def point_of(strip, frame):
    return QPoint(round(float(strip.x_of(frame))), strip.height() // 2)


def record(driver, folder, step, **options):
    write_episode(folder, step, **options)
    driver.workspace.rescan()
    driver.wait_until(lambda: driver.workspace.current.videos[-1].step == step)


def test_the_keys_of_a_video_editor_show_exactly_that_frame(replay, run):
    driver, panel = replay(run)
    driver.window.focus_panel("runs")
    driver.click(panel.transport.position)
    keys = ["Right", "Shift+Right", "End", "Right", "Left", "Shift+Left", "Left", "Home", "Left"]
    assert [driver.press(key) or number_on(panel) for key in keys] == [1, 11, 39, 39, 38, 28, 27, 0, 0]

    driver.press("Shift+Right", "I", "Shift+Right", "O")
    assert panel.playhead.marked == range(10, 21)
    seen = []
    panel.playhead.changed.connect(lambda: seen.append(panel.playhead.frame))
    QTest.keyClick(panel.screen_view, Qt.Key.Key_J)
    driver.wait_until(lambda: len(seen) > 15)
    assert panel.playhead.heading == -1
    driver.press("K")
    assert set(seen) <= set(range(10, 21))
    assert number_on(panel) == panel.playhead.frame

    driver.press("X", "End", "Shift+Left", "Space")
    driver.wait_until(lambda: not panel.playhead.playing)
    driver.settle()
    assert number_on(panel) == 39


def test_frame_i_has_the_action_chosen_in_it_and_the_reward_for_that_action(replay, run):
    driver, panel = replay(run)
    signals = panel.signals

    def shown():
        taken = [(each.name, each.text) for each in signals.action.readings if each.stands_out]
        values = [track.value_text for track in signals.tracks.values()]
        return number_on(panel), *values, taken, signals.observation.readings[0].text, signals.counters.readings[0].text

    assert list(signals.tracks) == ["Reward", "Return so far", "Value estimate"]
    assert shown() == (0, "10", "0", "100", [("left", "80.0%")], "0", "0")
    driver.click(signals.tracks["Reward"], point_of(signals.tracks["Reward"], 2))
    assert shown() == (2, "12", "21", "102", [("right", "80.0%")], "2", "0")
    driver.click(panel.seek_bar, point_of(panel.seek_bar, 39))
    assert shown() == (39, "–", "1,131", "139", [], "39", "3")
    assert "terminated" in signals.action.readings[0].name


def header_of(panel):
    return panel.header.kind.text(), panel.header.position.text(), panel.header.run_name.text()


def test_a_click_on_a_dip_opens_the_nearest_episode_and_says_how_near(replay, run):
    driver, panel = replay(run)
    driver.click_curve("episode/return", 2000, 10)
    assert (panel.chooser.currentText(), panel.playhead.count) == ("Step 2,100", 30)
    assert header_of(panel) == ("Evaluation", "100 steps after the cursor", "run")
    assert panel.remark.text().endswith("was not recorded. This is the nearest evaluation.")
    assert not driver.plot("episode/return").marks
    assert not panel.unaligned.isVisible()
    driver.press("Right", "Right")
    assert number_on(panel) == 2

    driver.press("Alt+Left")
    assert (panel.header.position.text(), panel.playhead.count, number_on(panel)) == ("at the cursor", 20, 0)
    assert not panel.remark.isVisible()
    panel.chooser.setFocus()
    driver.press("End")
    assert (driver.workspace.cursor.moment.step, panel.playhead.count) == (4000, 40)


def test_an_unaligned_episode_says_so_until_the_factor_is_given(replay, tmp_path):
    run = write_returns(tmp_path / "run", range(41))
    for step in 500, 1000:
        age(write_clip(run / f"agent-step-{step}-to-step-{step + 5}.mp4", 5))
    driver, panel = replay(run)
    driver.click_curve("episode/return", 2000, 20)
    assert panel.unaligned.isVisible()
    assert "cursor" not in panel.header.position.text()
    driver.click(panel.unaligned.button)
    driver.type(driver.dialog(TextPrompt).field, "4")
    driver.press("Return")
    assert not panel.unaligned.isVisible()
    assert (panel.chooser.currentText(), *header_of(panel)) == ("Step 500", "Video", "at the cursor · by user", "run")


def test_a_click_leads_to_a_video_in_a_sibling_folder_and_says_how_it_was_placed(replay, tmp_path):
    episodes = play(4, 1000)
    write_episodes(tmp_path / "runs" / "X", episodes, num_envs=4)
    for number in 1, 27:
        film(tmp_path / "videos" / "X" / f"rl-video-episode-{number}.mp4", own(episodes)[number].length + 1)
    driver, panel = replay(tmp_path / "runs")
    driver.click_curve("charts/episodic_return", own(episodes)[26].step, own(episodes)[26].length)
    assert not panel.unaligned.isVisible()
    assert panel.chooser.currentText() == "Episode 27"
    assert panel.header.position.text().endswith("the cursor · by log")
    assert panel.header.kind.text() == "Training episode"


def test_align_applies_to_every_selected_run_that_evidence_does_not_place(replay, tmp_path):
    for name in "a", "b":
        film(write_means(tmp_path / "runs" / name) / "clip_3.mp4")
    film(write_means(tmp_path / "runs" / "c", n_envs=2) / "rl-video-step-50-to-step-52.mp4")
    driver, panel = replay(tmp_path / "runs")
    driver.click(panel.unaligned.button)
    driver.type(driver.dialog(TextPrompt).field, "1000")
    driver.press("Return")
    cursor, runs = driver.workspace.cursor, driver.workspace.runs.values()
    assert {run.name: cursor.episode(run).step for run in runs} == {"a": 3000, "b": 3000, "c": 100}


def test_new_episodes_play_by_themselves_but_never_take_the_place_of_one_in_use(replay, run):
    driver, panel = replay(run)
    assert not panel.playhead.playing
    record(driver, run, 5000, frames=8, durations=[100] * 8)
    driver.wait_until(lambda: panel.playhead.count == 8)
    assert panel.playhead.playing

    driver.press("Right", "Right")
    record(driver, run, 6000, frames=9, durations=[100] * 9)
    driver.settle()
    assert (panel.chooser.currentText(), number_on(panel), panel.playhead.playing) == ("Step 5,000", 2, False)
    assert panel.newer.isVisible()
    driver.click(panel.newer)
    assert panel.chooser.currentText() == "Step 6,000"
    assert not panel.newer.isVisible()


def test_scrubbing_skips_frames_and_decodes_none_on_the_gui_thread(replay, run, monkeypatch):
    driver, panel = replay(run)
    asked, decode = [], EncodedFrames._frame
    monkeypatch.setattr(
        EncodedFrames, "_frame", lambda self, at: asked.append((at, threading.current_thread())) or decode(self, at)
    )
    for frame in range(1, 35):
        panel.playhead.seek(frame)
    driver.settle()
    assert [frame for frame, _ in asked] == [1, 34]
    assert threading.main_thread() not in [thread for _, thread in asked]
    assert number_on(panel) == 34


def test_zoom_keeps_pixels_sharp_and_the_point_under_the_pointer_still(replay, run):
    driver, panel = replay(run)
    view = panel.screen_view
    driver.press("Right")
    assert len(np.unique(painted(view)[2:-2, 2:-2, 0])) <= len(np.unique(view.frame))
    fitted, pointer = view.picture_rect(), QPointF(view.width() * 0.4, view.height() / 2)
    view.zoom_by(4, pointer)
    zoomed = view.picture_rect()
    assert pointer.x() - zoomed.left() == pytest.approx(4 * (pointer.x() - fitted.left()))
    driver.drag(view, QPoint(50, 50), QPoint(70, 40))
    driver.press("Right")
    assert view.picture_rect() == zoomed.translated(20, -10)
    driver.press("0")
    assert view.picture_rect() == fitted


def test_a_frame_and_a_marked_range_are_saved(replay, run, tmp_path):
    driver, panel = replay(run)
    bar = panel.seek_bar
    driver.drag(bar, point_of(bar, 12), point_of(bar, 17), Qt.KeyboardModifier.ShiftModifier)
    driver.command("replay.save_frame")
    driver.answer_file_dialog(tmp_path / "frame.png")
    with Image.open(tmp_path / "frame.png") as picture:
        assert number_in(np.asarray(picture)) == 17
    for name in "clip.mp4", "clip.gif":
        driver.command("replay.save_clip")
        driver.answer_file_dialog(tmp_path / name)
        with rollscope.open_video(tmp_path / name) as clip:
            assert list(map(number_in, clip)) == list(range(12, 18))


def test_a_cancelled_save_leaves_no_file(replay, run, tmp_path, monkeypatch):
    driver, _ = replay(run)
    decode = EncodedFrames._frame

    def cancel_half_way(self, frame):
        if frame == 20:
            cancelled = threading.Event()
            driver.shell.jobs.post(lambda: driver.window.status.cancel() or cancelled.set())
            cancelled.wait(60)
        return decode(self, frame)

    monkeypatch.setattr(EncodedFrames, "_frame", cancel_half_way)
    driver.command("replay.save_clip")
    (tmp_path / "out").mkdir()
    driver.answer_file_dialog(tmp_path / "out/clip.mp4")
    assert list((tmp_path / "out").iterdir()) == []


def test_what_is_missing_or_damaged_is_named(replay, run, tmp_path):
    write_signals(run / "eval-step-4000.npz", numbered_signals(7))
    age(run)
    driver, panel = replay(run)
    assert "eval-step-4000.npz" in panel.no_signals.text()
    assert (panel.signals.isVisible(), number_on(panel)) == (False, 0)

    driver.drop(write_returns(tmp_path / "bare", range(5)))
    driver.workspace.selection.make_current(driver.run_named("bare").id)
    driver.settle()
    assert panel.placeholder.label.text().startswith("bare has no recorded episode")
    assert not driver.shell.commands.action("replay.play").isEnabled()

    driver.workspace.stop()  # so that the list of episodes is out of date, as it is between two looks at a folder
    driver.workspace.selection.make_current(driver.run_named("run").id)
    (run / "eval-step-2100.mp4").unlink()
    (run / "eval-step-500.mp4").write_bytes(b"no video" * 100)
    driver.settle()
    for name in "eval-step-2100.mp4", "eval-step-500.mp4":
        driver.press("Alt+Left")
        assert name in panel.screen_view.message
        assert panel.screen_view.frame is None
    driver.press("Alt+End", "Right")
    assert number_on(panel) == 1


def test_the_frame_and_the_speed_come_back_at_the_next_launch(replay, open_window, run):
    driver, _ = replay(run)
    driver.press("Alt+Left", "Shift+Right", "]")
    driver.window.close()
    panel = open_window().panel("replay")
    assert (panel.chooser.currentText(), number_on(panel), panel.transport.speed.value) == ("Step 2,100", 10, 2)
    assert panel.minimumSizeHint().width() <= 300


def test_pictures_that_were_made_ahead_are_those_of_the_playhead(replay, run):
    driver, panel = replay(run)
    playhead, at_once = panel.playhead, []
    panel._clock.set_stopped(True)
    playhead.mark(5, 25)
    playhead.play()
    for _ in range(30):
        playhead.advance(playhead.seconds_to_next_frame + 1e-6)
        at_once.append(number_in(panel.screen_view.frame) == playhead.frame)
        driver.wait_until(lambda: not driver.shell.jobs.busy)
        assert number_on(panel) == playhead.frame
    assert all(at_once[1:])
    playhead.seek(3)
    driver.settle()
    assert number_on(panel) == 3
