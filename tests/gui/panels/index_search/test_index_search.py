import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from rollscope.core.index_search.datasets.store import list_datasets
from rollscope.core.runs import Status
from rollscope.gui.panels.index_search.settings_dialog import SearchSettingsDialog
from rollscope.gui.widgets.dialogs import TextPrompt
from support.band_sets import QUICK, files_of, small_tiles, stored, write_zip
from support.training_ui import answer, fill, open_form, row_in_state, shown_dialog

pytestmark = pytest.mark.slow


def reply(driver, text=None):
    """Gives what the question says to it, if it stays open."""
    question = shown_dialog(driver, TextPrompt)
    if text is not None:
        question.field.setText(text)
    question.accept()
    complaint = question.error.text()
    driver.settle()
    return complaint


def figures(inspector, side):
    return [float(label.text()) for label in inspector.figures[side].values()]


def test_from_a_drop_to_a_search_that_is_resumed_after_a_relaunch(open_window, tmp_path):
    driver = open_window()
    panel = driver.window.panels["index_search"]
    driver.drop(write_zip(tmp_path / "fields.zip", files_of(small_tiles())))
    reply(driver)
    assert panel.is_shown
    assert (panel.dataset.currentText(), driver.workspace.roots) == ("fields", ())

    driver.command("search.settings")
    fill(driver, settings := driver.dialog(SearchSettingsDialog), QUICK)
    settings.accept()
    panel.duration.setCurrentText("Other…")
    panel.duration.activated.emit(panel.duration.currentIndex())
    reply(driver, "3 h")
    panel.controls.start.click()
    driver.wait_until(lambda: panel.searches.report and panel.searches.report.iteration > 2)
    panel.controls.stop.click()
    folder = panel.searches.shown.folder
    row_in_state(driver, folder, Status.STOPPED)
    driver.settle()
    page, last = panel.search_page, panel.searches.report
    table, tree = page.findings.table, page.findings.tree
    assert [row.title for row in table.rows] == ["1", "2", "3", "4", "5", "Best band", "Best ND"]
    assert figures(page.inspector, 0)[0] == pytest.approx(last.best[0].auc, abs=1e-4)
    table.selectRow(6)
    driver.settle()
    assert page.inspector.field.text() == "(c3 − c1) / (c3 + c1)"

    def visits():
        return sum(int(tree.topLevelItem(row).text(1).replace(",", "")) for row in range(tree.topLevelItemCount()))

    assert visits() == last.iteration * QUICK["simulations"]
    tree.topLevelItem(0).setExpanded(True)
    opened = tree.topLevelItem(0).text(0)
    page.slider.setValue(2)
    driver.settle()
    assert visits() == 2 * QUICK["simulations"]
    (item,) = [item for item in map(tree.topLevelItem, range(tree.topLevelItemCount())) if item.isExpanded()]
    assert item.child(0).text(0).startswith(f"{opened} ")

    fork = open_form(driver, "checkpoint.fork")
    assert {"exploration", "max_length", "dataset"} & fork.form.fields.keys() == {"exploration"}
    fork.reject()

    driver.window.close()
    driver = open_window()
    panel = driver.window.panels["index_search"]
    driver.wait_until(panel.controls.resume.isVisible)
    panel.controls.resume.click()
    driver.wait_until(lambda: panel.searches.report and panel.searches.report.iteration > last.iteration)
    assert (panel.searches.shown.folder, panel.duration.currentText()) == (folder, "3 h")
    assert panel.searches.shown.recipe.stop == {"time_total_s": 3 * 3600}
    assert panel.searches.report.scored > last.scored


@pytest.mark.input_devices
def test_typing_thresholding_copying_and_saving(open_window, tmp_path):
    stored(tiles := small_tiles())
    driver = open_window()
    inspector = driver.panel("index_search").search_page.inspector
    driver.command("dataset.name_bands")
    assert "cannot name" in reply(driver, "blue, 2nd")
    reply(driver, "blue, red, green, nir")
    driver.window.activateWindow()
    driver.type(inspector.field, "red / swir")
    driver.press("Return")
    assert (inspector.field.selectedText(), inspector.mistake.isVisible()) == ("swir", True)

    driver.type(inspector.field, "red / nir")
    auc, precision, recall, best_f1 = figures(inspector, 0)
    assert auc > 0.97
    assert "≤" in inspector.rule.text()
    outcome = inspector.pictures.views[-1].frame
    inspector.slider.setValue(inspector.slider.maximum())
    _, lax_precision, lax_recall, f1 = figures(inspector, 0)
    assert (lax_recall, lax_precision < precision, recall < 1, f1 < best_f1) == (1, True, True, True)
    assert (inspector.pictures.views[-1].frame != outcome).any()

    for kind, text in (
        ("text", "red / nir"),
        ("numpy", "bands[1] / bands[3]"),
        ("latex", r"\frac{\mathrm{red}}{\mathrm{nir}}"),
    ):
        driver.command(f"expression.copy_{kind}")
        assert QApplication.clipboard().text() == text
    inspector.tile.show_value(4)
    assert inspector.tile.currentText() == "tile_04 (held out)"
    driver.command("expression.save")
    driver.answer_file_dialog(tmp_path / "ratio.npy")
    np.testing.assert_allclose(np.load(tmp_path / "ratio.npy"), tiles[4][1][1] / tiles[4][1][3], rtol=1e-6)


def test_keeping_datasets(open_window, tmp_path):
    driver = open_window()
    panel = driver.panel("index_search")
    assert panel.placeholder.isVisible()
    driver.command("dataset.sample")
    cube = np.arange(64).reshape(4, 4, 4)
    driver.drop(write_zip(tmp_path / "cube.zip", {"images/a.npy": cube, "masks/a.npy": np.eye(4)}))
    assert "named “sample” already" in reply(driver, "sample")
    reply(driver, "<b>cube")
    answer(driver, "Bands last")
    driver.settle()
    assert "Too few tiles" in panel.search_page.inspector.note.text()

    panel.tabs.setCurrentIndex(1)
    driver.settle()
    page = panel.datasets_page
    assert page.table.cells(page.table.selected_rows)[1][:5] == ["<b>cube", 4, 1, 64 * 8 + 16, 25]
    assert page.pictures.views[1].frame.shape == (4, 4, 3)
    driver.command("dataset.rename")
    reply(driver, "cube")
    assert panel.dataset.currentText() == "cube"
    driver.command("dataset.remove")
    answer(driver, "Remove")
    driver.settle()
    assert [dataset.name for dataset in list_datasets()[0]] == [row.name for row in page.table.rows] == ["Sample"]
    assert page.pictures.views[1].frame.shape == (64, 64, 3)
