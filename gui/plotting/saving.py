"""A plot on its way out: as a picture with its title and legend, or as its points."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QBuffer, QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPaintDevice, QPainter, QPen
from PySide6.QtSvg import QSvgGenerator

from ...core.analysis.curves.export import export_curves
from ...core.base.errors import InputError
from ...core.base.files import written_whole
from ...core.base.progress import Progress
from ..shell.context import Shell
from ..shell.theme import SPACE
from ..widgets.saving import save_as
from .curve_plot import CurvePlot
from .painting.lines import GroupTrace, legend_of

KINDS = {"png": "Picture", "svg": "Vector drawing", "csv": "Logged points"}
MOST_LEGEND_ROWS = 24
PIXEL_RATIO = 2


def ask_to_save(shell: Shell, graph: CurvePlot, suffix: str) -> None:
    """Saves the plot as it is now, whatever happens to it while the user picks a name."""
    write = plot_writer(shell, graph, suffix)
    save_as(shell, f"Save the plot as {suffix.upper()}", graph.title, {suffix: KINDS[suffix]}, write)


def plot_writer(shell: Shell, graph: CurvePlot, suffix: str) -> Callable[[Path, Progress], object]:
    if suffix == "csv":
        runs = shell.workspace.runs
        named = [(runs[trace.run_id].name, trace.curve.series) for trace in graph.traces if trace.run_id in runs]
        return lambda path, progress: export_curves(named, path, progress)
    picture = _svg(graph) if suffix == "svg" else image_of(graph)

    def write(path: Path, _: Progress) -> None:
        with written_whole(path) as draft:
            if isinstance(picture, bytes):
                draft.write_bytes(picture)
            elif not picture.save(str(draft), "PNG"):  # type: ignore[call-overload]
                raise InputError(f"{path} could not be written")

    return write


def image_of(graph: CurvePlot) -> QImage:
    image = QImage(_size(graph) * PIXEL_RATIO, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(PIXEL_RATIO)
    _paint(graph, image)
    return image


def _svg(graph: CurvePlot) -> bytes:
    buffer, generator = QBuffer(), QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
    generator.setOutputDevice(buffer)
    generator.setSize(_size(graph))
    generator.setViewBox(QRect(0, 0, *_size(graph).toTuple()))
    generator.setResolution(graph.logicalDpiX())
    generator.setTitle(graph.title)
    _paint(graph, generator)
    return bytes(buffer.data().data())


def _row_height(graph: CurvePlot) -> int:
    return int(graph.fontMetrics().height() + SPACE // 2)


def _size(graph: CurvePlot) -> QSize:
    rows = 2 + min(len(legend_of(graph.traces)), MOST_LEGEND_ROWS + 1)
    return QSize(graph.width(), graph.height() + rows * _row_height(graph))


def _paint(graph: CurvePlot, device: QPaintDevice) -> None:
    colours, row, size = graph.theme.colours, _row_height(graph), _size(graph)
    left, traces = graph.projection.area.left(), legend_of(graph.traces)
    with QPainter(device) as painter:

        def write(text: str, x: float, top: float) -> None:
            room = int(size.width() - x - SPACE)
            painter.setPen(QColor(colours.text))
            text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, room)
            painter.drawText(QRectF(x, top, room, row), Qt.AlignmentFlag.AlignVCenter, text)

        painter.fillRect(0, 0, size.width(), size.height(), QColor(colours.surface))
        painter.setFont(QFont(graph.font().family(), graph.font().pointSize(), QFont.Weight.DemiBold))
        write(graph.title, left, row / 3)
        graph.exporting = True
        try:
            painter.save()
            graph.render(painter, QRectF(0, row * 1.4, graph.width(), graph.height()), graph.viewport().rect())
            painter.restore()
        finally:
            graph.exporting = False
        painter.setFont(graph.font())
        top = graph.height() + row * 1.6
        for trace in traces[:MOST_LEGEND_ROWS]:
            painter.setPen(QPen(trace.colour, 2.5))
            painter.drawLine(QPointF(left, top + row / 2), QPointF(left + 2 * SPACE, top + row / 2))
            described = f" (n={trace.data.n.max()}; {trace.description})" if isinstance(trace, GroupTrace) else ""
            write(trace.label + described, left + 3 * SPACE, top)
            top += row
        if len(traces) > MOST_LEGEND_ROWS:
            write(f"and {len(traces) - MOST_LEGEND_ROWS:,} more", left, top)
