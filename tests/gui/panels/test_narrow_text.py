"""What gives way where there is little room."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QFontMetrics

from rollscope.gui.panels.episodes.filmstrip import fitted_caption
from rollscope.gui.panels.runs.chips import fitted_name


def test_a_return_keeps_its_sign(qapp):
    metrics = QFontMetrics(qapp.font())
    line = QRectF(0, 0, metrics.horizontalAdvance("return 1,190"), 10)
    assert fitted_caption("return -1,190", metrics, line) == "-1,190"


def test_a_fork_keeps_the_value_that_it_changed(qapp):
    metrics = QFontMetrics(qapp.font())
    name = fitted_name("num_steps_per_env=48 from 3.07k", metrics, metrics.horizontalAdvance("num_steps…=48"))
    assert (name[:5], name[-4:]) == ("num_s", "…=48")
