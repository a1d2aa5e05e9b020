import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from rollscope.core.analysis.figures.charts import Chart, ChartEntry, ChartForm, Pane
from rollscope.core.analysis.figures.fonts import choose_fonts
from rollscope.core.analysis.figures.rendering import FigureStyle, render

# matplotlib warns of each character that it draws as a box.
pytestmark = pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")


@pytest.fixture(autouse=True)
def installed_fonts(monkeypatch, tmp_path):
    """The system has one font, with a triangle for 奖 and another for 损, and a file that is no font."""
    glyphs = {".notdef": TTGlyphPen(None).glyph()}
    for name, tip in ("left", 0), ("right", 800):
        pen = TTGlyphPen(None)
        pen.moveTo((0, 0)), pen.lineTo((tip, 800)), pen.lineTo((800, 0)), pen.closePath()
        glyphs[name] = pen.glyph()
    font = FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap({ord("奖"): "left", ord("损"): "right"})
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Triangles", "styleName": "Regular", "psName": "Triangles"})
    font.setupOS2()
    font.setupPost()
    font.save(tmp_path / "triangles.ttf")
    (tmp_path / "broken.ttf").write_text("no font")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: list(map(str, tmp_path.glob("*.ttf"))))
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    choose_fonts.cache_clear()
    yield
    choose_fonts.cache_clear()


def figure(text, suffix):
    line = ChartEntry.of_line(text, np.arange(3.0), np.arange(3.0))
    return render(Chart("name", ChartForm.LINES, (Pane(text, (line,)),), y_label=text), FigureStyle(), suffix, dpi=60)


@pytest.mark.slow
def test_text_is_drawn_with_whichever_installed_font_has_it(caplog):
    assert figure("奖", "png") != figure("损", "png")
    assert b"Triangles" in figure("奖", "pdf")
    assert not caplog.records


def test_characters_that_no_font_has_are_given_as_code_points_and_named(caplog):
    assert "奖&lt;U+52B1&gt;" in figure("奖励", "svg").decode()
    assert "No installed font has 励" in caplog.text
