import numpy as np
import pytest
from pyqtgraph.functions import ndarray_from_qimage
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from rollscope.gui.plotting.shading import Shading

AREA = QRectF(3, 5, 21, 30)


@pytest.mark.parametrize("ratio", [1, 2])
def test_shaded_lines_look_like_their_bars_painted_one_by_one(qapp, ratio):
    random = np.random.default_rng(0)
    pictures = [QImage(30 * ratio, 40 * ratio, QImage.Format.Format_RGB32) for _ in range(2)]
    for picture in pictures:
        picture.fill(QColor("white"))
    pictures[0].setDevicePixelRatio(ratio)
    with QPainter(pictures[0]) as fast, QPainter(pictures[1]) as plain:
        plain.setClipRect(QRectF(AREA.topLeft() * ratio, AREA.size() * ratio))
        shading = Shading(fast, AREA)
        for _ in range(19):
            colour, first = QColor(*random.integers(40, 256, 4).tolist()), int(random.integers(8))
            rows = np.sort(random.integers(-10, 50 * ratio, (2, 13 * ratio)), axis=0)
            shading.add(first, (rows + 0.5) / ratio, colour)
            for column, (top, bottom) in enumerate(rows.T.tolist(), first):
                plain.fillRect(3 * ratio + column, top, 1, bottom + 1 - top, colour)
        shading.flush()
    shaded, painted = (ndarray_from_qimage(picture).astype(int) for picture in pictures)
    assert painted.std() > 30
    assert abs(shaded - painted).max() <= 5
