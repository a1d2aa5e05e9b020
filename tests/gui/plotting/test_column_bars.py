import numpy as np
import pytest
from pyqtgraph.functions import ndarray_from_qimage
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from rollscope.core.analysis.curves.downsampling import Pyramid
from rollscope.gui.plotting.painting.column_bars import ColumnBarPainter, TransposedImage
from rollscope.gui.plotting.painting.lines import LinePainter
from rollscope.gui.plotting.painting.projection import Projection

AREA = QRectF(4, 6, 22, 60)


def plain_picture(ratio):
    picture = QImage((AREA.size() * ratio).toSize(), QImage.Format.Format_ARGB32_Premultiplied)
    picture.fill(Qt.GlobalColor.transparent)
    return picture


def difference(sheet, picture):
    upright = sheet.upright()
    fast, plain = (ndarray_from_qimage(image).astype(int) for image in (upright, picture))
    assert plain.std() > 30
    return abs(fast - plain).max()


@pytest.mark.parametrize("ratio", [1, 1.5, 2])
@pytest.mark.parametrize(("lines", "alphas"), [(5, (40, 256)), (40, (255, 256)), (150, (191, 192)), (120, (56, 256))])
def test_shaded_lines_look_like_their_bars_painted_one_by_one(qapp, ratio, lines, alphas):
    random, sheet, picture = np.random.default_rng(0), TransposedImage(AREA, ratio), plain_picture(ratio)
    with sheet.painter() as fast, QPainter(picture) as plain:
        shading = ColumnBarPainter(sheet, fast, lambda y: AREA.top() - y.clip(-1e6, 1e6))
        for _ in range(lines):
            colour = QColor(*random.integers(0, 256, 3).tolist(), int(random.integers(*alphas)))
            first = int(random.integers(8))
            rows = np.sort(random.integers(-5, sheet.rows + 5, (2, int(13 * ratio))), axis=0)
            shading.add(first, -(rows[::-1] + 0.5) / ratio, colour)
            for column, (top, bottom) in enumerate(rows.T.tolist(), first):
                plain.fillRect(column, top, 1, bottom + 1 - top, colour)
        shading.flush()
    assert difference(sheet, picture) <= 2


@pytest.mark.parametrize("ratio", [1, 2])
def test_a_transposed_image_takes_the_coordinates_of_its_upright_area(qapp, ratio):
    sheet, picture, box = TransposedImage(AREA, ratio), plain_picture(ratio), QRectF(7, 10, 9, 31)
    with sheet.painter() as turned, QPainter(picture) as plain:
        plain.scale(ratio, ratio)
        plain.translate(-AREA.topLeft())
        for painter in turned, plain:
            painter.fillRect(box, QColor("white"))
    assert difference(sheet, picture) == 0


def test_on_a_fine_screen_a_bold_line_is_as_heavy_where_it_falls_as_where_it_rises(qapp):
    ratio = 2

    def ink(y):
        picture, x = plain_picture(ratio), np.array([-1.0, 2.0])
        picture.setDevicePixelRatio(ratio)
        line = Pyramid().line(x, np.array(y))
        with QPainter(picture) as painter:
            lines = LinePainter(painter, Projection(QRectF(0, 0, 22, 22), (0, 1), (0, 1), False))
            lines._draw(line, QColor("red"), bold=True)
        return int(ndarray_from_qimage(picture)[: 22 * ratio, :, 3].sum())

    assert ink([2.0, -1.0]) == pytest.approx(ink([-1.0, 2.0]), rel=0.12)
