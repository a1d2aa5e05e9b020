"""From the text of an expression to its tree."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from ...base.errors import InputError

LONGEST_TEXT = 2000
DEEPEST_NESTING = 40

COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">=", "in", "not in"})
_OPERATOR_WORDS = frozenset({"and", "or", "not", "in"})
_CONSTANTS = {"true": True, "false": False, "none": None, "null": None, "nan": math.nan, "inf": math.inf}
_SPELLINGS = {"=": "==", "&&": "and", "&": "and", "||": "or", "|": "or", "!": "not", "^": "**"}
_STRENGTHS = {"or": 1, "and": 2, **dict.fromkeys(COMPARISONS, 4), "+": 5, "-": 5, "*": 6, "/": 6, "**": 8}
_PREFIX_STRENGTHS = {"not": 3, "-": 7, "+": 7}
_BARE_NAME = r"[^\W\d]\w*(?:[./]\w+)*"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<word>{_BARE_NAME})
    |(?P<name>`(?:[^`]|``)*+`)
    |(?P<text>"(?:[^"]|"")*+"|'(?:[^']|'')*+')
    |(?P<sign>[=!<>]=|\*\*|&&|\|\||[-+*/^<>=!&|()\[\],])
    |(?P<stray>\S)""",
    re.VERBOSE,
)


class NodeKind(Enum):
    VALUE = auto()
    NAME = auto()
    OPERATOR = auto()
    CALL = auto()
    LIST = auto()
    END = auto()


@dataclass(frozen=True)
class Node:
    """A token, or a tree. `start` and `end` say where its own word or sign stands in the text."""

    kind: NodeKind
    value: Any
    start: int
    end: int
    parts: tuple["Node", ...] = ()
    depth: int = 1

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()


class ExpressionError(InputError):
    def __init__(self, cause: str, start: int, end: int) -> None:
        super().__init__(f"{cause} (at character {start + 1})")
        self.cause, self.start, self.end = cause, start, end


def mistake(cause: str, node: Node) -> ExpressionError:
    return ExpressionError(cause, node.start, node.end)


def parse(text: str) -> Node:
    if len(text) > LONGEST_TEXT:
        raise ExpressionError(f"An expression may have {LONGEST_TEXT:,} characters at most", LONGEST_TEXT, len(text))
    return _Parser(text).whole()


def spelled(name: str) -> str:
    """A key or tag as an expression refers to it."""
    bare = re.fullmatch(_BARE_NAME, name) and name.lower() not in {*_OPERATOR_WORDS, *_CONSTANTS}
    return name if bare else "`" + name.replace("`", "``") + "`"


def _tokens(text: str) -> Iterator[Node]:
    for match in _TOKEN.finditer(text):
        word = match[0]
        meaning: tuple[NodeKind, Any]
        match match.lastgroup:
            case "number":
                meaning = NodeKind.VALUE, int(word) if word.isdigit() and len(word) < 100 else float(word)
            case "word" if word.lower() in _OPERATOR_WORDS:
                meaning = NodeKind.OPERATOR, word.lower()
            case "word" if word.lower() in _CONSTANTS:
                meaning = NodeKind.VALUE, _CONSTANTS[word.lower()]
            case "word":
                meaning = NodeKind.NAME, word
            case "name" | "text":
                meaning = NodeKind.NAME if word[0] == "`" else NodeKind.VALUE, word[1:-1].replace(word[0] * 2, word[0])
            case "sign":
                meaning = NodeKind.OPERATOR, _SPELLINGS.get(word, word)
            case _ if word in "`\"'":
                raise ExpressionError(f"This {word} is never closed", match.start(), len(text))
            case _:
                raise ExpressionError(
                    f"“{word}” means nothing here. Put a name that has it in `backticks`", *match.span()
                )
        yield Node(meaning[0], meaning[1], *match.span())
    yield Node(NodeKind.END, None, len(text), len(text))


