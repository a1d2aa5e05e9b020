import numpy as np

from rollscope.core.analysis.figures import rendering
from rollscope.core.analysis.figures.charts import Chart, ChartEntry, ChartForm, Pane
from rollscope.core.analysis.seeds.bands import Aggregate


def group(label, last_step):
    x = np.linspace(0, last_step, 100)
    return ChartEntry(label, Aggregate(x, x, x - 1, x + 1, np.where(x < 0.9 * last_step, 3, 2)))


def test_the_counts_of_a_short_and_a_long_group_stay_within_the_axes():
    chart = Chart("return", ChartForm.LINES, (Pane("return", (group("short", 10), group("long", 1000))),))
    figure = rendering._figure(chart, rendering.FigureStyle())
    figure.draw_without_rendering()
    (axes,) = figure.axes
    frame, labels = axes.get_window_extent(), [text.get_window_extent() for text in axes.texts]
    assert [frame.x0 <= label.x0 and label.x1 <= frame.x1 for label in labels] == [True, True]
