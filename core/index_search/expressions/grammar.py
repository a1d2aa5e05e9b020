"""Which token may come next, as tables, so that a whole batch of expressions advances with two look-ups."""

from enum import IntEnum

import numpy as np

from .tree import CLOSE, END, FIRST_BAND, OPEN, POSTFIX, PRECEDENCE

START = 0


class _After(IntEnum):
    """What came last. A state is this and the number of open brackets."""

    OPERATOR = START
    BRACKET = 1
    LONE_BAND = 2
    """The only token in its bracket so far."""
    OPERAND = 3
    POSTFIX = 4
    END = 5


_TOKENS_NEEDED = {_After.OPERATOR: 1, _After.BRACKET: 2, _After.LONE_BAND: 1}
"""Before the brackets can be closed."""


class Grammar:
    """Allows only tokens after which the expression can still end in time. Once it has ended, "=" repeats."""

    def __init__(self, bands: int, max_length: int) -> None:
        self.size, self.max_length = FIRST_BAND + bands, max_length
        states = [(depth, last) for depth in range(max_length) for last in _After]
        self.following = np.zeros((len(states), self.size), np.intp)
        """By state and token."""
        needed = np.full(self.following.shape, np.inf)
        for state, (depth, last) in enumerate(states):
            for token in range(FIRST_BAND + 1):
                if move := _move(depth, last, token):
                    columns = slice(token, None if token == FIRST_BAND else token + 1)
                    self.following[state, columns] = move[0] * len(_After) + move[1]
                    needed[state, columns] = (token != END) + move[0] + _TOKENS_NEEDED.get(move[1], 0)
        self.legal = needed <= np.arange(max_length, -1, -1)[:, None, None]
        """By position, state and token."""


def _move(depth: int, last: _After, token: int) -> tuple[int, _After] | None:
    if last in (_After.OPERATOR, _After.BRACKET):
        if token >= FIRST_BAND:
            return depth, _After.LONE_BAND if last is _After.BRACKET else _After.OPERAND
        return (depth + 1, _After.BRACKET) if token == OPEN else None
    if token == END and not depth:
        return 0, _After.END
    if last is _After.END:
        return None
    if token in PRECEDENCE:
        return depth, _After.OPERATOR
    if token in POSTFIX and last is not _After.POSTFIX:
        return depth, _After.POSTFIX
    return (depth - 1, _After.OPERAND) if token == CLOSE and depth and last is not _After.LONE_BAND else None
