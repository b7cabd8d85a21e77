"""What a model adjusts for. A covariate is a column: its powers and products come and go with it."""

from collections.abc import Collection, Iterable
from typing import cast, get_args

from ..analysis import StudyDesign
from ..errors import CovaryError
from ..model.fit import Fit
from ..model.spec import Term, term_columns, term_name
from ..text import listing


def covariates_of(fit: Fit, *besides: str) -> tuple[str, ...]:
    """Every predictor but these, then a Cox model's strata, which adjust too. Matched sets are the
    design, and stay in every model with what they hold fixed, as do periods of follow-up."""
    if fit.sample.matched_by:
        matched_on = (name for name in fit.held_fixed if not fit.spec.partners(name))
        return all_but(fit.spec.predictors, *besides, *matched_on)
    return all_but(dict.fromkeys([*fit.spec.predictors, *fit.spec.strata]), *besides, *fit.response.periods)


def terms_within(fit: Fit, columns: Collection[str]) -> tuple[Term, ...]:
    """The terms made of nothing but these columns."""
    return tuple(term for term in fit.spec.terms if term_columns(term) <= set(columns))


def covariate_name(fit: Fit, column: str) -> str:
    """The name of the covariate's term, such as `log(height)`; the column's own if it has several or none."""
    own = terms_within(fit, [column])
    return term_name(own[0]) if len(own) == 1 else column


def linked_columns(terms: Iterable[Term], exposure: str) -> list[set[str]]:
    """The columns of these terms, other than the exposure, in sets that products join."""
    sets: list[set[str]] = []
    for term in terms:
        if columns := term_columns(term) - {exposure}:
            joined = columns.union(*(each for each in sets if each & columns))
            sets = [*(each for each in sets if not each & columns), joined]
    return sets


def all_but(columns: Collection[str], *dropped: str) -> tuple[str, ...]:
    return tuple(name for name in columns if name not in dropped)


def design_named(name: str) -> StudyDesign:
    design = name.replace("-", "_").replace("randomized", "randomised")
    if design not in get_args(StudyDesign):
        raise CovaryError(
            f"There is no study design {name}. Choose {listing(get_args(StudyDesign), word='or')}."
        )
    return cast(StudyDesign, design)
