"""Explains a likelihood that has no maximum."""

import numpy as np

from ..arrays import Floats
from ..errors import CovaryError, WayOut
from ..text import count, listing
from .design import Design, penalty_offer
from .solver import Solution, maximise
from .spec import Term, term_name
from .subspace import Subspace, likelihood_of, subspace


def estimates(design: Design, space: Subspace, solution: Solution) -> tuple[Floats, float | None]:
    """The parameters and dispersion of a solution in the coordinates of `space.basis`, if it is a maximum."""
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
    alone = next((term for term in ranked[:6] if _diverges(design, term)), None)
    culprits = [alone] if alone else [term for term in ranked if sizes[term] >= sizes[ranked[0]] / 4]
    worst = max(culprits, key=len)
    names = listing(map(term_name, culprits), 5)
    ways: tuple[WayOut, ...] = ("drop_products", "remove") if len(worst) > 1 else ("remove",)
    advice = "Remove the interaction, or merge levels" if len(worst) > 1 else "Remove it, or group its values"
    if len(worst) == 1 and design.sample.frame[worst[0].column].nunique() <= 10 and not worst[0].shapes:
        ways += (
            ("as_factor",) if design.sample.data.kinds[worst[0].column] == "numeric" else ("merge_levels",)
        )
    if np.ptp(design.matrix @ working) < 10:
        problem = f"The model did not converge: the data say too little about {names} to estimate it."
    else:
        with np.errstate(all="ignore"):
            residuals = likelihood_of(design, space, None, reduced=False).residuals(working)
        certain = int((np.abs(residuals) < 1e-7).sum())
        rows = f" for {count(certain, 'row')} of {len(residuals):,}" if certain else ""
        problem = (
            f"The outcome is predicted perfectly by {names}{rows} (separation), so no finite estimate exists."
        )
        if offer := penalty_offer(design.spec, design.family):
            ways, advice = (*offer, *ways), f"Firth's method gives one. Otherwise {advice.lower()}"
    return CovaryError(f"{problem} {advice}, or add data.", column=worst[-1].column, ways_out=ways)


def _diverges(design: Design, term: Term) -> bool:
    contained = [other for other in design.spec.terms if set(other) <= set(term)]
    likelihood = likelihood_of(design, subspace(design, contained), None, reduced=True)
    return not maximise(likelihood, likelihood.start()[None]).ok[0]
