import json

from rollscope.core.analysis.curves.axes import TagAxis, XAxis
from rollscope.core.analysis.curves.smoothing import Smoothing
from rollscope.core.analysis.curves.style import NO_LIMITS
from rollscope.core.base.saved_state import from_json_values, to_json_values
from rollscope.core.workspace.plots.view import PlotView, PlotViewState


def test_a_plot_keeps_what_it_has_of_its_own_and_follows_all_in_the_rest():
    view = PlotView(Smoothing())
    view.change_style("loss", log_y=True, axis=TagAxis("lr"), y_limits=(1, None))
    view.change_style(smoothing=Smoothing(amount=0.9), x_limits=(0, 1000))
    own = view.style_of("loss")
    assert (own.log_y, own.smoothing.amount, own.x_limits) == (True, 0.9, NO_LIMITS)
    assert view.style_of("other") == view.style

    again = PlotView(Smoothing())
    again.restore(from_json_values(json.loads(json.dumps(to_json_values(view.state()))), PlotViewState))
    assert (again.style_of("loss"), again.style) == (own, view.style)
    view.reset_style("loss")
    assert not view.overrides


def test_limits_and_zooms_go_when_they_would_mean_something_else():
    view = PlotView(Smoothing())
    view.zoom("env_step", (0, 5), "loss", (1, 2))
    view.zoom("env_step", (0, 5), "return", (1, 2))
    view.change_style("loss", log_y=True)
    assert (list(view.x_ranges), list(view.y_ranges)) == (["env_step"], ["return"])
    view.change_style("loss", x_limits=(0, 1e6))
    assert not view.x_ranges
    view.change_style(axis=XAxis.ELAPSED)
    assert view.style_of("loss").x_limits == NO_LIMITS
