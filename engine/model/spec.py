"""What a model is, apart from any data: frozen, hashable and JSON-serialisable."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Literal

from ..data.counts import Counts
from ..text import plain

StandardErrors = Literal["classical", "HC0", "HC1", "HC2", "HC3", "cluster"]
Ties = Literal["efron", "breslow"]
Correlation = Literal["independence", "exchangeable"]
# The optional parts of a specification. All but the first are named after their fields.
Part = Literal[
    "outcome_shapes",
    "event",
    "exposure_time",
    "status",
    "start",
    "strata",
    "frequency",
    "non_events",
    "weights",
    "random_group",
    "correlation",
    "firth",
]
Transform = Literal["shift", "center", "per", "log", "log2", "log10", "sqrt", "power"]
Expansion = Literal["factor", "poly", "rcs", "lspline", "cut", "quantiles"]


@dataclass(frozen=True)
class Shape:
    """One function of a column. A `Transform` gives one number; an `Expansion` gives columns and is last."""

    name: Transform | Expansion
    args: tuple[float, ...] = ()


@dataclass(frozen=True)
class Variable:
    """A column with its shapes, innermost first: `poly(center(x), 2)` is center, then poly."""

    column: str
    shapes: tuple[Shape, ...] = ()

    def __hash__(self) -> int:
        return hash(self.column)  # wide models hash their variables many thousands of times

    def then(self, name: Transform | Expansion, *args: float) -> "Variable":
        """This variable inside one more shape."""
        return Variable(self.column, (*self.shapes, Shape(name, tuple(map(float, args)))))

    def has(self, *names: Transform | Expansion) -> bool:
        """Whether any of its shapes is one of these."""
        return any(shape.name in names for shape in self.shapes)

    def spelled(self, column: str) -> str:
        """The shapes written around `column`."""
        text = column
        for shape in self.shapes:
            args = [plain(float(arg)) for arg in shape.args]
            if shape.name == "shift" and len(args) == 1:
                text = f"{text} + {args[0]}".replace("+ -", "- ")
            else:
                text = f"{shape.name}({', '.join([text, *args])})"
        return f"I({text})" if self.shapes and self.shapes[-1].name == "shift" else text

    @property
    def name(self) -> str:
        if self.shapes and self.shapes[-1].name == "power" and self.shapes[-1].args:
            return f"{Variable(self.column, self.shapes[:-1]).name}^{plain(float(self.shapes[-1].args[0]))}"
        return self.spelled(self.column)


Term = tuple[Variable, ...]


def term_name(term: Term) -> str:
    return ":".join(variable.name for variable in term)


def term_columns(term: Term) -> set[str]:
    return {variable.column for variable in term}


def tidy(terms: Iterable[Term]) -> tuple[Term, ...]:
    """Terms as R holds them: each once, main effects first, then two-way products, and so on."""
    unique: dict[frozenset[Variable], Term] = {}
    for term in terms:
        unique.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
    return tuple(sorted(unique.values(), key=len))


@dataclass(frozen=True)
class Imputation:
    """How missing values are imputed. Without a `count`, it follows the share of incomplete rows.

    `auxiliary` columns help to predict them. An `Analysis` fills in its `mediators` and their `exposure`,
    so that the model and its mediation share their imputations.
    """

    count: int | None = None
    auxiliary: tuple[str, ...] = ()
    seed: int = 1
    mediators: tuple[str, ...] = ()
    exposure: str | None = None


@dataclass(frozen=True)
class ModelSpec:
    """For Cox, `outcome` is the time and `status` says whether it ended in the event. With a `start`, a
    row is at risk in (start, outcome], and `person` names those who have several such rows.

    `exposure_time` is the column in `offset(log(...))`. `event` lists the values of a two-valued outcome
    or of `status` that count as the event; empty means the default. The values of `status` that are neither
    that nor `censored` compete with it; `None` means that nobody has said. `sum_coded` factors use ±1 coding.

    With `non_events`, the outcome counts events: `cbind(outcome, non_events)`. `weights` are sampling
    weights, with `cluster` as the primary unit. `(random_slope | random_group)` is a mixed model's part.
    """

    outcome: Variable
    terms: tuple[Term, ...] = ()
    family: str = "linear"
    intercept: bool = True
    status: str | None = None
    event: tuple[str, ...] = ()
    exposure_time: str | None = None
    strata: tuple[str, ...] = ()
    ties: Ties = "efron"
    reference: tuple[tuple[str, str], ...] = ()
    sum_coded: tuple[str, ...] = ()
    se: StandardErrors = "classical"
    cluster: str | None = None
    confidence: float = 0.95
    frequency: str | None = None
    non_events: str | None = None
    weights: str | None = None
    sampling_strata: str | None = None
    random_group: str | None = None
    random_slope: str | None = None
    correlation: Correlation = "independence"
    firth: bool = False
    start: str | None = None
    person: str | None = None
    censored: tuple[str, ...] | None = None
    imputation: Imputation | None = None

    def has(self, part: Part) -> bool:
        if part == "outcome_shapes":
            return bool(self.outcome.shapes)
        return self.correlation != "independence" if part == "correlation" else bool(getattr(self, part))

    @property
    def counts(self) -> Counts:
        """The columns that say how many people a row stands for."""
        return Counts(self.frequency, self.non_events and self.outcome.column, self.non_events)

    @property
    def matched_sets(self) -> tuple[str, ...]:
        """Strata are matched sets wherever they do not stand for baseline hazards."""
        return () if self.family in ("cox", "fine_gray") else self.strata

    @property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(dict.fromkeys(variable for term in self.terms for variable in term))

    @property
    def predictors(self) -> tuple[str, ...]:
        """The columns that the terms are made of."""
        return tuple(dict.fromkeys(variable.column for variable in self.variables))

    @property
    def needed(self) -> tuple[str, ...]:
        """The columns that a row must have to be analysed: all that are not imputed."""
        if not self.imputation:
            return self.columns
        design = replace(self, terms=()).columns
        return design if self.status or self.non_events else design[1:]

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that the model reads."""
        design = (self.frequency, self.weights, self.sampling_strata, self.random_group, self.random_slope)
        others = (
            self.start,
            self.status,
            self.non_events,
            *self.predictors,
            self.exposure_time,
            *self.strata,
        )
        others += (self.cluster, self.person, *design)
        return tuple(dict.fromkeys([self.outcome.column, *(name for name in others if name is not None)]))

    @property
    def outcomes(self) -> tuple[str, ...]:
        """The columns that say what happened, and over what time."""
        parts = (self.outcome.column, self.status, self.start, self.exposure_time)
        return tuple(name for name in parts if name is not None)

    @property
    def reserved(self) -> tuple[str, ...]:
        """The columns whose part in the model keeps them from being predictors."""
        parts = (*self.outcomes, self.non_events, *self.strata)
        parts += (self.frequency, self.weights, self.random_group, self.person)
        return tuple(name for name in parts if name is not None)

    def variable(self, column: str) -> Variable:
        """How `column` enters the model, or would if added."""
        return next((each for each in self.variables if each.column == column), Variable(column))

    def terms_with(self, *columns: str) -> tuple[Term, ...]:
        """The terms that hold any of these columns."""
        return tuple(term for term in self.terms if any(each.column in columns for each in term))

    def partners(self, column: str) -> tuple[str, ...]:
        """The columns that share a product with `column`."""
        found = (variable.column for term in self.terms_with(column) for variable in term)
        return tuple(name for name in dict.fromkeys(found) if name != column)

    def with_terms(self, terms: Iterable[Term]) -> "ModelSpec":
        return replace(self, terms=tidy(terms))

    def adding(self, *columns: str) -> "ModelSpec":
        """With a main effect for each column that is not yet in the model."""
        new = [(Variable(column),) for column in columns if column not in self.predictors]
        return self.with_terms([*self.terms, *new])

    def removing(self, *columns: str) -> "ModelSpec":
        """Without these columns and their products."""
        return self.with_terms(term for term in self.terms if term not in self.terms_with(*columns))

    def crossing(self, *columns: str) -> "ModelSpec":
        """With the product of these columns and every term that it contains. A column that enters more than
        once, as in `x + I(x^2)`, is crossed in each of its forms."""
        forms = [[v for v in self.variables if v.column == name] or [Variable(name)] for name in columns]
        parts = (part for size in range(len(forms)) for part in combinations(forms, size + 1))
        return self.with_terms([*self.terms, *(term for part in parts for term in product(*part))])

    def uncrossing(self, *columns: str) -> "ModelSpec":
        """Without the products that hold all of these columns."""
        return self.with_terms(
            term for term in self.terms if len(term) == 1 or not term_columns(term) >= set(columns)
        )

    def with_event(self, event: tuple[str, ...]) -> "ModelSpec":
        """What is censored has to be said again if there is no event yet, or the new one was among it."""
        stays = event and not set(event) & set(self.censored or ())
        return replace(self, event=event, censored=self.censored if stays else None)

    def entering(self, new: Variable) -> "ModelSpec":
        """With the outcome or a predictor in another form, which makes any chosen reference level void."""
        if new.column == self.outcome.column:
            return replace(self, outcome=new)
        reference = tuple(pair for pair in self.reference if pair[0] != new.column)
        return replace(self.reshaping(new), reference=reference)

    def reshaping(self, new: Variable) -> "ModelSpec":
        """With `new` wherever its column is a predictor."""
        return self.with_terms(
            tuple(new if variable.column == new.column else variable for variable in term)
            for term in self.terms
        )
