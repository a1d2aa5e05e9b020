import threading

import pytest

from rollscope.core.analysis.curves.plots import Plot
from rollscope.core.workspace import grouper
from rollscope.gui.plotting import board
from rollscope.gui.plotting.painting import canvas
from rollscope.gui.plotting.painting.lines import groups_of
from support.simple_logs import write_run


@pytest.mark.slow
def test_many_runs_all_end_up_drawn_and_no_plot_goes_through_them_on_the_gui_thread(open_window, tmp_path, monkeypatch):
    for module in grouper, board:
        monkeypatch.setattr(module, "MOST_RUNS_WHILE_LOADING", 2)
    monkeypatch.setattr(canvas, "THRONG", 2)
    threads, series_of = set(), Plot.series_of

    def noting(plot, run):
        threads.add(threading.current_thread())
        return series_of(plot, run)

    monkeypatch.setattr(Plot, "series_of", noting)
    for lr in 1, 2:
        for seed in range(3):
            write_run(tmp_path / f"sweep/lr={lr}_s{seed}", {"return": [lr, seed]}, {"lr": lr, "seed": seed})
    ui = open_window(tmp_path / "sweep")
    assert threads
    assert threading.main_thread() not in threads
    graph = ui.plot("return")
    assert (len(graph.traces), len(groups_of(graph.traces)), graph.canvas.unfinished) == (6, 2, False)
