"""The commands for plots, whichever board they are on."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QApplication

from ....core.analysis.curves.axes import AXIS_TITLES, XAxis
from ....core.analysis.curves.style import PlotStyle
from ....core.workspace.plots.view import PlotSize
from ...plotting.board import active_board
from ...plotting.card import PlotCard
from ...plotting.saving import KINDS, ask_to_save, image_of
from ...shell.commands import Command, Menu, MenuTarget, Need
from ...shell.context import Shell


def plot_commands(shell: Shell) -> Iterator[Command]:
    board = partial(active_board, shell)

    def plot_style() -> PlotStyle:
        return board().view.style

    has_plot = Need(lambda: board().is_shown and board().card is not None, "Click a plot in the Curves panel first")

    def on_plot(command_id: str, title: str, act: Callable[[PlotCard], object], *keys: str) -> Command:
        subjects = () if command_id.startswith(("zoom", "cursor")) else (MenuTarget.CURVE,)
        return Command(
            command_id,
            title,
            lambda: (card := board().card) and act(card),
            Menu.CURVES,
            keys,
            "",
            [has_plot],
            None,
            subjects,
        )

    def axis_command(axis: XAxis) -> Command:
        title = f"{AXIS_TITLES[axis]} as x"
        choose = lambda: board().view.change_style(axis=axis)  # noqa: E731
        return Command(f"axis.{axis}", title, choose, Menu.CURVES, checked=lambda: plot_style().axis is axis)

    def size_command(size: PlotSize) -> Command:
        title, choose = f"{size.title()} plots", lambda: board().view.arrange(size)
        return Command(f"size.{size}", title, choose, Menu.CURVES, checked=lambda: board().view.size is size)

    def nudge_smoothing(notches: int) -> None:
        board().smoothing.slider.setValue(board().smoothing.slider.value() + notches)

    yield Command("look.smoother", "Smooth more", partial(nudge_smoothing, 1), Menu.CURVES, ("Ctrl+]",))
    yield Command("look.rougher", "Smooth less", partial(nudge_smoothing, -1), Menu.CURVES, ("Ctrl+[",))
    yield Command(
        "look.log_y",
        "Logarithmic y axis",
        lambda: board().view.change_style(log_y=not plot_style().log_y),
        Menu.CURVES,
        ("Ctrl+L",),
        "log",
        checked=lambda: plot_style().log_y,
    )
    yield Command(
        "look.ignore_outliers",
        "Ignore outliers",
        lambda: board().view.change_style(ignore_outliers=not plot_style().ignore_outliers),
        Menu.CURVES,
        icon="outliers",
        checked=lambda: plot_style().ignore_outliers,
    )
    is_shown = Need(lambda: board().is_shown and board().group_bar, "Show the Curves panel first")
    options = lambda: board().show_options()  # noqa: E731
    yield Command("look.options", "Options for all plots…", options, Menu.CURVES, icon="sliders", needs=[is_shown])
    yield from map(axis_command, XAxis)
    yield from map(size_command, PlotSize)
    yield on_plot("zoom.in", "Zoom in on the cursor", lambda card: card.graph.zoom_by(0.6), "Alt+=")
    yield on_plot("zoom.out", "Zoom out", lambda card: card.graph.zoom_by(1 / 0.6), "Alt+-")
    yield on_plot("zoom.y_in", "Zoom in on the y axis", lambda card: card.graph.zoom_y_by(0.6), "Alt+PgUp")
    yield on_plot("zoom.y_out", "Zoom out on the y axis", lambda card: card.graph.zoom_y_by(1 / 0.6), "Alt+PgDown")
    fit = on_plot("plot.fit_run", "Zoom to the current run", lambda card: card.graph.zoom_to_current_run(), "Alt+0")
    yield replace(fit, section="zoom")
    yield Command(
        "zoom.follow",
        "Show everything and follow new points",
        lambda: board().view.follow(),
        Menu.CURVES,
        ("Ctrl+0",),
        "follow",
        checked=lambda: board().view.following,
    )
    yield on_plot("cursor.back", "Move the cursor back", lambda card: card.graph.step_cursor(-1), "Ctrl+Left")
    yield on_plot("cursor.on", "Move the cursor forward", lambda card: card.graph.step_cursor(1), "Ctrl+Right")
    yield on_plot("cursor.previous_flag", "Previous flag", lambda card: card.graph.step_to_flag(-1), "Shift+F3")
    yield on_plot("cursor.next_flag", "Next flag", lambda card: card.graph.step_to_flag(1), "F3")
    yield on_plot("plot.options", "Options for the plot…", lambda card: board().show_options(card), "Alt+Return")
    yield on_plot("plot.enlarge", "Enlarge or shrink the plot", lambda card: card.enlarge_button.click(), "Ctrl+E")
    yield on_plot("save.copy", "Copy the plot", lambda card: QApplication.clipboard().setImage(image_of(card.graph)))
    for suffix in KINDS:
        save = partial(lambda suffix, card: ask_to_save(shell, card.graph, suffix), suffix)
        yield on_plot(f"save.{suffix}", f"Save the plot as {suffix.upper()}…", save)
