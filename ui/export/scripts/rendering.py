"""Jinja, set up so that a template can print users' text only through an escaping filter."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.ext import Extension
from jinja2.runtime import Context

from engine.prepare.tree import Node
from ui.export.scripts.language import Code, Language, comment, identifier, python_string, r_string

TEMPLATES = Path(__file__).with_name("templates")
_STRINGS_AND_COMMENTS = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|#.*')
_HEADING = r"# [^\n]* -{20,}\n"


@cache
def language(ending: str) -> Language:
    spelling = tomllib.loads((TEMPLATES / ending / "spelling.toml").read_text(encoding="utf-8"))
    return Language(r_string if ending == "R" else python_string, **spelling)


class _StatementLines(Extension):
    """`#% if x` is a statement that reads as a comment. Jinja's own kind swallows blank lines."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return re.sub(r"(?m)^#%(.*\n)", r"{%\1%}", source)


class _Environment(Environment):
    @staticmethod
    def concat(printed: Iterable[str]) -> Code:
        """What a block has printed is code too."""
        return Code("".join(printed))


def _only_code(value: object) -> Code:
    if not isinstance(value, Code):
        raise TypeError(f"A template printed a {type(value).__name__} without an escaping filter.")
    return value


@cache
def environment(ending: str) -> Environment:
    spoken = language(ending)

    @pass_context
    def name(context: Context, column: str) -> Code:
        return context["names"].of(column)

    @pass_context
    def code(context: Context, tree: Node, frame: str = "d") -> Code:
        """With its columns in this data frame."""
        return spoken.expression(
            tree, lambda c: spoken.column.format(frame=frame, name=name(context, c), string=spoken.string(c))
        )

    @pass_context
    def terms(context: Context, trees: list[Node]) -> Code:
        """A side of an R formula."""
        parts = (spoken.expression(tree, context["names"].of) for tree in trees)
        return Code(spoken.listed(parts, " + ").rstrip())

    jinja = _Environment(
        loader=FileSystemLoader(TEMPLATES / ending),
        extensions=[_StatementLines],
        undefined=StrictUndefined,
        finalize=_only_code,
        keep_trailing_newline=True,
        optimized=False,  # folding constants would cost more than it saves
    )
    jinja.globals["variable"] = identifier
    jinja.filters |= {
        "string": spoken.string,
        "name": name,
        "comment": comment,
        "literal": spoken.literal,
        "vector": spoken.vector,
        "pairs": spoken.pairs,
        "code": code,
        "terms": terms,
        "operand": lambda given: _only_code(given).atom,
        "indent": lambda given, width: Code(_only_code(given).replace("\n", "\n" + " " * width)),
    }
    return jinja


def calls_in(script: str) -> tuple[set[str], list[Code]]:
    """The functions and modules that a script uses, and the R packages that it names before `::`."""
    code = _STRINGS_AND_COMMENTS.sub("", script)
    packages = dict.fromkeys(re.findall(r"\b(\w+)::", code))
    return set(re.findall(r"\b(\w+)[(.]", code)), [*map(Code, packages)]


def tidied(script: str) -> str:
    """Without empty sections, and with two blank lines around headings and Python's functions only."""
    script = re.sub(r"\n{3,}", "\n\n", script.replace(" \n", "\n"))
    script = re.sub(rf"(?m)^{_HEADING}\n(?={_HEADING}|\Z)", "", script)
    script = re.sub(rf"\n\n(?={_HEADING}|(?:#.*\n)*def )", "\n\n\n", script)
    return re.sub(r"(?m)^( +return .*\n)\n(?=\S)", r"\1\n\n", script).rstrip() + "\n"
