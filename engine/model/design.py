"""A model specification met with data: the rows, the outcome and the matrix."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

import numpy as np
import pandas as pd

from .. import progress
from ..arguments import check_confidence
from ..arrays import Floats, Mask
from ..data.counts import check_not_copies
from ..data.dataset import Dataset
from ..errors import CovaryError, WayOut
from ..text import count, listing, plain
from .basis import Basis, orthogonalise
from .coding import Coder, learn
from .family import Family
from .gram import column_products
from .layout import Layout
from .likelihood import Likelihood
from .response import Response
from .sample import Sample
from .spec import Correlation, ModelSpec, Part, StandardErrors, Ties, Variable

_PARTS: dict[Part, str] = {
    "status": "Surv()",
    "start": "start times",
    "strata": "strata()",
    "exposure_time": "an offset",
    "non_events": "cbind()",
    "weights": "sampling weights",
    "random_group": "random effects",
    "correlation": "a working correlation",
    "firth": "Firth's penalty",
}


@dataclass(frozen=True, eq=False)
class Limit:
    """A factor's level with only events (`sign` 1) or none (−1), whose coefficient is infinite."""

    variable: Variable
    level: str
    sign: int
    rows: Mask


@dataclass(frozen=True, eq=False)
class Design:
    """Fits of one design share its matrix. `penalty_offer` holds Firth's method, if the model can take it as
    a way out of an infinite coefficient."""

    sample: Sample
    spec: ModelSpec
    family: Family
    response: Response
    layout: Layout
    basis: Basis
    limits: tuple[Limit, ...]
    penalty_offer: tuple[WayOut, ...]

    @property
    def matrix(self) -> Floats:
        return self.basis.matrix

    @cached_property
    def likelihood(self) -> Likelihood:
        """Shared by the design's fits, since Cox's holds a sorted copy of the matrix."""
        return self.family.likelihood(self.matrix, self.response, self.response.offset)

    @cached_property
    def products(self) -> Floats | None:
        """Shared by the refits of the design's fits."""
        return column_products(self.matrix)

    @cached_property
    def known_groups(self) -> dict[str, dict[str, float | str]]:
        """Finding a number's groups reads every row, and each sentence asks for them several times."""
        return {}

    def find_groups(self, column: str) -> dict[str, float | str]:
        coder, values = self.layout.coder(column), self.sample.frame[column]
        if coder.levels:
            order = sorted(coder.levels, key=lambda level: level != coder.reference)
            if values.dtype != float:
                return {level: level for level in order}
            middle = values.groupby(coder.level_codes(values)).quantile(0.5, interpolation="lower")
            return {level: float(middle[coder.levels.index(level)]) for level in order}
        numbers = values.to_numpy()
        ends = float(numbers.min()), float(numbers.max())
        if ends[0] == ends[1] or ((numbers != ends[0]) & (numbers != ends[1])).any():
            return {}
        return {self.sample.data.value_labels.get(column, {}).get(end, plain(end)): end for end in ends}


def build_design(
    data: Dataset,
    spec: ModelSpec,
    family: Family,
    required: tuple[str, ...] = (),
    excluded: tuple[int, ...] = (),
    takes_penalty: bool = False,
) -> Design:
    _check(spec, family)
    units = (spec.cluster, spec.random_group, spec.person, *(() if spec.status else spec.strata))
    if spec.frequency and any(units):
        check_not_copies(data, spec.frequency, [name for name in units if name])
    if spec.weights or spec.se != "classical" or not spec.start:
        spec = _clustered(spec)
    sample = Sample.of(data, spec, required, excluded)
    frame, lost = sample.frame, sample.lost
    progress.pulse()
    response = family.respond(spec, data, frame)
    if sample.survey:
        response = replace(response, weights=sample.survey.weights)
    coders = {each: learn(each, data, frame[each.column], spec) for each in spec.variables}
    limits = _limits(spec, family, coders, frame, response)
    offer: tuple[WayOut, ...] = ("firth",) if takes_penalty and not spec.cluster else ()
    for limit in limits:
        coders[limit.variable] = _clear_of(coders[limit.variable], limits, offer)
    intercept = spec.intercept and family.has_intercept
    layout = Layout.of(spec.terms, coders, intercept, absorbed=not family.has_intercept, rows=len(frame))
    if family.has_intercept and not layout.columns:
        raise CovaryError("The model has neither an intercept nor a predictor. Add one.")
    if len(frame) < len(layout.columns) + (not family.has_intercept or family.reference == "t"):
        raise CovaryError(
            f"The model has {count(len(layout.columns), 'coefficient')} but only {count(len(frame), 'row')} "
            "with every value, and needs more rows than coefficients. Remove terms or bring back rows.",
            column=max(lost, key=lost.__getitem__) if lost else (spec.predictors or (None,))[-1],
            ways_out=("remove",),
        )
    powers = np.array([any(v.has("poly", "power") for v in each.term) for each in layout.columns], bool)
    basis = orthogonalise(layout.encode(frame), powers, intercept, not family.has_intercept, response.strata)
    progress.pulse()
    if response.recurrent:
        spec = _clustered(spec)
    if (response.needs_robust and spec.se == "classical") or spec.se not in family.errors:
        spec = replace(spec, se="HC0")
    return Design(sample, spec, family, response, layout, basis, limits, offer)


