from itertools import product

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from matplotlib.mathtext import MathTextParser

from rollscope.core.base.errors import InputError
from rollscope.core.index_search.env import ExpressionEnv
from rollscope.core.index_search.expressions.grammar import START, Grammar
from rollscope.core.index_search.expressions.notation import (
    MistakeError,
    as_latex,
    as_numpy,
    as_readable,
    as_text,
    checked_band_names,
    parse,
    plain_names,
)
from rollscope.core.index_search.expressions.tree import END, FIRST_BAND, SYMBOLS, evaluate_on, tokens_of, tree_of
from support.band_sets import files_of, small_tiles, write_zip

NAMES = ["blue", "red", "nir", "swir_1"]


def spelt(text):
    return [SYMBOLS.index(word) if word in SYMBOLS else FIRST_BAND + int(word[1:]) for word in text.split()]


def allows(grammar, tokens):
    state = START
    for position, token in enumerate([*tokens, END]):
        if position > grammar.max_length or not grammar.legal[position, state, token]:
            return False
        state = grammar.following[state, token]
    return True


def every_expression(grammar, prefix=(), state=START):
    legal = np.flatnonzero(grammar.legal[len(prefix), state]).tolist()
    assert legal, f"{prefix} is a dead end"
    for token in legal:
        yield from (
            [prefix] if token == END else every_expression(grammar, (*prefix, token), grammar.following[state, token])
        )


def follows_the_rules(tokens):
    """The grammar, said another way."""
    words, opened = [SYMBOLS[token] if token < FIRST_BAND else "c" for token in tokens], []
    for place, (before, word) in enumerate(zip(["(", *words], [*words, "="], strict=True)):
        if (before in "(+-*/") != (word in ("c", "(")) or (before.startswith("sq") and word.startswith("sq")):
            return False
        if word == ")" and (not opened or place - opened.pop() == 2):
            return False
        opened += [place] * (word == "(")
    return not opened


def test_the_grammar_allows_exactly_what_can_end_in_time():
    alphabet = spelt("( ) + * sq c0")
    expected = {
        tokens for length in range(1, 7) for tokens in product(alphabet, repeat=length) if follows_the_rules(tokens)
    }
    assert {tokens for tokens in every_expression(Grammar(1, 6)) if set(tokens) <= set(alphabet)} == expected


def test_a_normalised_difference_just_fits():
    tokens = spelt("( c7 - c3 ) / ( c7 + c3 )")
    assert allows(Grammar(8, 11), tokens)
    assert not allows(Grammar(8, 10), tokens)


def test_every_notation_means_the_same():
    grammar, bands = Grammar(2, 7), np.array([[0.3, 2.5], [1.7, 0.4]])
    for tokens in list(every_expression(grammar))[::7]:
        tree = tree_of(tokens)
        assert allows(grammar, tokens_of(tree))
        assert parse(as_text(tree), NAMES) == parse(as_readable(tree, NAMES), NAMES) == tree
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(eval(as_numpy(tree), {"np": np, "bands": bands}), evaluate_on(tree, bands))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("c0 + c1 * c2", 2 + 3 * 4),
        ("c0 - c1 - c2", 2 - 3 - 4),
        ("c2/c0/c0 =", 1),
        ("c0 * c1 sq", 18),
        ("( c0 * c1 ) sq", 36),
        ("sqrt(NIR) * Red^2", 18),
        ("sqrt(c2*(c0+c0)) + c1**2", 13),
        ("√nir × (red − blue)²", 2),
        ("c0 - c3", -198),
    ],
)
def test_typed_expressions_on_whole_numbers(text, value):
    assert evaluate_on(parse(text, NAMES), np.array([[2], [3], [4], [200]], np.uint8)) == value


@pytest.mark.parametrize(
    ("text", "culprit", "message"),
    [
        ("c0 + c9", "c9", "no band “c9”: they go from c0 to c3"),
        ("c0 c1", "c1", "operator is missing"),
        ("c0 + * c1", "*", "band is missing before"),
        ("-c1", "-", "band is missing before"),
        ("c0 /", "/", "band is missing after"),
        ("c1 * (c0 + c1", "(", "never closed"),
        ("c0 + c1)", ")", "never opened"),
        ("c0 * 2.5", "2.5", "is a number"),
        ("c0 ^ 3", "^", "only power is 2"),
        ("c0 = c1", "=", "no place here"),
        ("__import__('os')", "__import__", "no band"),
        ("c0" + "+c0" * 101, "c0+c0", "200 tokens at most"),
    ],
)
def test_a_mistake_is_pointed_at(text, culprit, message):
    with pytest.raises(MistakeError, match=message) as caught:
        parse(text, NAMES)
    assert text[caught.value.start : caught.value.end] == culprit


@pytest.mark.slow
def test_latex_is_typeset():
    latex = as_latex(parse("(nir - swir_1)^2 / sqrt(c0 * (red + nir))", NAMES), ["c0", *NAMES[1:]])
    assert latex == (
        r"\frac{\left(\mathrm{nir} - \mathrm{swir\_1}\right)^{2}}"
        r"{\sqrt{c_{0} \cdot \left(\mathrm{red} + \mathrm{nir}\right)}}"
    )
    assert MathTextParser("path").parse(f"${latex}$").width > 0


@pytest.mark.parametrize("names", [["red", "RED"], ["c1", "b"], ["sqrt", "b"], ["8A", "b"], ["a-b", "c"]])
def test_band_names_must_be_typable_and_distinct(names):
    with pytest.raises(InputError, match="cannot name"):
        checked_band_names(names)
    assert checked_band_names(["", " c1"]) == plain_names(2)


def test_the_environment(tmp_path):
    env = ExpressionEnv(write_zip(tmp_path / "set.zip", files_of(small_tiles())))
    check_env(env, skip_render_check=True)
    _, info = env.reset()
    for token in spelt("c3 / c1 ="):
        assert info["action_mask"][token]
        _, reward, ended, _, info = env.step(token)
    assert (ended, info["expression"]) == (True, "c3 / c1")
    assert reward > 0.97
    env.reset()
    assert env.step(SYMBOLS.index("+"))[1:3] == (-1, True)