class _Parser:
    """Precedence climbing, with Python's order of operators."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._ahead = list(_tokens(text))[::-1]
        self._nesting = 0

    def whole(self) -> Node:
        tree = self._expression(0)
        if self._ahead[-1].kind is not NodeKind.END:
            raise self._unexpected("an operator such as ==, and or *")
        return tree

    def _expression(self, weakest: int) -> Node:
        self._nesting += 1
        _check_depth(self._nesting, self._ahead[-1])
        tree = self._operand()
        compared: Node | None = None
        while _STRENGTHS.get(sign := self._next_sign(), 0) > weakest:
            token = self._ahead.pop()
            if sign == "not in":
                token = Node(NodeKind.OPERATOR, sign, token.start, self._ahead.pop().end)
            right = self._expression(_STRENGTHS[sign] - (sign == "**"))
            if compared and sign in COMPARISONS:
                # The middle is used twice, so chains within chains would double the work at every level.
                if any(node.kind is NodeKind.OPERATOR and node.value in COMPARISONS for node in compared.walk()):
                    raise mistake("A chain of comparisons cannot have a comparison in its middle", token)
                tree = _joined("and", token, tree, _tree(NodeKind.OPERATOR, sign, token, compared, right))
            elif sign in ("and", "or"):
                tree = _joined(sign, token, tree, right)
            else:
                tree = _tree(NodeKind.OPERATOR, sign, token, tree, right)
            compared = right if sign in COMPARISONS else None
        self._nesting -= 1
        return tree

    def _operand(self) -> Node:
        token, sign = self._ahead[-1], self._next_sign()
        if token.kind not in (NodeKind.VALUE, NodeKind.NAME) and sign not in (*_PREFIX_STRENGTHS, "(", "["):
            raise self._unexpected("a name or a value")
        self._ahead.pop()
        if sign in _PREFIX_STRENGTHS:
            return _tree(NodeKind.OPERATOR, sign, token, self._expression(_PREFIX_STRENGTHS[sign]))
        if sign == "[":
            return _tree(NodeKind.LIST, None, token, *self._items(token, "]"))
        if sign == "(":
            items = self._items(token, ")")
            return items[0] if len(items) == 1 else _tree(NodeKind.LIST, None, token, *items)
        if token.kind is NodeKind.NAME and self._next_sign() == "(":
            return _tree(NodeKind.CALL, token.value.lower(), token, *self._items(self._ahead.pop(), ")"))
        return token

    def _items(self, opening: Node, closing: str) -> list[Node]:
        items: list[Node] = []
        while self._next_sign() != closing:
            if self._ahead[-1].kind is NodeKind.END:
                raise mistake(f"This {opening.value} is never closed", opening)
            if items:
                if self._next_sign() != ",":
                    raise self._unexpected(f"an operator, a comma or {closing}")
                self._ahead.pop()
            items.append(self._expression(0))
        self._ahead.pop()
        return items

    def _next_sign(self) -> str:
        signs = [token.value if token.kind is NodeKind.OPERATOR else "" for token in self._ahead[:-3:-1]]
        return "not in" if signs == ["not", "in"] else signs[0]

    def _unexpected(self, wanted: str) -> ExpressionError:
        token = self._ahead[-1]
        found = "at the end" if token.kind is NodeKind.END else f"before {self._text[token.start : token.end][:40]}"
        return mistake(f"Expected {wanted} {found}", token)


def _tree(kind: NodeKind, value: object, token: Node, *parts: Node) -> Node:
    depth = 1 + max((part.depth for part in parts), default=0)
    _check_depth(depth, token)
    return Node(kind, value, token.start, token.end, parts, depth)


def _joined(word: str, token: Node, left: Node, right: Node) -> Node:
    """A row of "and" or of "or" is one node, however long."""
    carries_on = left.kind is NodeKind.OPERATOR and left.value == word
    return _tree(NodeKind.OPERATOR, word, token, *(left.parts if carries_on else [left]), right)


def _check_depth(depth: int, token: Node) -> None:
    if depth > DEEPEST_NESTING:
        raise mistake(f"An expression may be {DEEPEST_NESTING} levels deep at most", token)
