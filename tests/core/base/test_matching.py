import pytest

from rollscope.core.base.matching import matcher

TAGS = ["losses/value_loss", "charts/episodic_return", "charts/SPS", "reward[0]", "lr=0.001", "lr=0_001", "f(x"]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("CHARTS sps", [2]),
        ("loss|return", [0, 1]),
        ("loss | return", [0, 1]),
        ("^charts.*n$", [1]),
        ("*loss*", [0]),
        ("0.001", [4]),
        ("reward[0]", [3]),
        ("f(x", [6]),
        ("loss|", [0]),
        ("(loss|ret", [0, 1]),
        ("charts/[es", [1, 2]),
        ("charts/[", [1, 2]),
        ("charts\\", [1, 2]),
        ("[[nothing", []),
        (r"(\w+)*!", []),
        (r"(\w+_?/?)+!", []),
        (r"(.*_|.)+x$", []),
        ("(?:s)+/v", [0]),
        ("(loss|charts).*(s)+$", [0, 2]),
    ],
)
def test_words_and_expressions_whole_or_half_typed(query, found):
    assert list(filter(matcher(query), TAGS)) == [TAGS[place] for place in found]
