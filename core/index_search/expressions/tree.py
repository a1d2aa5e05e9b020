"""Expressions as trees, and as the tokens that spell them."""

from collections.abc import Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

SYMBOLS = ("(", ")", "+", "-", "*", "/", "=", "sq", "sqrt")
OPEN, CLOSE, ADD, SUBTRACT, MULTIPLY, DIVIDE, END, SQUARE, ROOT = range(len(SYMBOLS))
FIRST_BAND = len(SYMBOLS)
"""Band n is the token FIRST_BAND + n."""

PRECEDENCE = {ADD: 1, SUBTRACT: 1, MULTIPLY: 2, DIVIDE: 2}
POSTFIX = (SQUARE, ROOT)

Expression: TypeAlias = int | tuple[Any, ...]
"""A band's number, (postfix operator, operand) or (binary operator, left, right)."""
Tokens: TypeAlias = tuple[int, ...]
"""Without the closing "="."""

_FUNCTIONS: dict[int, np.ufunc] = {
    ADD: np.add,
    SUBTRACT: np.subtract,
    MULTIPLY: np.multiply,
    DIVIDE: np.divide,
    SQUARE: np.square,
    ROOT: np.sqrt,
}


def tree_of(tokens: Sequence[int]) -> Expression:
    """The tokens must be well formed. Whatever follows "=" is left out."""
    operands: list[Expression] = []
    waiting = [OPEN]
    for token in *tokens, END:
        if token >= FIRST_BAND:
            operands.append(token - FIRST_BAND)
        elif token == OPEN:
            waiting.append(OPEN)
        elif token in POSTFIX:
            operands[-1] = token, operands[-1]
        else:
            binding = PRECEDENCE.get(token, 0)
            while waiting[-1] != OPEN and PRECEDENCE[waiting[-1]] >= binding:
                right = operands.pop()
                operands[-1] = waiting.pop(), operands[-1], right
            if token == END:
                break
            if token == CLOSE:
                waiting.pop()
            else:
                waiting.append(token)
    return operands[0]


def tokens_of(tree: Expression) -> Tokens:
    """With only the brackets that the grammar needs."""
    if isinstance(tree, int):
        return (FIRST_BAND + tree,)
    sides = [(OPEN, *tokens_of(side), CLOSE) if bracketed else tokens_of(side) for side, bracketed in operands_of(tree)]
    return *sides[0], tree[0], *(sides[1] if len(sides) > 1 else ())


def operands_of(tree: tuple[Any, ...]) -> list[tuple[Expression, bool]]:
    """Each with whether it must stand in brackets."""
    operator, *operands = tree
    if operator in POSTFIX:
        return [(operands[0], not isinstance(operands[0], int))]
    return [
        (side, not isinstance(side, int) and PRECEDENCE.get(side[0], 3) < PRECEDENCE[operator] + is_right)
        for is_right, side in enumerate(operands)
    ]


def bands_in(tree: Expression) -> set[int]:
    return {tree} if isinstance(tree, int) else set().union(*map(bands_in, tree[1:]))


def normalised_difference(first: int, second: int) -> Expression:
    return DIVIDE, (SUBTRACT, first, second), (ADD, first, second)


def evaluate(tree: Expression, bands: Any) -> NDArray[Any]:
    """`bands[n]` gives band n as floats. Call it under `np.errstate`: a pixel may well come out as NaN or infinite."""
    if isinstance(tree, int):
        return cast(NDArray[Any], bands[tree])
    # The search spends much of its time here, so a band is fetched without another call.
    first, last = tree[1], tree[-1]
    left = bands[first] if type(first) is int else evaluate(first, bands)
    if len(tree) == 2:
        return cast(NDArray[Any], _FUNCTIONS[tree[0]](left))
    return cast(NDArray[Any], _FUNCTIONS[tree[0]](left, bands[last] if type(last) is int else evaluate(last, bands)))


def evaluate_on(tree: Expression, image: NDArray[Any], offset: float = 0.0) -> NDArray[np.float64]:
    """On stored pixels of any type, bands first. Only the bands that it uses are read."""
    with np.errstate(all="ignore"):
        return evaluate(tree, {band: np.add(image[band], offset, dtype=np.float64) for band in bands_in(tree)})


def evaluate_all(trees: Sequence[Expression], bands: NDArray[Any]) -> NDArray[Any]:
    """A row for each."""
    values, by_band = np.empty((len(trees), *bands.shape[1:]), bands.dtype), list(bands)
    with np.errstate(all="ignore"):
        for row, tree in enumerate(trees):
            values[row] = evaluate(tree, by_band)
    return values
