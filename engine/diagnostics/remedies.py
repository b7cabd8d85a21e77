"""What to try when a check is flagged: each remedy is another model, at times with a new column."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..analysis import Analysis
from ..data.edit import free_name
from ..data.steps import Compute, Cut, Rescale, Winsorise
from ..diagram.diagram import Edge
from ..diagram.notation import parse_diagram
from ..diagram.study import with_diagram
from ..errors import CovaryError
from ..families import with_family
from ..fitting import fit_alike, fit_model
from ..model.fit import ALONE, Fit
from ..model.spec import ModelSpec, Shape, StandardErrors, Variable
from ..prepare.recipe import prepare
from ..text import listing, quoted
from .assumptions import checks_for
from .check import Assumption
from .collinearity import closest_partner
from .independence import nested
from .linearity import KNOTS, inner_variable
from .powers import positive, raised
from .proportional_odds import models_at_cuts
from .residuals import main_terms, numeric_predictors


@dataclass(frozen=True)
class Remedy:
    """`step` makes a column that `model` needs, from the predictors in `sources` if from any. `cost` says
    what the remedy gives up."""

    name: str
    model: ModelSpec
    cost: str
    step: Rescale | Winsorise | Cut | Compute | None = None
    sources: tuple[str, ...] = ()

    def adopted(self, analysis: Analysis) -> Analysis:
        """A new predictor takes the role of its sources, and a model that a search chose still says so."""
        chosen, model = analysis.selected, analysis.model
        imputation = model.imputation if model else None  # the remedy was tried on one dataset
        new = replace(self.model, imputation=imputation)
        if chosen and model and set(chosen.model.terms) == set(model.terms):
            analysis = replace(analysis, selected=replace(chosen, model=new))
        if self.step:
            analysis = analysis.with_step(self.step)
        if self.step and self.sources:
            if set(self.sources) <= set(analysis.precision):
                analysis = replace(analysis, precision=(*analysis.precision, self.step.name))
            analysis = self._drawn(analysis, self.step.name)
        return analysis.with_model(new)

    def _drawn(self, analysis: Analysis, name: str) -> Analysis:
        """In a diagram that was drawn, a column that replaces its sources takes their arrows. One that stands
        beside them, or whose arrows would make a cycle, is their effect."""
        try:
            diagram = parse_diagram(analysis.diagram)
        except CovaryError:
            return analysis
        drawn = [source for source in self.sources if source in diagram.nodes]
        if not drawn:
            return analysis
        new = dict.fromkeys(drawn, name)
        ends = ((new.get(e.cause, e.cause), new.get(e.effect, e.effect), e.both_ways) for e in diagram.edges)
        merged = diagram.removing(drawn).adding([name], (Edge(*each) for each in ends if each[0] != each[1]))
        if merged.cycle or set(drawn) & set(self.model.columns):
            merged = diagram.adding(edges=(Edge(source, name) for source in drawn))
        return with_diagram(analysis, merged)


def try_remedy(fit: Fit, remedy: Remedy) -> tuple[Fit, Fit]:
    """The model before and after, on the same rows."""
    data, needed = prepare(fit.data, (remedy.step,)) if remedy.step else fit.data, fit.sample.columns
    unchanged = set(needed) <= set(remedy.model.columns)
    model = replace(remedy.model, imputation=fit.spec.imputation)
    after = fit_model(data, model, () if unchanged else needed, fit.sample.excluded)
    return (fit if after.n == fit.n else fit_alike(fit, also=remedy.model.columns)), after


def predictor_shape(fit: Fit, name: str, variable: Variable, cost: str) -> Remedy:
    return Remedy(name, fit.spec.reshaping(variable), cost)


def outcome_power(fit: Fit, power: float, name: str = "Box–Cox") -> Remedy:
    outcome = raised(positive(fit, fit.spec.outcome.column), power)
    if outcome.shapes == (Shape("log"),):
        cost = "Effects become ratios of geometric means."
    elif outcome.shapes:
        cost = f"Effects become differences in {outcome.name}, which are harder to read."
        cost += " A negative power reverses their signs." if power < 0 else ""
    else:
        cost = "Effects are differences in the outcome's own units."
    return Remedy(name, replace(fit.spec, outcome=outcome), cost)


def robust_errors(fit: Fit) -> Iterator[Remedy]:
    if not (fit.robust or fit.family.correlated) and "HC0" in fit.family.errors:
        kind: StandardErrors = "HC0"
        if "HC3" in fit.family.errors:
            kind = "HC3" if fit.leverage.max() < ALONE else "HC1"
        cost = "Only the standard errors change."
        cost += " With so few rows they are rough themselves." if fit.df_residual < 30 else ""
        yield Remedy("Robust errors", replace(fit.spec, se=kind), cost)


def _negative_binomial(fit: Fit) -> Remedy:
    cost = "Effects are ratios of mean counts, and the variance may grow faster than the mean."
    return Remedy("Negative binomial", with_family(fit.spec, "negative_binomial"), cost)


def _shapes(fit: Fit, column: str, _: str | None) -> Iterator[Remedy]:
    inner, distinct = inner_variable(fit, column), len(pd.unique(fit.frame[column]))
    curve = f"The effect of {fit.data.label(column)} is then read from a curve, or between two values."
    if distinct > KNOTS + 2:
        yield predictor_shape(fit, "Spline", inner.then("rcs", KNOTS), curve)
    centred = inner if Shape("center") in inner.shapes else inner.then("center")
    for name, degree in (("Quadratic", 2), ("Cubic", 3))[: distinct - 2]:
        yield predictor_shape(fit, name, centred.then("poly", degree), f"{curve} Its ends may swing.")
    base = positive(fit, column)
    cost = f"Each doubling of {Variable(fit.data.label(column), base.shapes).name} then counts the same."
    yield predictor_shape(fit, "Log", base.then("log"), cost)
    grouped = Variable(column).then("factor") if distinct <= 6 else Variable(column).then("quantiles", 4)
    yield predictor_shape(fit, "Categories", grouped, "Easy to read, but blind to change within a category.")


def _shapes_and_products(fit: Fit, column: str, exposure: str | None) -> Iterator[Remedy]:
    if column in numeric_predictors(fit):
        yield from _shapes(fit, column, exposure)
    other = exposure or fit.spec.predictors[0]
    if other != column:
        cost = f"The effect of {fit.data.label(other)} may then differ with {fit.data.label(column)}."
        yield Remedy("Interaction", fit.spec.crossing(other, column), cost)


def _tails(fit: Fit, *_: object) -> Iterator[Remedy]:
    if not fit.supports("outcome_powers"):  # otherwise Box–Cox offers it
        yield outcome_power(fit, 0.0, "Log")
    column, outcome = fit.spec.outcome.column, fit.spec.outcome
    rank, pulled = free_name(fit.data, f"{column}_rank"), free_name(fit.data, f"{column}_winsorised")
    cost = "Effects become differences in mean rank, which show direction but not size."
    yield Remedy("Ranks", replace(fit.spec, outcome=Variable(rank)), cost, Rescale(column, rank, "rank"))
    share = next(share for share, fewest in ((1.0, 1000), (2.5, 200), (5.0, 0)) if fit.n >= fewest)
    cost = f"The highest and lowest {share:g}% of the outcome are pulled in, which shrinks effects a little."
    step = Winsorise(column, pulled, share, 100 - share)
    yield Remedy("Winsorise", replace(fit.spec, outcome=replace(outcome, column=pulled)), cost, step)


def _spread(fit: Fit, *_: object) -> Iterator[Remedy]:
    yield from robust_errors(fit)
    yield outcome_power(fit, 0.0, "Log")
    yield outcome_power(fit, 0.5, "Square root")
    y = fit.frame[fit.spec.outcome.column].to_numpy()
    if y.min() >= 0 and (y == np.round(y)).all():
        model = with_family(fit.spec, "poisson")
        cost = "Effects become ratios of means. Robust errors keep the intervals right for any variance."
        yield Remedy("Poisson model", model if fit.robust else replace(model, se="HC0"), cost)
        yield _negative_binomial(fit)


def _dispersion(fit: Fit, *_: object) -> Iterator[Remedy]:
    yield from robust_errors(fit)
    if fit.dispersion is None:
        yield _negative_binomial(fit)


def _strata(fit: Fit, column: str, exposure: str | None) -> Iterator[Remedy]:
    if column == exposure or column in fit.spec.strata:
        return
    model, label = fit.spec, fit.data.label(column)
    if fit.groups(column) and not fit.layout.coder(column).knots:
        model = model if model.partners(column) else model.removing(column)
        reference = tuple(pair for pair in model.reference if pair[0] in model.predictors)
        cost = f"Each group of {label} gets its own baseline hazard, and no hazard ratio."
        yield Remedy("Strata", replace(model, strata=(*model.strata, column), reference=reference), cost)
    else:
        name = free_name(fit.data, f"{column}_group")
        cost = f"Groups of {label}, cut at its quartiles, get their own baseline hazards."
        yield Remedy(
            "Strata", replace(model, strata=(*model.strata, name)), cost, Cut(column, name), (column,)
        )


def _one_cut(fit: Fit, *_: object) -> Iterator[Remedy]:
    for name, model in models_at_cuts(fit).items():
        cost = "Its odds ratios are for this cut alone, which should be chosen for its meaning and not its P."
        yield Remedy(f"Above {name}", model, cost)


def _overlap(fit: Fit, column: str, exposure: str | None) -> Iterator[Remedy]:
    numeric, partner = numeric_predictors(fit), closest_partner(fit, column)
    if partner is not None:
        pair = f"{fit.data.label(column)} and {fit.data.label(partner)}"
        if {column, partner} <= set(numeric) - {exposure}:
            name = free_name(fit.data, f"{column}_{partner}")
            cost = f"One score, the mean of the two in SDs, stands for {pair}."
            model = fit.spec.with_terms(
                tuple(Variable(name) if each.column in (column, partner) else each for each in term)
                for term in fit.spec.terms
            )
            step = Compute(name, _mean_score(fit, column, partner))
            yield Remedy("Combine", model, cost, step, (column, partner))
        dropped = column if partner == exposure else partner
        cost = f"Safe only if {pair} measure the same thing: leaving out a confounder biases the estimate."
        yield Remedy(f"Leave out {dropped}", fit.spec.removing(dropped), cost)
    variable = fit.spec.variable(column)
    if column in numeric and len(main_terms(fit, column)) == 1 and not variable.has("center"):
        inner = inner_variable(fit, column)
        rest = variable.shapes[len(inner.shapes) :]
        if [shape.name for shape in rest] == ["poly"] or (not rest and fit.spec.partners(column)):
            centred = Variable(column, (*inner.then("center").shapes, *rest))
            cost = "The fit stays the same; the coefficients then describe an average row."
            yield predictor_shape(fit, "Centre", centred, cost)


def _mean_score(fit: Fit, first: str, second: str) -> str:
    a, b = fit.frame[first], fit.frame[second]
    one, other = (
        f"({quoted(str(x.name))} {'-' if x.mean() >= 0 else '+'} {abs(x.mean()):.6g}) / {x.std():.6g}"
        for x in (a, b)
    )
    return f"({one} {'+' if a.corr(b) >= 0 else '-'} {other}) / 2"


def _clusters(fit: Fit, column: str, _: str | None) -> Iterator[Remedy]:
    """New clusters must hold the old ones whole, and cannot replace the units of a design. The column
    of non-events stands for the rows of its table."""
    spec = fit.spec
    if spec.weights or spec.firth or spec.matched_sets or fit.family.correlated:
        return
    if column == spec.non_events:
        name = free_name(fit.data, "table_row")
        cost = "The estimates stay; their standard errors allow for the people of one row being alike."
        model = replace(spec, se="cluster", cluster=spec.cluster or name)
        yield Remedy("Cluster errors", model, cost, Compute(name, "row_number()"))
    elif spec.cluster is None or nested(fit, spec.cluster, column):
        cost = (
            f"The estimates stay; their standard errors allow for rows that share {fit.data.label(column)}."
        )
        yield Remedy("Cluster errors", replace(spec, se="cluster", cluster=column), cost)


# With each, whether it acts on one column.
_REMEDIES: dict[Assumption, tuple[Callable[..., Iterator[Remedy]], bool]] = {
    "linearity": (_shapes, True),
    "normality": (_tails, False),
    "constant_variance": (_spread, False),
    "calibration": (_shapes_and_products, True),
    "dispersion": (_dispersion, False),
    "proportional_hazards": (_strata, True),
    "proportional_odds": (_one_cut, False),
    "collinearity": (_overlap, True),
    "independence": (_clusters, True),
}


def remedy_columns(fit: Fit, check: Assumption) -> tuple[str, ...] | None:
    """The columns that a check's remedies can act on, or `None` if they act on the whole model."""
    if not _REMEDIES[check][1]:
        return None
    if check == "independence":
        return tuple(name for name in fit.data.columns() if name != fit.spec.outcome.column)
    columns = numeric_predictors(fit) if check == "linearity" else fit.spec.predictors
    return tuple(name for name in columns if name not in fit.response.periods)


def remedies(
    fit: Fit, check: Assumption, column: str | None = None, exposure: str | None = None
) -> dict[str, Remedy]:
    """By name, the remedies for one check that would change the model. `column` is the one at fault."""
    if check not in (applicable := checks_for(fit)):
        raise CovaryError(f"This model has no check named {check}. Choose {listing(applicable, word='or')}.")
    columns = remedy_columns(fit, check)
    if columns is not None and column not in columns:
        raise CovaryError(f"Name the column to mend: {listing(columns, word='or') or 'there is none'}.")
    return {each.name: each for each in _REMEDIES[check][0](fit, column, exposure) if each.model != fit.spec}
