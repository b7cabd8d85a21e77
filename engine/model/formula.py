"""R's formula notation, parsed into a `ModelSpec` and written back. Nothing is evaluated."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast, get_args

from ..errors import CovaryError
from ..text import listing, plain, quoted
from .spec import Expansion, ModelSpec, Term, Transform, Variable, tidy

MOST_TERMS = 500
T = TypeVar("T")
_LONGEST, _LARGEST = 50_000, 1e100
_SHAPES = {name: name for name in (*get_args(Transform), *get_args(Expansion))} | {"as.factor": "factor"}
_TOKEN = re.compile(
    r"""\s*(?:`(?P<quoted>(?:\\.|[^`\\])*)`|(?P<text>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
    |(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?![\w.])|(?P<name>[\w.]+)|(?P<sign>==|%in%|\*\*|\S))""",
    re.VERBOSE | re.DOTALL,
)


@dataclass
class _Parser:
    """Recursive descent; each method reads one level of precedence."""

    tokens: list[tuple[str, str]]
    columns: Sequence[str]
    found: dict[str, Any] = field(default_factory=dict)  # the ModelSpec fields other than its terms

    def accept(self, text: str, kind: str = "sign") -> bool:
        if self.tokens[0] != (kind, text):
            return False
        self.tokens.pop(0)
        return True

    def expect(self, wanted: str, *kinds: str) -> str:
        kind, text = self.tokens[0]
        if kind in kinds or (kind, text) == ("sign", wanted):
            return self.tokens.pop(0)[1]
        problem = "ends" if kind == "end" else f"has {text}"
        raise CovaryError(
            f"The formula {problem} where {wanted} should be. Write it like y ~ x + age, "
            "with backticks around names that hold spaces or signs."
        )

    def calls(self, function: str) -> bool:
        if self.tokens[:2] != [("name", function), ("sign", "(")]:
            return False
        del self.tokens[:2]
        return True

    def column(self) -> str:
        return self.expect("a column name", "name", "quoted")

    def number(self) -> float:
        sign, text = -1 if self.accept("-") else 1, self.expect("a number", "number")
        if float(text) > _LARGEST:
            raise CovaryError(f"The number {text} in the formula is too large to compute with.")
        return sign * float(text)

    def value(self) -> str:
        return self.tokens.pop(0)[1][1:-1] if self.tokens[0][0] == "text" else plain(self.number())

    def vector(self, element: Callable[[], T]) -> list[T]:
        """One element, or several in `c(...)`."""
        if not self.calls("c"):
            return [element()]
        elements = [element()]
        while self.accept(","):
            elements.append(element())
        self.expect(")")
        return elements

    def outcome(self) -> Variable:
        if self.calls("cbind"):
            events = self.column()
            self.expect(",")
            self.found["non_events"] = self.column()
            self.expect(")")
            return Variable(events)
        if not self.calls("Surv"):
            return self.variable()
        time = self.column()
        if self.accept("-"):
            raise CovaryError(
                "Surv() takes columns, not a difference. If these are dates, name only the last, as in "
                f"Surv({quoted(time)}, status). Otherwise make the difference on the Prepare page."
            )
        self.expect(",")
        self.found["status"] = self.column()
        if self.accept(","):
            self.found["start"], time, self.found["status"] = time, self.found["status"], self.column()
        self.found["event"] = (
            tuple(self.vector(self.value)) if self.accept("==") or self.accept("%in%") else ()
        )
        self.expect(")")
        return Variable(time)

    def sum(self) -> list[Term]:
        terms: list[Term] = []
        removing = self.accept("-")
        while True:
            if self.tokens[0] in (("number", "0"), ("number", "1")):
                self.found["intercept"] = (self.tokens.pop(0)[1] == "1") != removing
            elif removing:
                gone = {frozenset(term) for term in self.product()}
                terms = [term for term in terms if frozenset(term) not in gone]
            else:
                terms = _bounded([*terms, *self.product()])
            removing = self.accept("-")
            if not removing and not self.accept("+"):
                return terms

    def product(self) -> list[Term]:
        terms = self.interaction()
        while self.accept("*"):
            terms = _crossed(terms, self.interaction())
        return terms

    def interaction(self) -> list[Term]:
        terms = self.power()
        while self.accept(":"):
            others = self.power()
            terms = _bounded([left + right for left in terms for right in others])
        return terms

    def power(self) -> list[Term]:
        terms = result = self.atom()
        if self.accept("^") or self.accept("**"):
            if len(terms) < 2:
                raise CovaryError("In a formula ^ crosses terms. For a power write poly(x, 2) or I(x^2).")
            order = self.number()
            if order < 1 or not order.is_integer():
                raise CovaryError(f"In a formula ^ takes a whole number from 1, not {order:g}.")
            for _ in range(min(int(order), len(terms)) - 1):
                result = _crossed(result, terms)
        return result

    def atom(self) -> list[Term]:
        if self.accept(".", "name"):
            used = (self.found["outcome"].column, *map(self.found.get, ("start", "status", "non_events")))
            return [(Variable(column),) for column in self.columns if column not in used]
        terms: list[Term] = []
        if self.accept("("):
            terms = [] if self.random_effects() else self.sum()
        elif self.calls("offset"):
            if not self.calls("log") or "exposure_time" in self.found:
                raise CovaryError("A model takes one offset, written offset(log(exposure_time)).")
            self.found["exposure_time"] = self.column()
            self.expect(")")
        elif self.calls("strata"):
            while True:
                self.found["strata"] = tuple(dict.fromkeys([*self.found.get("strata", ()), self.column()]))
                if not self.accept(","):
                    break
        else:
            return [(self.variable(),)]
        self.expect(")")
        return terms

    def random_effects(self) -> bool:
        """`1 | id`, `time | id` or `1 + time | id`, if that is what follows a bracket."""
        skipped = 2 if self.tokens[:2] == [("number", "1"), ("sign", "+")] else 0
        if self.tokens[skipped + 1 : skipped + 2] != [("sign", "|")]:
            return False
        if "random_group" in self.found:
            raise CovaryError("A model takes one random part, written (1 | id) or (time | id).")
        del self.tokens[:skipped]
        self.found["random_slope"] = None if self.accept("1", "number") else self.column()
        self.expect("|")
        self.found["random_group"] = self.column()
        return True

    def variable(self) -> Variable:
        name = self.column()
        if not self.accept("("):
            return Variable(name)
        if name not in _SHAPES and name != "I":
            known = listing([*get_args(Transform)[1:], *get_args(Expansion)], most=20)
            raise CovaryError(f"A formula has no function {name}. It has {known}.")
        inner, args = self.arithmetic(), []
        while self.accept(","):
            args += self.argument()
        self.expect(")")
        if name == "I" and args:
            raise CovaryError("I() takes one column with constants, such as I(x^2).")
        return inner if name == "I" else inner.then(cast(Transform, _SHAPES[name]), *args)

    def arithmetic(self) -> Variable:
        """One column with constants: `x + 1`, `1 + x`, `x / 10`, `x^2`."""
        shift = 0.0
        if self.tokens[0][0] == "number":
            shift = self.number()
            self.expect("+")
        variable = self.variable()
        if self.accept("^") or self.accept("**"):
            variable = variable.then("power", self.number())
        if self.accept("/"):
            variable = variable.then("per", self.number())
        while self.accept("+") or self.tokens[0] == ("sign", "-"):
            shift += self.number()
        return variable.then("shift", shift) if shift else variable

    def argument(self) -> list[float]:
        if self.tokens[1:2] == [("sign", "=")]:
            keyword = self.column()
            self.expect("=")
            if keyword == "raw" and (self.accept("TRUE", "name") or self.accept("T", "name")):
                return []
            if keyword not in ("degree", "at", "knots", "breaks"):
                raise CovaryError(f"The formula's argument {keyword} is not supported. Leave it out.")
        return self.vector(self.number)


def _bounded(terms: list[Term]) -> list[Term]:
    if len(terms) > MOST_TERMS:
        terms = list(tidy(terms))
    if len(terms) > MOST_TERMS:
        raise CovaryError(f"The model has more than {MOST_TERMS} coefficients, the limit. Remove some terms.")
    return terms


def _crossed(left: list[Term], right: list[Term]) -> list[Term]:
    return _bounded([*left, *right, *(one + other for one in left for other in right)])


def parse_formula(text: str, columns: Sequence[str] = (), base: ModelSpec | None = None) -> ModelSpec:
    """`columns` is what `.` stands for; `base` supplies the choices that a formula does not spell."""
    if len(text) > _LONGEST:
        raise CovaryError(f"The formula is longer than {_LONGEST:,} characters, the limit.")
    tokens = [(str(match.lastgroup), match[str(match.lastgroup)]) for match in _TOKEN.finditer(text.strip())]
    tokens = [
        (kind, re.sub(r"\\(.)", r"\1", word) if kind in ("quoted", "text") else word) for kind, word in tokens
    ]
    parser = _Parser([*tokens, ("end", "")], columns)
    try:
        outcome = parser.found["outcome"] = parser.outcome()
        parser.expect("~")
        terms = parser.sum()
    except RecursionError:
        raise CovaryError("The formula has too many brackets inside one another.") from None
    parser.expect("+", "end")
    base = base or ModelSpec(outcome)
    same_event = (base.outcome.column, base.status) == (outcome.column, parser.found.get("status"))
    same_event &= base.non_events == parser.found.get("non_events")
    blank = replace(base, intercept=True, status=None, start=None, exposure_time=None, strata=())
    blank = replace(blank, non_events=None, random_group=None, random_slope=None)
    spec = replace(blank if same_event else blank.with_event(()), **parser.found)
    return spec.with_event(spec.event).with_terms(terms)


def in_quotes(text: str) -> str:
    """As formulas and expressions read it."""
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _event_test(event: tuple[str, ...]) -> str:
    values = [value if re.fullmatch(r"0|-?[1-9]\d{0,8}", value) else in_quotes(value) for value in event]
    if len(values) > 1:
        return f" %in% c({', '.join(values)})"
    return f" == {values[0]}" if values else ""


def formula_of(spec: ModelSpec) -> str:
    """The formula that parses back to `spec`."""

    def spelled(variable: Variable) -> str:
        return variable.spelled(quoted(variable.column))

    left = spelled(spec.outcome)
    if spec.status is not None:
        left = left if spec.start is None else f"{quoted(spec.start)}, {left}"
        left = f"Surv({left}, {quoted(spec.status)}{_event_test(spec.event)})"
    if spec.non_events is not None:
        left = f"cbind({left}, {quoted(spec.non_events)})"
    right = [":".join(map(spelled, term)) for term in spec.terms] or ["1"]
    right += [f"strata({quoted(column)})" for column in spec.strata]
    if spec.exposure_time is not None:
        right.append(f"offset(log({quoted(spec.exposure_time)}))")
    if spec.random_group is not None:
        slope = "1" if spec.random_slope is None else quoted(spec.random_slope)
        right.append(f"({slope} | {quoted(spec.random_group)})")
    return f"{left} ~ {' + '.join(right)}{'' if spec.intercept else ' - 1'}"
