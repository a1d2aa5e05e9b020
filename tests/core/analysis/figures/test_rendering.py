import numpy as np
import pytest

from rollscope.core.analysis.figures import rendering
from rollscope.core.analysis.figures.charts import Chart, ChartEntry, ChartForm, Pane
from rollscope.core.analysis.figures.style import FigureStyle, LegendPlace, PaneStyle
from rollscope.core.analysis.seeds.bands import Aggregate
from rollscope.core.base.errors import InputError


def group(label, last_step):
    x = np.linspace(0, last_step, 100)
    return ChartEntry(label, Aggregate(x, x, x - 1, x + 1, np.where(x < 0.9 * last_step, 3, 2)))


def test_the_counts_of_a_short_and_a_long_group_stay_within_the_axes():
    chart = Chart("return", ChartForm.LINES, (Pane("return", (group("short", 10), group("long", 1000))),))
    figure = rendering._figure(chart, FigureStyle())
    figure.draw_without_rendering()
    (axes,) = figure.axes
    frame, labels = axes.get_window_extent(), [text.get_window_extent() for text in axes.texts]
    assert [frame.x0 <= label.x0 and label.x1 <= frame.x1 for label in labels] == [True, True]


TWO = Chart("r", ChartForm.LINES, (Pane("p", (group("$a$", 10), group("b", 10))),), "steps", "cost in $ or $", "A note")


@pytest.mark.parametrize("place", [LegendPlace.ABOVE, LegendPlace.BELOW, LegendPlace.RIGHT])
def test_the_legend_the_title_the_note_and_the_axes_keep_clear_of_each_other(place):
    style = FigureStyle(title="Title", legend=place)
    figure = rendering._figure(rendering._styled(TWO, style, lambda text, _: text.replace("$", "")), style)
    figure.draw_without_rendering()
    boxes = [each.get_tightbbox() for each in (*figure.axes, *figure.legends, *figure.texts)]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 4


def test_only_typed_text_is_maths_and_only_when_asked():
    typed = {"labels": {"b": r"$\beta$"}, "panes": {"p": PaneStyle(x_label=r"$\tau$")}}
    plain, maths = (rendering.render(TWO, FigureStyle(maths=on, **typed), "svg").decode() for on in (False, True))
    assert r">$\beta$ (n=3)<" in plain
    assert [text in maths for text in (">$a$ (n=3)<", ">cost in $ or $<", "β", "τ")] == [True] * 4


@pytest.mark.parametrize(
    ("style", "cause"),
    [(FigureStyle(title=r"$\nope$", maths=True), "Unknown symbol"), (FigureStyle(font="No Such"), "not installed")],
)
def test_what_cannot_be_set_is_named(style, cause):
    with pytest.raises(InputError, match=cause):
        rendering.render(TWO, style, "svg")
