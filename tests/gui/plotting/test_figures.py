import csv
import shutil

import pytest
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog

from rollscope.core.analysis.curves.axes import TagAxis
from rollscope.core.analysis.curves.smoothing import Smoothing
from rollscope.core.commands import run_command
from rollscope.gui.plotting.figure_dialog import FigureDialog
from support.simple_logs import write_run

pytestmark = pytest.mark.slow


def save(ui, path):
    ui.click(ui.dialog(FigureDialog).numbers_button if path.suffix == ".csv" else ui.dialog(FigureDialog).save_button)
    ui.answer_file_dialog(path)
    return path


def test_a_figure_is_saved_with_the_view_and_made_again_byte_for_byte(open_window, tmp_path, capsys):
    project = tmp_path / "project"
    for env in "Ant-v4", "Hopper-v4":
        for lr in 1, 2:
            for seed in range(3):
                curve = [lr * step + seed for step in range(6 if seed == 1 else 11)]
                write_run(project / f"logs/{env}_{lr}_{seed}", {"return": curve}, {"env": env, "lr": lr, "seed": seed})
    ui = open_window(project / "logs")
    ui.workspace.selection.show([ui.run_named("Ant-v4_1_2").id], False)
    ui.command("figure.export")
    form = ui.dialog(FigureDialog).form
    form.add_panes("Each environment · return")
    ui.wait_until(lambda: not ui.dialog(FigureDialog).busy)
    form.panes.setCurrentRow(0)
    ui.type(form.limits["y"][1], "abc")
    ui.wait_until(lambda: "Cannot read" in ui.dialog(FigureDialog).message.text())
    ui.type(form.limits["y"][1], "0.5k")
    ui.type(form.pane_fields["y_label"], r"$\beta$")
    form.maths.setChecked(True)
    form.counts.setChecked(False)
    form.move_entry(1)
    form._ask_for_colour()
    ui.dialog(QColorDialog).setCurrentColor(QColor("#123456"))
    ui.dialog(QColorDialog).accept()
    ui.wait_until(lambda: not ui.dialog(FigureDialog).busy)
    drawing = save(ui, tmp_path / "window.svg").read_text()
    assert [text for text in (">Ant-v4<", ">Hopper-v4<", ">500<", "β", "#123456") if text not in drawing] == []
    assert ("(n=" in drawing, ">n=" in drawing) == (False, False)
    assert drawing.rindex(">2<") < drawing.rindex(">1<")  # the legend comes last
    save(ui, tmp_path / "window.pdf")
    ui.dialog(FigureDialog).reject()
    ui.command("views.save")
    ui.answer_file_dialog(project / "paper.rollscope")

    view = shutil.copytree(project, tmp_path / "moved") / "paper.rollscope"
    for suffix in "svg", "pdf":
        assert run_command("figure", [str(view), "--out", str(tmp_path / f"again.{suffix}")]) == 0
        assert (tmp_path / f"again.{suffix}").read_bytes() == (tmp_path / f"window.{suffix}").read_bytes()
    shutil.rmtree(tmp_path / "moved/logs/Ant-v4_2_0")
    for more, cause in (["--name", "loss"], "'Ant-v4 · return'"), ([], "Ant-v4_2_0"):
        with pytest.raises(SystemExit):
            run_command("figure", [str(view), "--out", str(tmp_path / "no.pdf"), *more])
        assert cause in capsys.readouterr().err


@pytest.mark.parametrize("x", [[10, 1000, 100, 1], [1, 1, 10, 10]], ids=["scattered", "bunched"])
def test_points_stay_points_on_a_log_axis(open_window, tmp_path, x):
    ui = open_window(write_run(tmp_path / "run", {"return": [1, 3, 5, 7], "x": x}))
    ui.panel("curves").view.change_style("return", axis=TagAxis("x"), log_x=True, smoothing=Smoothing())
    ui.command("figure.export")
    chart = ui.dialog(FigureDialog).form._chart
    ((entry,), axes) = chart.panes[0].entries, chart.panes[0].axes
    assert (axes.x_label, axes.log_x, entry.joined) == ("x", True, x[0] == x[1])
    rows = list(csv.reader(save(ui, tmp_path / "numbers.csv").read_text().splitlines()))[1:]
    means = [(1, 2), (10, 6)] * entry.joined
    assert [(float(row[2]), float(row[3])) for row in rows] == means + sorted(zip(x, [1, 3, 5, 7], strict=True))
