import pytest

from rollscope.gui.widgets.controls import Choice


@pytest.mark.parametrize("pattern", ["{}/{long}", "{long}/{}", "{long}/{}/{long}"])
def test_long_titles_are_shortened_to_where_they_differ(qapp, pattern):
    titles = {word: pattern.format(word, long="logs/rsl_rl/anymal_rough/" * 3) for word in ("base", "heavy")}
    choice = Choice("Run", titles, print)
    room = choice.fontMetrics().horizontalAdvance("x" * 24)
    for word, title in titles.items():
        assert word in choice.shortened(title, room)
        assert "…" in choice.shortened(title, room)
