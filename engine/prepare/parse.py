"""Text to tree, by precedence climbing. The grammar and precedence are R's; nothing is ever run as code."""

import math
import re
from dataclasses import dataclass

from ..errors import CovaryError
from .tree import Call, Column, Missing, Node, Number, Text, call

MAX_CHARACTERS = 5_000
MAX_DEPTH = 100

_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<name>[^\W\d][\w.]*)
      | (?P<column>`(?:[^`\\]|\\.)*`)
      | (?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|“[^”]*”|‘[^’]*’)
      | (?P<symbol>%in%|\*\*|&&|\|\||[<>=!]=|[-+*/^<>=!&|(),≤≥≠−×])
      | (?P<stray>\S)""",
    re.VERBOSE | re.DOTALL,
)
_OPERATORS = {"**": "^", "&&": "&", "||": "|", "=": "==", "%in%": "in", "≤": "<=", "≥": ">=", "≠": "!="}
_OPERATORS |= {"−": "-", "×": "*", "and": "&", "or": "|", "not": "!", "in": "in"}
_FUNCTIONS = {"ifelse": "if_else", "is.na": "is_missing", "ln": "log", "pmin": "min", "pmax": "max"}
_NOT, _COMPARE, _SIGN = 3, 4, 7
_BINDING = {"|": 1, "&": 2, "+": 5, "-": 5, "*": 6, "/": 6, "^": 8}
_BINDING |= dict.fromkeys(("==", "!=", "<", "<=", ">", ">=", "in"), _COMPARE)


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str
    place: int


def _tokens(text: str) -> list[_Token]:
    tokens = []
    for match in _TOKEN.finditer(text):
        word, place = match.group(), match.start() + 1
        if match.lastgroup == "stray" and word in "`\"'“‘":
            raise CovaryError(f"The quote at character {place} is never closed. Add the closing one.")
        kind = "symbol" if word in _OPERATORS else str(match.lastgroup)
        tokens.append(_Token(kind, _OPERATORS.get(word, word), place))
    return [*tokens, _Token("end", "", len(text) + 1)]


def _unexpected(token: _Token, wanted: str) -> CovaryError:
    if token.kind == "end":
        return CovaryError(f"The expression ends where {wanted} should follow. Complete it.")
    return CovaryError(
        f"Found {token.text} at character {token.place}, where {wanted} should be. "
        "Put text in quotes, and a column name with spaces or symbols in backticks."
    )


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1], flags=re.DOTALL)


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = _tokens(text)[::-1]

    @property
    def next(self) -> _Token:
        return self.tokens[-1]

    def take(self, symbol: str) -> bool:
        found = self.next.text == symbol
        if found:
            self.tokens.pop()
        return found

    def need(self, symbol: str, wanted: str) -> None:
        if not self.take(symbol):
            raise _unexpected(self.next, wanted)

    def expression(self, above: int, depth: int) -> Node:
        """Everything ahead whose operators bind more tightly than `above`."""
        if depth > MAX_DEPTH:
            raise CovaryError(f"The expression has over {MAX_DEPTH} chained parts. Split it into steps.")
        left, previous = self.operand(depth), 0
        while (binding := _BINDING.get(self.next.text, 0)) > above:
            if binding == previous == _COMPARE:
                raise CovaryError("Comparisons cannot be chained. Join them with &, as in 1 < x & x < 5.")
            operator, previous, depth = self.tokens.pop().text, binding, depth + 1
            if operator == "in":
                self.take("c")
                left = Call("in", (left, *self.arguments(depth)))
            else:
                left = call(operator, left, self.expression(_SIGN if operator == "^" else binding, depth))
        return left

    def arguments(self, depth: int, optional: bool = False) -> tuple[Node, ...]:
        self.need("(", "a list in brackets")
        if optional and self.take(")"):
            return ()
        args = [self.expression(0, depth + 1)]
        while self.take(","):
            args.append(self.expression(0, depth + 1))
        self.need(")", "a comma or a closing bracket")
        return tuple(args)

    def operand(self, depth: int) -> Node:
        token = self.tokens.pop()
        match token.kind, token.text:
            case "number", text if math.isfinite(float(text)):
                return Number(float(text))
            case "text", text:
                return Text(_unquoted(text))
            case "column", text:
                return Column(_unquoted(text))
            case "name", "NA":
                return Missing()
            case "name", name if self.next.text == "(":
                return Call(_FUNCTIONS.get(name.lower(), name.lower()), self.arguments(depth, optional=True))
            case "name", name:
                return Column(name)
            case "symbol", "(":
                inner = self.expression(0, depth + 1)
                self.need(")", "a closing bracket")
                return inner
            case "symbol", "!":
                return call("!", self.expression(_NOT, depth + 1))
            case "symbol", "+":
                return self.expression(_SIGN, depth + 1)
            case "symbol", "-":
                inner = self.expression(_SIGN, depth + 1)
                return Number(-inner.value) if isinstance(inner, Number) else call("neg", inner)
        raise _unexpected(token, "a number or a column")


def parse_expression(text: str) -> Node:
    """The tree of an expression, not yet checked against any data."""
    if not text.strip():
        raise CovaryError("The expression is empty. Type one, such as weight / height^2.")
    if len(text) > MAX_CHARACTERS:
        raise CovaryError(f"The expression has over {MAX_CHARACTERS:,} characters. Split it into steps.")
    parser = _Parser(text)
    tree = parser.expression(0, 0)
    if parser.next.kind != "end":
        raise _unexpected(parser.next, "an operator such as + or &")
    return tree
