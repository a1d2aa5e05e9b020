"""Expressions as text: read from what a person types, and written for people, numpy and LaTeX."""

import re
from collections.abc import Sequence

from ...base.errors import InputError
from .tree import (
    ADD,
    CLOSE,
    DIVIDE,
    END,
    FIRST_BAND,
    MULTIPLY,
    OPEN,
    POSTFIX,
    PRECEDENCE,
    ROOT,
    SQUARE,
    SUBTRACT,
    SYMBOLS,
    Expression,
    operands_of,
    tokens_of,
    tree_of,
)

MOST_TYPED_TOKENS = 200

_WORD = re.compile(r"(?:\^|\*\*)\s*2(?![\w.])|\*\*|[^\W²]+(?:\.\d+)?|\S")
_TOKEN_OF = {symbol: token for token, symbol in enumerate(SYMBOLS)} | {
    **dict.fromkeys(("²", "^2", "**2"), SQUARE),
    **dict.fromkeys("×·", MULTIPLY),
    **dict.fromkeys("−–", SUBTRACT),
    "÷": DIVIDE,
    "√": ROOT,
}
_READABLE = {ADD: "{} + {}", SUBTRACT: "{} − {}", MULTIPLY: "{} × {}", DIVIDE: "{} / {}", SQUARE: "{}²", ROOT: "√{}"}


class MistakeError(InputError):
    """A mistake in typed text, with the span of it that is at fault."""

    def __init__(self, message: str, start: int, end: int) -> None:
        super().__init__(message)
        self.start, self.end = start, end


def plain_names(bands: int) -> list[str]:
    return [f"c{band}" for band in range(bands)]


def checked_band_names(names: Sequence[str]) -> list[str]:
    """Names that can be typed in an expression. An empty one is the band's number again."""
    plain = plain_names(len(names))
    names = [name.strip() or usual for name, usual in zip(names, plain, strict=True)]
    taken = {usual: band for band, usual in enumerate(plain)}
    for band, name in enumerate(names):
        if not name.isidentifier() or not _WORD.fullmatch(name) or len(name) > 24:
            raise InputError(f"{name!r} cannot name a band: take up to 24 letters, digits or _, with a letter first")
        if name.casefold() in SYMBOLS or taken.setdefault(name.casefold(), band) != band:
            raise InputError(f"{name!r} cannot name band c{band}: it already stands for something else")
    return names


def parse(text: str, names: Sequence[str]) -> Expression:
    """Bands go by name or as c0, c1, …; roots and squares as `c1 sqrt` and `c1 sq`, or as `sqrt(c1)` and `c1^2`."""
    known = _TOKEN_OF | {
        name.casefold(): FIRST_BAND + band
        for each in (plain_names(len(names)), names)
        for band, name in enumerate(each)
    }
    words = list(_WORD.finditer(text.rstrip().removesuffix("=")))
    tokens: list[int] = []
    brackets: list[tuple[re.Match[str], list[int]]] = []
    functions: list[int] = []  # written before their operand, and waiting for its end
    wants_operand = True
    for count, word in enumerate(words):
        token = known.get("".join(word[0].casefold().split()))
        if fault := _fault(word[0], token, wants_operand, bool(brackets), len(names)):
            raise MistakeError(fault, *word.span())
        if count == MOST_TYPED_TOKENS:
            raise MistakeError(f"An expression may have {MOST_TYPED_TOKENS} tokens at most", word.start(), len(text))
        assert token is not None
        if wants_operand and token in POSTFIX:
            functions.insert(0, token)
            continue
        tokens.append(token)
        wants_operand = token == OPEN or token in PRECEDENCE
        if token == OPEN:
            brackets.append((word, functions))
        else:
            tokens += brackets.pop()[1] if token == CLOSE else functions
        functions = []
    if wants_operand:
        last = words[-1].span() if words else (0, 0)
        raise MistakeError(f"A band is missing{f' after “{words[-1][0]}”' if words else ''}", *last)
    if brackets:
        raise MistakeError("This bracket is never closed", *brackets[-1][0].span())
    return tree_of(tokens)


def _fault(word: str, token: int | None, wants_operand: bool, in_bracket: bool, bands: int) -> str:
    if token is None or token == END:
        if word in ("^", "**"):
            return "The only power is 2"
        if word[0].isdigit():
            return f"“{word}” is a number, and expressions hold only bands"
        return (
            f"There is no band “{word}”: they go from c0 to c{bands - 1}"
            if word.isidentifier()
            else f"“{word}” has no place here"
        )
    begins_operand = token >= FIRST_BAND or token == OPEN
    if wants_operand and not begins_operand and not (token in POSTFIX and (word.isalpha() or token == ROOT)):
        return f"A band is missing before “{word}”"
    if begins_operand and not wants_operand:
        return f"An operator is missing before “{word}”"
    return "This bracket was never opened" if token == CLOSE and not in_bracket else ""


def token_text(token: int, names: Sequence[str] = ()) -> str:
    band = token - FIRST_BAND
    return SYMBOLS[token] if band < 0 else names[band] if names else f"c{band}"


def as_text(tree: Expression, names: Sequence[str] = ()) -> str:
    """In the search's own tokens, as in `( c7 - c3 ) / c2 sqrt`."""
    return " ".join(token_text(token, names) for token in tokens_of(tree))


def as_readable(tree: Expression, names: Sequence[str] = ()) -> str:
    """As in `(c7 − c3) / √c2`, which `parse` takes too."""
    if isinstance(tree, int):
        return token_text(FIRST_BAND + tree, names)
    sides = (("({})" if bracketed else "{}").format(as_readable(side, names)) for side, bracketed in operands_of(tree))
    return _READABLE[tree[0]].format(*sides)


def as_numpy(tree: Expression) -> str:
    """Over `bands`, an array of floats with the bands first."""
    if isinstance(tree, int):
        return f"bands[{tree}]"
    if tree[0] == ROOT:
        return f"np.sqrt({as_numpy(tree[1])})"
    sides = [f"({as_numpy(side)})" if bracketed else as_numpy(side) for side, bracketed in operands_of(tree)]
    return f"{sides[0]} ** 2" if tree[0] == SQUARE else f" {SYMBOLS[tree[0]]} ".join(sides)


def as_latex(tree: Expression, names: Sequence[str] = ()) -> str:
    if isinstance(tree, int):
        name = token_text(FIRST_BAND + tree, names)
        return f"c_{{{tree}}}" if name == f"c{tree}" else r"\mathrm{" + name.replace("_", r"\_") + "}"
    bare = [as_latex(side, names) for side in tree[1:]]
    if tree[0] == DIVIDE:
        return rf"\frac{{{bare[0]}}}{{{bare[1]}}}"
    if tree[0] == ROOT:
        return rf"\sqrt{{{bare[0]}}}"
    sides = [
        rf"\left({side}\right)" if bracketed else side
        for side, (_, bracketed) in zip(bare, operands_of(tree), strict=True)
    ]
    if tree[0] == SQUARE:
        return f"{sides[0]}^{{2}}"
    return (r" \cdot " if tree[0] == MULTIPLY else f" {SYMBOLS[tree[0]]} ").join(sides)
