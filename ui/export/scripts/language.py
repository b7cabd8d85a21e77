"""Values and expressions as R or Python. This is the only place where users' text becomes code."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from engine.prepare.tree import Call, Column, Missing, Node, Number, Text

WIDTH = 88
_ATOM = 99
_R_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"}


class Code(str):
    """Text that a template may print. `binding` says how tightly its outermost operator binds."""

    binding: int

    def __new__(cls, text: str, binding: int = _ATOM) -> "Code":
        code = super().__new__(cls, text)
        code.binding = binding
        return code

    def within(self, binding: int) -> "Code":
        return self if self.binding >= binding else Code(f"({self})")

    @property
    def atom(self) -> "Code":
        return self.within(_ATOM)


def r_string(text: str) -> Code:
    """R's reader turns a carriage return in a cell into a line feed."""
    letters = text.replace("\r\n", "\n").replace("\r", "\n")
    escaped = (_R_ESCAPES.get(c) or (c if c.isprintable() else f"\\U{{{ord(c):x}}}") for c in letters)
    return Code(f'"{"".join(escaped)}"')


def python_string(text: str) -> Code:
    escaped = ('\\"' if c == '"' else repr(c)[1:-1] for c in text)
    return Code(f'"{"".join(escaped)}"')


def comment(text: str) -> Code:
    """Whatever the text holds, it cannot end the comment."""
    shown = "".join(letter if letter.isprintable() else " " for letter in text)
    return Code(textwrap.fill(" ".join(shown.split()), WIDTH, initial_indent="# ", subsequent_indent="# "))


def identifier(text: str) -> Code:
    """ASCII letters, digits and underscores, as like the text as they can be."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = re.sub(r"[\W_]+", "_", letters).strip("_")[:40]
    return Code(name if name[:1].isalpha() else f"x{name}")


@dataclass(frozen=True)
class Language:
    """All but `string` comes from the language's `spelling.toml`."""

    string: Callable[[str], Code]
    missing: str
    indent: str
    column: str
    reserved: list[str]
    operators: Mapping[str, tuple[str, int]]
    functions: Mapping[str, str]

    def literal(self, value: str | float | None) -> Code:
        if value is None:
            return Code(self.missing)
        if isinstance(value, str):
            return self.string(value)
        number = repr(value) if type(value) is int else repr(float(value) + 0.0).removesuffix(".0")
        return Code(number.replace("inf", self.functions["infinity"]).replace("nan", self.missing))

    def listed(self, items: Iterable[str], separator: str = ", ") -> Code:
        """The inside of a pair of brackets: on one line if short, and otherwise on lines of its own."""
        parts = list(items)
        if len(separator.join(parts)) <= WIDTH - 28:
            return Code(separator.join(parts))
        lines = [parts[0]]
        for part in parts[1:]:
            lines[-1] += separator
            if len(lines[-1]) + len(part) > WIDTH - 8:
                lines.append("")
            lines[-1] += part
        return Code("\n" + textwrap.indent("\n".join(line.rstrip() for line in lines), self.indent) + "\n")

    def vector(self, values: Iterable[str | float]) -> Code:
        return Code(self.functions["vector"].format(self.listed(map(self.literal, values))))

    def pairs(self, mapping: Mapping[str, str | float]) -> Code:
        """The inside of a look-up."""
        pair = self.functions["pair"]
        return self.listed(pair.format(self.string(key), self.literal(to)) for key, to in mapping.items())

    def expression(self, node: Node, column: Callable[[str], str]) -> Code:
        """`column` spells a column."""
        match node:
            case Number(value):
                return Code(self.literal(value), 0 if value < 0 else _ATOM)
            case Text(text):
                return self.string(text)
            case Missing():
                return Code(self.missing)
            case Column(name):
                return Code(column(name))
            case Call("variable", (Text(Code() as name),)):
                return name
        parts = [self.expression(arg, column) for arg in node.args]
        if node.name == "values":
            return Code(self.functions["vector"].format(self.listed(parts)))
        if node.name == "pairs":
            return self.listed(map(self.functions["pair"].format, parts[::2], parts[1::2]))
        if node.name in self.operators:
            symbol, binding = self.operators[node.name]
            chains = node.name in "+-*/&|:"
            left, right = parts[0].within(binding if chains else binding + 1), parts[1].within(binding + 1)
            return Code(f"{left}{symbol}{right}", binding)
        if node.name not in self.functions:
            return Code(f"{node.name}({', '.join(parts)})")
        binding = {"!": self.operators["&"][1], "neg": self.operators["+"][1]}.get(node.name, _ATOM)
        return Code(self.functions[node.name].format(*parts), binding)
