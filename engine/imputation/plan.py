"""The imputation models that suit an analysis: which columns predict each incomplete one, and how."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import ceil, prod
from typing import Literal

import numpy as np

from ..analysis import MOST_SEED
from ..arrays import Ints, Mask
from ..data.dataset import Dataset
from ..errors import CovaryError
from ..model.layout import MOST_CELLS
from ..model.spec import Imputation, ModelSpec
from ..text import count
from .columns import Column, analysed_column, function_of
from .designs import Surroundings, imputable_rows, never_imputed, surroundings
from .gaps import Unobserved, unobserved

ROUNDS = 10
FEWEST, USUAL_MOST, MOST = 20, 100, 500  # imputations
MOST_SLOPES = 1000  # of a multinomial model
Product = tuple[str, ...]
Method = Literal["matching", "pieces", "logistic", "multinomial"]


@dataclass(frozen=True)
class Equation:
    """`target` is drawn from the products in `terms`, apart in each combination of the levels `within`."""

    target: str
    method: Method
    terms: tuple[Product, ...]
    within: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Plan:
    """`rows` marks those of the data that take part. `equations` are in the order of a round, and one may
    come twice. `derived` gives each column that follows another: its source, and its value for each code.
    Where a mediator is `unobserved`, its rows take part, and its imputed values are not kept."""

    count: int
    seed: int
    rows: Mask
    columns: Mapping[str, Column]
    around: Surroundings
    equations: tuple[Equation, ...]
    derived: Mapping[str, tuple[str, np.ndarray]]
    unobserved: tuple[Unobserved, ...]

    @property
    def rounds(self) -> int:
        """A lone column is drawn from observed values only, so its first draw is as good as any later one."""
        return ROUNDS if len(self.equations) > 1 else 1


def usual_count(incomplete: Mask) -> int:
    """As many as the percentage of incomplete rows (White, Royston and Wood 2011)."""
    return min(max(ceil(100 * incomplete.sum() / len(incomplete)), FEWEST), USUAL_MOST)


def plan(data: Dataset, spec: ModelSpec, also: tuple[str, ...] = ()) -> Plan:
    settings = spec.imputation or Imputation()
    _check(settings)
    rows, fixed = imputable_rows(data, spec, also), never_imputed(spec)
    analysed = [*(name for name in spec.columns if name not in fixed), *spec.predictors]
    names = dict.fromkeys([*analysed, *settings.mediators, *also, *settings.auxiliary])
    columns = {n: analysed_column(data, spec, n, rows) for n in names if n not in fixed or n in analysed}
    gaps = (columns[name].missing for name in (*analysed, *settings.mediators) if name in columns)
    incomplete = np.any([np.zeros(rows.sum(), bool), *gaps], axis=0)
    around = surroundings(data, spec, rows, columns)
    derived = _fold_derived(columns)
    columns |= around.columns

    def source(name: str) -> str:
        return derived[name][0] if name in derived else name

    crossed = [tuple(variable.column for variable in term) for term in spec.terms]
    crossed += [(settings.exposure, name) for name in settings.mediators if settings.exposure in names]
    products = _distinct(tuple(dict.fromkeys(map(source, each))) for each in crossed)
    products = tuple(each for each in products if len(each) > 1 and columns.keys() >= set(each))
    outcomes = (*around.outcomes, *([] if spec.status else [source(spec.outcome.column)]))
    modelled = tuple(dict.fromkeys(map(source, (*spec.predictors, *settings.mediators, *also))))
    modelled = tuple(name for name in modelled if name in columns)
    order = sorted((n for n in columns if columns[n].missing.any()), key=lambda n: columns[n].missing.sum())
    waiting = _restatements(columns, order)
    equations = {}
    for name in order:
        equations[name] = _equation(name, columns, products, outcomes, modelled, around, waiting[name])
        if equations[name].method == "pieces":
            columns[name] = columns[name].in_pieces()
    visits = tuple(equations[each] for name in order for each in (name, *waiting[name]))
    result = Plan(
        settings.count or usual_count(incomplete),
        settings.seed,
        rows,
        columns,
        around,
        visits,
        derived,
        tuple(unobserved(data, spec, also)),
    )
    _check_size(result)
    return result


def _check(settings: Imputation) -> None:
    if settings.count is not None and not (_is_whole(settings.count) and 2 <= settings.count <= MOST):
        message = f"Choose 2 to {MOST} imputations, not {settings.count}."
        raise CovaryError(message, ways_out=("complete_cases",))
    if not (_is_whole(settings.seed) and 0 <= settings.seed <= MOST_SEED):
        message = f"The seed must be a whole number from 0 to {MOST_SEED:,}, not {settings.seed}."
        raise CovaryError(message, ways_out=("complete_cases",))


def _is_whole(value: object) -> bool:
    return isinstance(value, int | np.integer)


def _distinct(products: Iterable[Product]) -> tuple[Product, ...]:
    return tuple({tuple(sorted(each)): each for each in products}.values())


def width(columns: Mapping[str, Column], terms: Iterable[Product]) -> int:
    return sum(prod(columns[name].width for name in term) for term in terms)


def groups(columns: Mapping[str, Column], within: tuple[str, ...], rows: int) -> Ints:
    """Each row's combination of the levels of these complete columns."""
    if not within:
        return np.zeros(rows, int)
    return np.unique([columns[name].codes for name in within], axis=1, return_inverse=True)[1]


