"""Explains a likelihood that has no maximum."""

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data.numbering import distinct_table_rows
from ..errors import CovaryError, WayOut
from ..text import count, counted_rows, listing, plain
from .design import Design
from .solver import Solution, maximise
from .spec import Term, term_name
from .subspace import Subspace, likelihood_of, subspace

_MOST_COUNTED = 4  # values of a predictor whose counts are given
_RUNAWAY = 50  # on the linear scale


def estimates(design: Design, space: Subspace, solution: Solution) -> tuple[Floats, float | None]:
    """The parameters and dispersion of a solution, which is in the coordinates of `space.basis`. One that
    is no maximum is refused, with the cause."""
    reached = space.basis @ solution.working[0]
    if not solution.ok[0] or space.unpins(design, reached):
        raise _no_estimate(design, space, reached)
    return reached, solution.dispersions[0]


def _no_estimate(design: Design, space: Subspace, working: Floats) -> CovaryError:
    """Name the terms whose coefficients ran away; one that separates by itself is named alone."""
    sizes: dict[Term, float] = {}
    scaled = np.abs(np.nan_to_num(space.to_coefficients @ working)) * design.basis.spread[space.kept]
    for place, size in zip(space.kept, scaled, strict=True):
        if term := design.layout.columns[place].term:
            sizes[term] = max(sizes.get(term, 0), size)
    ranked = sorted(sizes, key=sizes.__getitem__, reverse=True)
    if not ranked:
        return CovaryError("The model did not converge. Check the outcome and the exposure time.")
    alone = next((term for term in ranked[:6] if not _alone(design, term).ok[0]), None)
    large = sum(size >= sizes[ranked[0]] / 4 for size in sizes.values())
    culprits = [alone] if alone else ranked[: max(large, 2)]
    worst = max(culprits, key=len)
    names = listing(map(term_name, culprits), 5)
    ways: tuple[WayOut, ...] = ("drop_products", "remove") if len(worst) > 1 else ("remove",)
    column, remains = worst[-1].column, ""
    values = design.sample.frame[column].nunique()
    if len(worst) == 1 and values <= 10 and not worst[0].shapes:
        is_numeric = design.sample.data.kinds[column] == "numeric"
        if is_numeric and design.family.bounds:  # a level can be left at its bound
            ways += ("as_factor",)
        elif not is_numeric and values > 2:
            ways += ("merge_levels",)
    advice = "Remove it, or group its values" if values > 2 else "Remove it"
    advice = "Remove the interaction, or merge levels" if len(worst) > 1 else advice
    likelihood = likelihood_of(design, space, None, reduced=False)
    with np.errstate(all="ignore"):
        eta, residuals = likelihood.linear_predictor(working[None])[0], likelihood.residuals(working)
    # Under separation, the rows whose predictions run away are fitted ever better.
    if design.family.has_intercept and (astray := (np.abs(eta) > _RUNAWAY) & (np.abs(residuals) > 0.5)).any():
        rows = counted_rows(distinct_table_rows(design.sample.data, design.sample.frame.index[astray]))
        message = f"The model did not converge: its predictions ran far from the outcome in {rows}."
        return CovaryError(f"{message} Look in {names} for an extreme value, or a code for a missing one.")
    if np.ptp(design.matrix @ working) < 10:
        problem = f"The model did not converge: the data say too little about {names} to estimate it."
    else:
        certain = int((np.abs(residuals) < 1e-7).sum())
        rows = f" for {count(certain, 'row')} of {len(residuals):,}" if certain else ""
        problem = (
            f"The outcome is predicted perfectly by {names}{rows} (separation), so no finite estimate exists."
        )
        if offer := design.penalty_offer:
            ways, advice = (*offer, *ways), f"Firth's method gives one. Otherwise {advice.lower()}"
        elif alone and len(alone) == 1:
            remains = _what_remains(design, alone)
    return CovaryError(f"{problem} {advice}, or add data.{remains}", column=column, ways_out=ways)


def _what_remains(design: Design, term: Term) -> str:
    """What can still be said of a predictor that separates by itself."""
    column, response = term[0].column, design.response
    values = design.sample.frame[column]
    said = " As they stand, the data put no limit on how strong the association is."
    if response.event and values.nunique() <= _MOST_COUNTED:
        groups = pd.Series(response.y).groupby(values.to_numpy())
        counts = (f"{y.sum():,.0f} of {count(len(y), 'row')} with {column} = {plain(at)}" for at, y in groups)
        said += f" The counts can be reported: the event is in {listing(counts)}."
    if design.sample.matched_by and (found := _alone(design, term)).working.size == 1:
        # The likelihood ratio is the chance of so extreme an arrangement of the cases within their sets.
        null, limit = found.likelihood.log_likelihood(np.vstack([[0.0], found.working]))
        chance = min(2 * np.exp(null - limit), 1)
        exact = "P < 0.001" if chance < 0.001 else f"P = {chance:.2g}"
        said += f" An exact test within the matched sets, with no other adjustment, gives {exact}."
    return said


def _alone(design: Design, term: Term) -> Solution:
    contained = [other for other in design.spec.terms if set(other) <= set(term)]
    likelihood = likelihood_of(design, subspace(design, contained), None, reduced=True)
    return maximise(likelihood, likelihood.start()[None])
