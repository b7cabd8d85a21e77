"""A family is a value that holds whatever differs between kinds of model."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data.dataset import Dataset
from ..errors import CovaryError
from ..text import listing
from . import response
from .cox import Cox
from .likelihood import Binomial, Gaussian, Likelihood, Poisson
from .negative_binomial import NegativeBinomial
from .response import Response
from .spec import FamilyName, ModelSpec, Variable

LARGE = 200_000  # elements from which work on the matrix outweighs the cost of Python

# Given y, a full-rank matrix, an offset, a start at the maximum and α, returns the estimates to report.
Fitter = Callable[[Floats, Floats, Floats | None, Floats, float | None], Floats]


def _least_squares(
    y: Floats, matrix: Floats, offset: Floats | None, start: Floats, _: float | None
) -> Floats:
    from statsmodels.regression.linear_model import OLS

    if matrix.size > LARGE:
        # statsmodels would take an SVD of a matrix that is orthogonal already. Its triangular factor poses
        # the same least-squares problem in as many rows as columns.
        factor = np.linalg.cholesky(matrix.T @ matrix)
        y, matrix = np.linalg.solve(factor, y @ matrix), factor.T
    return OLS(y, matrix, hasconst=False).fit().params


def _newton(model: object, start: Floats) -> Floats:
    """The base class's fit, since the subclasses' go on to work out results that are not read."""
    from statsmodels.base.model import LikelihoodModel

    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        return LikelihoodModel.fit(model, start, "newton", 1, disp=False, warn_convergence=False).params


def _logit(y: Floats, matrix: Floats, offset: Floats | None, start: Floats, _: float | None) -> Floats:
    from statsmodels.discrete.discrete_model import Logit

    return _newton(Logit(y, matrix, hasconst=False, check_rank=False), start)


def _counts(y: Floats, matrix: Floats, offset: Floats | None, start: Floats, alpha: float | None) -> Floats:
    from statsmodels.discrete import discrete_model
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    class FullRank(GLM):
        def initialize(self) -> None:
            """It would only find the rank, by an SVD that takes longer than the fit."""

    if alpha:
        model = FullRank(y, matrix, families.NegativeBinomial(alpha=alpha), offset=offset, hasconst=False)
    else:
        model = discrete_model.Poisson(y, matrix, offset=offset, hasconst=False, check_rank=False)
    return _newton(model, start)


@dataclass(frozen=True)
class Family:
    """`takes` names the optional parts of a `ModelSpec` that apply. `bounds` are the outcome's lowest and
    highest values where a level stuck at one has an infinite coefficient. `collapsible` says whether an
    effect keeps its size when a covariate unrelated to the exposure is added.
    """

    name: FamilyName
    title: str
    respond: Callable[[ModelSpec, Dataset, pd.DataFrame], Response]
    likelihood: type[Likelihood]
    fitter: Fitter | None
    statistics: tuple[str, ...]
    takes: tuple[str, ...] = ()
    bounds: tuple[float, ...] = (0,)
    collapsible: bool = True
    extra_parameters: int = 0  # σ or α, which AIC and BIC count

    @property
    def uses_t(self) -> bool:
        """Whether the residual variance is estimated, so that tests are t and F."""
        return self.likelihood.quadratic

    @property
    def has_intercept(self) -> bool:
        return not self.likelihood.couples_rows

    @property
    def has_leverage(self) -> bool:
        """Whether rows are independent, each with a fitted mean and a hat value."""
        return not self.likelihood.couples_rows


_SQUARES = ("r_squared", "adjusted_r_squared", "root_mse", "f_statistic")
_PSEUDO = ("mcfadden_r_squared", "nagelkerke_r_squared")
_COUNTS = (*_PSEUDO, "deviance", "pearson_dispersion")

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Family(
            "linear", "linear", response.measurement, Gaussian, _least_squares, _SQUARES,
            bounds=(), extra_parameters=1,
        ),
        Family(
            "logistic", "logistic", response.two_values, Binomial, _logit,
            ("events", *_PSEUDO, "c_statistic", "brier", "deviance"), takes=("event",), bounds=(0, 1),
            collapsible=False,
        ),
        Family(
            "poisson", "Poisson", response.counts_or_two_values, Poisson, _counts, _COUNTS,
            takes=("event", "exposure_time"),
        ),
        Family(
            "negative_binomial", "negative binomial", response.counts, NegativeBinomial, _counts,
            (*_COUNTS, "alpha", "theta"), takes=("exposure_time",), extra_parameters=1,
        ),
        Family(
            "cox", "Cox", response.time_to_event, Cox, None, ("events", "concordance"),
            takes=("status", "event", "strata"), collapsible=False,
        ),
    )
}  # fmt: skip


def family_named(name: str) -> Family:
    if name not in FAMILIES:
        raise CovaryError(f"There is no family {name}. Choose {listing(FAMILIES, word='or')}.")
    return FAMILIES[name]


def suggested_family(data: Dataset, spec: ModelSpec) -> FamilyName:
    """Cox with a status, Poisson with an exposure time, logistic for categories or two values, else
    linear."""
    if spec.status is not None:
        return "cox"
    if spec.exposure_time is not None:
        return "poisson"
    values = data[spec.outcome.column]
    return "logistic" if values.dtype != float or values.nunique() == 2 else "linear"


def with_family(spec: ModelSpec, name: FamilyName) -> ModelSpec:
    """The specification in another family, without the parts that this one does not take."""
    family = family_named(name)
    same_event = "event" in family.takes and ("status" in family.takes) == (spec.status is not None)
    return replace(
        spec,
        family=name,
        outcome=spec.outcome if family.uses_t else Variable(spec.outcome.column),
        status=spec.status if "status" in family.takes else None,
        strata=spec.strata if "strata" in family.takes else (),
        exposure_time=spec.exposure_time if "exposure_time" in family.takes else None,
        event=spec.event if same_event else (),
    )