def _fold_derived(columns: dict[str, Column]) -> dict[str, tuple[str, np.ndarray]]:
    """Take out each incomplete column that is a function of another, which then carries its predictors."""
    derived = {}
    names = sorted((n for n in columns if columns[n].missing.any()), key=lambda n: -len(columns[n].values))
    for place, name in enumerate(names):
        for source in (each for each in names[:place] if each in columns):
            if (lookup := function_of(columns[source], columns[name])) is not None:
                own = columns.pop(name)
                columns[source] = columns[source].carrying(own.table[lookup])
                derived[name] = (source, own.values[lookup])
                break
    return derived


def _restatements(columns: Mapping[str, Column], order: list[str]) -> dict[str, tuple[str, ...]]:
    """For each incomplete column, the later ones that are missing wherever it is and nearly fix it, as a
    change does its baseline or BMI does weight. A chain that drew each from the other would never move, so
    the column is drawn without them, and they straight after it."""
    found: dict[str, tuple[str, ...]] = dict.fromkeys(order, ())
    names = [name for name, each in columns.items() if each.width]
    complete = ~np.any([columns[name].missing for name in order], axis=0)
    if len(order) < 2 or complete.sum() < 2 * len(names) + 10:
        return found
    x = np.array([columns[name].table[columns[name].codes[complete], 0] for name in names])
    precision = np.linalg.inv(np.atleast_2d(np.cov(x)) + 1e-6 * np.eye(len(x)))
    partial = precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    for one, other in np.argwhere(np.abs(partial) > 0.8):
        name, later = names[one], names[other]
        is_later = name in order and later in order[order.index(name) + 1 :]
        if is_later and columns[later].missing[columns[name].missing].all():
            found[name] += (later,)
    return found


def _equation(
    target: str,
    columns: Mapping[str, Column],
    products: tuple[Product, ...],
    outcomes: tuple[str, ...],
    modelled: tuple[str, ...],
    around: Surroundings,
    left_out: tuple[str, ...],
) -> Equation:
    """Where the target's slope differs with a partner, so does every slope of its own model. It is imputed
    within the partner's levels if those are known and large enough, and otherwise with the products. Time at
    risk is such a partner of every predictor: the longer it is, the more an event's absence tells."""
    own = columns[target]
    donors = int((~own.missing).sum())
    terms = [*((name,) for name in columns), *products, *around.products]
    terms = [term for term in terms if not {target, *left_out} & set(term)]
    partners = [tuple(name for name in term if name != target) for term in products if target in term]
    within: tuple[str, ...] = ()
    for name in dict.fromkeys(name for term in partners for name in term):
        if columns[name].scale is None and not columns[name].missing.any():
            group = groups(columns, (*within, name), len(own.codes))
            if np.bincount(group, ~own.missing).min() >= 20 + 3 * width(columns, terms):
                within += (name,)
    partners = [rest for term in partners if (rest := tuple(name for name in term if name not in within))]
    others = [name for name in (*outcomes, *modelled) if name not in within]
    timed = [(time, name) for time in around.times for name in others if name not in outcomes]
    timed = timed if target in modelled else []
    for crossed, more in ((others, timed), (outcomes, list[Product]())):  # the second where donors are few
        more = [*more, *((*term, name) for term in partners for name in crossed)]
        # A factor times itself is nothing new.
        more = [term for term in more if term[-1] not in term[:-1] or columns[term[-1]].scale is not None]
        more = [term for term in more if not {target, *left_out} & set(term)]
        if width(columns, [*terms, *more]) <= donors / 10:
            break
    method: Method = "pieces" if own.cuts or partners or timed else "matching"
    if own.scale is None:
        method = "multinomial" if len(own.values) > 2 else "logistic"
    return Equation(target, method, _distinct([*terms, *more]), within)


def _check_size(plan: Plan) -> None:
    columns = plan.columns
    for equation in plan.equations:
        own, slopes = columns[equation.target], 1 + width(columns, equation.terms)
        levels = len(own.values) if own.scale is None else len(own.cuts) + 1
        if levels > 2 and (levels - 1) * slopes > MOST_SLOPES:
            raise CovaryError(
                f"Imputing {equation.target} needs {(levels - 1) * slopes:,} coefficients, and the limit is "
                f"{MOST_SLOPES:,}. Merge its levels, simplify its shape, or use fewer columns.",
                column=equation.target,
                ways_out=("merge_levels" if own.scale is None else "unshape", "remove", "complete_cases"),
            )
    cells = sum(int(each.missing.sum()) for each in columns.values())
    terms = {term for equation in plan.equations for term in equation.terms}
    if plan.count * cells + int(plan.rows.sum()) * width(columns, terms) > MOST_CELLS:
        raise CovaryError(
            f"{plan.count} imputations of {count(cells, 'missing value')} would need over 1 GB of memory. "
            "Use fewer imputations, columns or rows.",
            ways_out=("complete_cases",),
        )
