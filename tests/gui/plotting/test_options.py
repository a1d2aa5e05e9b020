import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QImage
from safetensors.numpy import save_file

from rollscope.core.analysis.curves.axes import TagAxis
from rollscope.core.analysis.curves.smoothing import Smoothing
from rollscope.gui.plotting.options_popup import OptionsPopup
from support.live import age
from support.simple_logs import write_run
from support.window import card_for

pytestmark = pytest.mark.slow


@pytest.mark.input_devices
def test_a_plot_takes_its_own_axes_and_limits_and_a_view_brings_them_back(open_window, tmp_path):
    curves = {"loss": 1000 / np.arange(1, 101), "updates": np.arange(1, 101) * 10}
    driver = open_window(write_run(tmp_path / "run", curves))
    board, graph, other = driver.panel("curves"), driver.plot("loss"), driver.plot("updates")
    untouched = other.projection
    card_for(board, "loss").options_button.click()
    popup = driver.dialog(OptionsPopup)
    popup.axis.showPopup()
    popup.axis.hidePopup()
    popup.axis.setCurrentText("updates")
    popup.axis.activated.emit(popup.axis.currentIndex())
    for name in "log_x", "log_y":
        popup.switches[name].click()
    low, high = popup.limits["y"]
    driver.type(low, "0")
    driver.press("Return")
    assert "above 0" in popup.complaint.text()
    driver.type(low, "1")
    driver.type(high, "10k")
    driver.press("Escape")
    assert (graph.axis, graph.projection.y, other.projection) == (TagAxis("updates"), (0, 4), untouched)
    assert graph.projection.x_at(graph.projection.area.center().x()) == pytest.approx(100)

    driver.click_curve("loss", 50, 200)
    assert driver.workspace.cursor.moment.step == 400
    left, right = graph.projection.x
    driver.drag(graph, graph.rect().center(), graph.rect().center() + QPoint(60, 0))
    assert graph.projection.x[0] < left
    assert graph.projection.x[1] / graph.projection.x[0] == pytest.approx(right / left)

    driver.command("size.large")
    driver.command("views.save")
    driver.answer_file_dialog(tmp_path / "look.rollscope")
    saved = board.view.state()
    board.view.reset_style("loss")
    assert graph.plot_style == board.view.style
    driver.drop(tmp_path / "look.rollscope")
    assert board.view.state() == saved


def test_episodes_that_share_a_step_are_points_and_the_marks_are_explained_once(open_window, tmp_path):
    run = tmp_path / "run"
    run.mkdir()
    rows = (f'{{"step": {step}, "episode/return": {value}}}\n' for step in (100, 200, 300) for value in (0, 10, 80))
    (run / "metrics.jsonl").write_text("".join(rows))
    save_file({"weight": np.ones(2)}, run / "checkpoint_200.safetensors")
    age(run)
    driver = open_window(run)
    board, graph = driver.panel("curves"), driver.plot("episode/return")
    board.view.change_style(smoothing=Smoothing())
    driver.settle()
    image = graph.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)

    def has_ink(x, y):
        return image.pixelColor(driver.point_on(graph, x, y)).hsvSaturation() > 90

    assert [has_ink(200, y) for y in (80, 55, 30, 20, 10)] == [True, False, True, False, True]

    board.view.change_style(x_limits=(1000, 2000))
    driver.settle()
    assert graph.projection.x == (1000, 2000)
    assert graph.grab().toImage() != image
    board.view.change_style(x_limits=(None, None))

    assert board.hint.isVisible()
    driver.click_curve("episode/return", 200, 80)
    assert not board.hint.isVisible()
    driver.window.close()
    assert not open_window(run).panel("curves").hint.isVisible()
