"""The exposure's estimate within each stratum, from the model of any family."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from .. import progress
from ..arrays import Floats
from ..errors import CovaryError
from ..inference.comparison import Comparison, comparison
from ..inference.contrasts import contrast
from ..model.estimates import COLUMNS, Estimate
from ..model.fit import Fit
from ..model.response import Scale
from .sample import StratifiedSample, sample_of, sizes
from .strata import Cuts


@dataclass(frozen=True, eq=False)
class StratumEstimates:
    """`table` has a row per stratum: an estimate on the linear scale with its `df`, the number of `rows`,
    and the `size`, which is time at risk where there is one; `exposed` is the size of the exposed group.

    `problems` says why a stratum has no estimate. `covariance` is diagonal unless clusters span strata.
    """

    table: pd.DataFrame
    covariance: Floats
    scale: Scale
    confidence: float
    crude: Estimate
    problems: Mapping[str, str]
    sample: StratifiedSample

    def regression(self) -> Estimate:
        """The estimate from one model of the same rows, with the strata as a factor."""
        return self.sample.adjusted()


def stratum_estimates(
    fit: Fit,
    exposure: str | Comparison,
    strata: str | Iterable[str],
    *,
    level: object = None,
    cuts: Cuts | None = None,
    adjust: bool = False,
) -> StratumEstimates:
    """Fit the outcome on the exposure in each stratum, with the family and standard errors of `fit`.

    `adjust` keeps the model's other covariates too, but not their products with the exposure.
    """
    sample = sample_of(fit, comparison(fit, exposure, level), strata, cuts, adjust)
    frame, names = sample.data.frame, sample.strata.cat.categories
    alone = replace(sample.spec.removing(*{*sample.spec.predictors} - {sample.compared.column}), strata=())
    crude = contrast(*sample.fit(frame, alone))
    found, pulls = {}, {}
    problems: dict[str, str] = {}
    for done, (name, rows) in enumerate(sample.strata.groupby(sample.strata, observed=True).indices.items()):
        try:
            with progress.part(done, len(names)):
                found[name], pulls[name] = _within(sample, rows)
        except CovaryError as refusal:
            problems[name] = str(refusal)
    table = pd.DataFrame.from_dict(found, "index", float, [*COLUMNS, "df"]).reindex(names)
    covariance = np.diag(table["std_error"] ** 2)
    if survey := fit.sample.survey:
        covariance = _shared_clusters(
            [pulls.get(name) for name in names], pd.Series(range(len(survey.strata)))
        )
    elif fit.spec.cluster is not None:
        covariance = _shared_clusters([pulls.get(name) for name in names], frame[fit.spec.cluster])
    table = table.join(sizes(sample)).rename_axis("stratum")
    return StratumEstimates(table, covariance, fit.scale, fit.spec.confidence, crude, problems, sample)


def _within(sample: StratifiedSample, rows: np.ndarray) -> tuple[dict[str, float], pd.Series | None]:
    """One stratum's estimate and, under cluster errors, each cluster's part in its error."""
    frame, column = sample.data.frame.iloc[rows], sample.compared.column
    if sample.exposed is not None and (sides := sample.exposed[rows]).min() == sides.max():
        absent = sample.compared.low_name if sides[0] else sample.compared.high_name
        raise CovaryError(f"No row has {column} = {absent}.")
    model, gradient = sample.fit(frame)
    if model.extra_parameters and model.fits_exactly:  # a variance must come from the residuals
        raise CovaryError("The model fits every row exactly, which leaves no standard error.")
    estimate = asdict(contrast(model, gradient))
    if model.spec.cluster is None and not model.spec.weights:
        return estimate | {"df": model.df}, None
    parts = model.scores() @ (model.bread @ gradient)
    units = None if model.spec.weights else frame[model.spec.cluster].unique()  # a survey's are all there
    pulls = pd.Series(model.robust_rows(parts[:, None])[:, 0], units)
    return estimate | {"df": model.df}, pulls


def _shared_clusters(pulls: Sequence[pd.Series | None], clusters: pd.Series) -> Floats:
    """The covariance of the strata's estimates, from each cluster's part in each."""
    known = pd.Index(clusters.unique())
    parts = [pd.Series([], dtype=float) if each is None else each for each in pulls]
    places = np.concatenate([known.get_indexer(each.index) for each in parts])
    starts = np.cumsum([0, *map(len, parts)])
    matrix = sparse.csr_array((np.concatenate(parts), places, starts), (len(parts), len(known)))
    return (matrix @ matrix.T).toarray()
