import pytest
from PySide6.QtCore import QRect

from rollscope.gui.plotting.painting import column_bars


def test_the_installed_qt_holds_rectangles_as_expected():
    column_bars._check_rect_layout.__wrapped__()


def test_a_qt_that_held_widths_and_heights_would_be_refused(monkeypatch):
    def draw(painter, corners):
        painter.drawRects([QRect(*row) for row in corners.tolist()])

    monkeypatch.setattr(column_bars, "_draw_rects", draw)
    with pytest.raises(RuntimeError, match="cannot draw dense curves"):
        column_bars._check_rect_layout.__wrapped__()
