"""The rows that a stratified analysis compares, and the model that it fits to them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data.dataset import Dataset
from ..data.edit import free_name
from ..errors import CovaryError
from ..families import family_named
from ..fitting import fit_model
from ..inference.comparison import Comparison, compared_rows
from ..inference.contrasts import contrast
from ..inference.exposure_effect import effect_gradient
from ..model.estimates import Estimate
from ..model.fit import Fit
from ..model.sample import complete_rows
from ..model.spec import ModelSpec, Shape, Variable
from .strata import Cuts, strata_of, stratifiers

_LARGEST_REGRESSION = 40_000_000  # rows times strata


@dataclass(frozen=True, eq=False)
class StratifiedSample:
    """The rows compared, each one's stratum, and the model to fit within a stratum."""

    data: Dataset
    spec: ModelSpec
    compared: Comparison
    strata: pd.Series
    exposed: np.ndarray | None  # None for an exposure without groups

    def fit(self, frame: pd.DataFrame, spec: ModelSpec | None = None) -> tuple[Fit, Floats]:
        """The model on these rows, less covariates that are constant there, and its effect's gradient."""
        spec, column = spec or self.spec, self.compared.column
        constant = [name for name in spec.predictors if name != column and frame[name].nunique() < 2]
        if "exposure_time" in family_named(spec.family).takes and not (spec.exposure_time or spec.event):
            # With a time of 1, counts that happen to take only two values here are not read as yes and no.
            time = free_name(self.data, "time")
            frame, spec = frame.assign(**{time: 1.0}), replace(spec, exposure_time=time)
        model = fit_model(replace(self.data, frame=frame), spec.removing(*constant))
        return model, effect_gradient(model, self.compared)

    def adjusted(self) -> Estimate:
        if len(self.strata) * len(self.strata.cat.categories) > _LARGEST_REGRESSION:
            raise CovaryError("There are too many rows and strata for one regression. Use fewer strata.")
        name = free_name(self.data, "stratum")
        return contrast(*self.fit(self.data.frame.assign(**{name: self.strata}), self.spec.adding(name)))


def sample_of(
    fit: Fit, compared: Comparison, strata: str | Iterable[str], cuts: Cuts | None, adjust: bool
) -> StratifiedSample:
    """The fit's rows that have a stratum and, for an exposure with groups, are in one of the two compared."""
    fit.require("stratified")
    spec, column = fit.spec, compared.column
    columns = stratifiers(fit.data, strata, (column, *spec.outcomes))
    keep = complete_rows(replace(fit.data, frame=fit.data.frame.loc[fit.rows, list(columns)]), columns)[0]
    exposed = None
    if fit.groups(column):
        unexposed, exposed = compared_rows(fit, compared)
        keep &= unexposed | exposed
        exposed = exposed[keep]
    if not keep.any():
        raise CovaryError("None of the rows analysed has a value of every stratifying column. Choose others.")
    others = spec.removing(column, *columns).terms if adjust else ()
    own = [term for term in spec.terms_with(column) if all(v.column == column for v in term)]
    terms = [tuple(_fixed(fit, v) for v in term) for term in (*(own or [(spec.variable(column),)]), *others)]
    within = replace(
        spec.with_terms(terms),
        outcome=Variable(spec.outcome.column, fit.response.transforms),
        intercept=True,
        event=fit.response.event,
        censored=fit.response.censored,
        reference=(),
        sum_coded=(),
    )
    frame = fit.frame.loc[keep, list(within.columns)]
    where = strata_of(fit.data, columns, frame.index, cuts)
    data = replace(
        fit.data, frame=frame, unfiltered=(fit.data.unfiltered or fit.data) if spec.weights else None
    )
    return StratifiedSample(data, within, compared, where, exposed)


def _fixed(fit: Fit, variable: Variable) -> Variable:
    """With its centres and knots written out, so that every stratum is coded alike."""
    coder = fit.layout.coders[variable]
    last = coder.expansion
    if last is not None and coder.knots:
        last = Shape("cut" if coder.levels else last.name, coder.knots)
    return Variable(variable.column, (*coder.transforms, *([last] if last else [])))


def sizes(sample: StratifiedSample) -> pd.DataFrame:
    codes, time = sample.strata.cat.codes.to_numpy(), sample.spec.exposure_time
    amounts = np.ones(len(codes)) if time is None else sample.data.frame[time].to_numpy()
    if weights := sample.spec.weights:
        amounts = amounts * (sample.data[weights] / sample.data[weights].mean()).to_numpy()
    exposed = np.nan if sample.exposed is None else np.bincount(codes, amounts * sample.exposed)
    columns = {"rows": np.bincount(codes), "size": np.bincount(codes, amounts), "exposed": exposed}
    return pd.DataFrame(columns, sample.strata.cat.categories)
