from itertools import groupby

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PySide6.QtCore import QPoint, QSize
from PySide6.QtGui import QCursor

from rollscope.core.analysis.curves.plots import Plot, Section
from rollscope.core.workspace.plots.view import PlotSize
from rollscope.gui.plotting.grid_layout import lay_out
from support.simple_logs import write_run

COUNTS = st.lists(st.integers(1, 9), min_size=4, max_size=6)


def laid_out(counts, room, size=PlotSize.MEDIUM):
    sections = [
        Section(f"s{number}", tuple(Plot.of_tag(f"s{number}/{each}") for each in range(count)), f"s{number}")
        for number, count in enumerate(counts)
    ]
    return lay_out(sections, lambda _: False, room, size)


@given(COUNTS, st.integers(200, 3800), st.sampled_from(PlotSize))
def test_every_row_fills_the_width_and_nothing_overlaps(counts, width, size):
    layout = laid_out(counts, QSize(width, 580), size)
    cards = list(layout.cards.values())
    assert len(cards) == sum(counts)
    for _, row in groupby(cards, key=lambda card: card.top()):
        assert width - 30 < list(row)[-1].right() < width
    places = cards + [place for _, place in layout.headers.values()]
    assert not any(one.intersects(other) for number, one in enumerate(places) for other in places[:number])


@given(COUNTS, st.integers(620, 1360))
@example([1, 4, 9, 9], 950)
def test_a_laptop_shows_four_whole_plots_under_the_legend(counts, width):
    whole = [card for card in laid_out(counts, QSize(width, 580)).cards.values() if card.bottom() < 580]
    assert len(whole) >= 4


def test_plots_grow_on_a_very_wide_screen():
    assert min(card.width() for card in laid_out([2, 5, 1, 11], QSize(3380, 2000)).cards.values()) > 500


def write_seeds(folder, env, **more):
    for lr in 1, 2:
        for seed in range(2):
            curves = {"episode/return": [seed, lr, 5], "loss/a": [1, 2], "loss/b": [2, 1]} | more
            write_run(folder / f"{env}_{lr}_{seed}", curves, {"env_id": env, "lr": lr, "seed": seed})


def places(board):
    return {card.plot.title: (card.mapTo(board, QPoint()), card.size()) for card in board.grid.cards.values()}


def move_pointer(driver, widget):
    for shift in QPoint(), QPoint(3, 3):
        QCursor.setPos(widget.mapToGlobal(widget.rect().center() + shift))
        driver.settle()


@pytest.mark.slow
@pytest.mark.input_devices
def test_new_plots_wait_while_they_would_move_the_one_under_the_pointer(open_window, tmp_path):
    write_seeds(tmp_path / "logs", "Hopper-v4")
    driver = open_window(tmp_path / "logs")
    board = driver.panel("curves")
    move_pointer(driver, driver.plot("loss/b"))
    before = places(board)

    write_seeds(tmp_path / "logs", "Ant-v4", **{"actor/std": [1, 1]})
    driver.workspace.rescan()
    driver.wait_until(lambda: len(driver.workspace.runs) == 8)
    driver.settle()
    assert places(board) == before
    assert len(driver.plot("loss/b").traces) == 8
    assert board.grid.new_plots_button.text() == "Show 7 new plots"

    move_pointer(driver, driver.window.menuBar())
    assert not board.grid.new_plots_button.isVisible()
    assert {trace.curve.series.tag for trace in driver.plot("actor/std").traces} == {"actor/std"}
    for env in "Ant-v4", "Hopper-v4":
        traces = driver.plot(f"{env} · episode/return").traces
        assert [driver.workspace.runs[trace.run_id].hparams["env_id"] for trace in traces] == [env] * 4
    assert len(board.group_bar.legend.entries) == 2


@pytest.mark.slow
def test_the_legend_is_not_dimmed_by_runs_that_were_closed(open_window, tmp_path):
    write_seeds(tmp_path / "sweep", "Hopper-v4")
    driver = open_window(tmp_path / "sweep", write_run(tmp_path / "other", {"episode/return": [1, 2]}))
    legend = driver.panel("curves").group_bar.legend
    driver.workspace.selection.highlight([driver.run_named("other").id])
    driver.settle()
    assert sum(colour.alpha() < 255 for _, colour in legend.entries) == 2
    driver.workspace.close([tmp_path / "other"])
    driver.settle()
    assert [colour.alpha() for _, colour in legend.entries] == [255, 255]