def _clustered(spec: ModelSpec) -> ModelSpec:
    """With errors that allow for any `person`. One person's successive intervals need none, as in R, until
    they hold a second event."""
    return replace(spec, se="cluster", cluster=spec.person) if spec.person and not spec.cluster else spec


def _check(spec: ModelSpec, family: Family) -> None:
    for what, value, allowed in (
        ("standard errors", spec.se, StandardErrors),
        ("ties", spec.ties, Ties),
        ("correlation", spec.correlation, Correlation),
    ):
        if value not in get_args(allowed):
            raise CovaryError(f"Unknown {what}: {value}. Choose {listing(get_args(allowed), word='or')}.")
    if (spec.se == "cluster") != (spec.cluster is not None):
        message = "Cluster errors and a cluster column go together. Give both, or neither."
        raise CovaryError(message, ways_out=("classical_errors",))
    check_confidence(spec.confidence)
    for given, needed, message in (
        (spec.sampling_strata, spec.weights, "Sampling strata need sampling weights. Give those too."),
        (spec.has("correlation"), spec.cluster, "A correlation needs a cluster column. Give that too."),
        (spec.random_slope, spec.random_group, "A random slope needs the column of its groups."),
    ):
        if given and not needed:
            raise CovaryError(message)
    if spec.firth and (spec.matched_sets or spec.cluster or spec.weights):
        raise CovaryError(
            "Firth's method is for independent, unweighted rows, so it cannot allow for this study's design. "
            "Do without it.",
            ways_out=("no_firth",),
        )
    for part, words in _PARTS.items():
        if spec.has(part) and part not in family.takes:
            raise CovaryError(
                f"{family.a_model[0].upper()}{family.a_model[1:]} does not take {words}. "
                "Remove it or choose another family.",
                column=spec.outcome.column,
                ways_out=("suggested_family",),
            )
    if spec.frequency in replace(spec, frequency=None).columns:
        message = f"{spec.frequency} counts the people in each row, so it can have no other part in a model."
        raise CovaryError(message, column=spec.frequency, ways_out=("remove", "one_person"))
    if spec.counts.columns and spec.weights:
        message = "A table of counts cannot have sampling weights: a survey needs a row for each respondent."
        raise CovaryError(message, ways_out=("one_person",))
    if spec.non_events and spec.exposure_time:
        message = "Events out of trials take no exposure time. Remove it, or model the count of events."
        raise CovaryError(message, column=spec.exposure_time, ways_out=("remove", "one_person"))
    if spec.status == spec.outcome.column:
        raise CovaryError(f"{spec.status} cannot be both the follow-up time and the event. Choose the time.")
    if spec.start is not None and spec.start in (spec.outcome.column, spec.status):
        raise CovaryError(f"{spec.start} is the start time, so it cannot be the stop time or the event too.")
    for column in (spec.outcome.column, spec.status, spec.non_events):
        if column in spec.predictors:
            message = f"{column} is the outcome, so it cannot be a predictor too."
            raise CovaryError(message, column=column, ways_out=("remove",))


def _limits(
    spec: ModelSpec, family: Family, coders: Mapping[Variable, Coder], frame: pd.DataFrame, response: Response
) -> tuple[Limit, ...]:
    """Levels with a one-sided outcome, among the rows that earlier such levels leave."""
    factors = [term[0] for term in spec.terms if len(term) == 1 and coders[term[0]].levels]
    if not (factors and family.bounds):
        return ()
    codes = {variable: coders[variable].level_codes(frame[variable.column]) for variable in factors}
    limits: list[Limit] = []
    free = np.ones(len(frame), bool)
    for _ in factors:
        before = len(limits)
        for variable in factors:
            levels = coders[variable].levels
            sizes = np.bincount(codes[variable], free, len(levels))
            totals = np.bincount(codes[variable], response.y * free, len(levels))
            for bound, sign in zip(family.bounds, (-1, 1), strict=False):
                for place in np.flatnonzero((totals == bound * sizes) & (sizes > 0)):
                    limits.append(Limit(variable, levels[place], sign, codes[variable] == place))
                    free &= ~limits[-1].rows
        if len(limits) == before:
            break
    return tuple(limits)


def _clear_of(coder: Coder, limits: Iterable[Limit], offer: tuple[WayOut, ...]) -> Coder:
    """With a reference level whose coefficient is finite. Against any other, no level has an estimate."""
    infinite = {limit.level for limit in limits if limit.variable == coder.variable}
    finite = [level for level in (coder.reference, *coder.levels) if level not in infinite]
    if not finite:
        column = coder.variable.column
        raise CovaryError(
            f"{column} separates the outcome completely: each of its {len(coder.levels)} levels has only "
            "events or none, so no finite estimate exists. Remove it, or check that it does not restate "
            "the outcome.",
            column=column,
            ways_out=(*offer, "remove"),
        )
    return replace(coder, reference=finite[0], sum_coded=False)
