"""Stratified two-by-two tables, pooled by the method of Mantel and Haenszel."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..analysis import CASE_CONTROL, StudyDesign
from ..arguments import check_confidence, levels_given
from ..arrays import Floats
from ..data.dataset import Dataset, as_dataset
from ..data.levels import as_factor
from ..errors import CovaryError
from ..inference.comparison import Comparison
from ..inference.contrasts import JointTest
from ..model.coding import check_level_count, level_named
from ..model.estimates import Estimate, estimate_from, estimate_table
from ..model.response import two_values
from ..model.sample import complete_rows
from ..model.spec import ModelSpec, Variable
from ..text import count, listing
from .estimates import StratumEstimates
from .pooling import Pooled, chi_square_test
from .sample import StratifiedSample, sizes
from .strata import Cuts, strata_of, stratifiers
from .tables import (
    CELLS,
    MEASURES,
    MeasureName,
    association_chi_square,
    breslow_day_chi_square,
    exact_interval,
    informative,
)


@dataclass(frozen=True, eq=False)
class MantelHaenszel:
    """`counts` has the four cells of each stratum. A ratio's `std_error` is that of its logarithm."""

    sample: StratifiedSample
    counts: pd.DataFrame
    event: tuple[str, ...]
    design: StudyDesign = "observational"
    notes: tuple[str, ...] = ()

    @property
    def n(self) -> int:
        return len(self.sample.strata)

    @property
    def odds_ratio(self) -> Estimate:
        return self._shown("odds_ratio")

    @property
    def risk_ratio(self) -> Estimate:
        return self._shown("risk_ratio")

    @property
    def risk_difference(self) -> Estimate:
        return self._shown("risk_difference")

    @cached_property
    def strata(self) -> pd.DataFrame:
        """The cells, the odds ratio with its exact limits, and its weight bc/n."""
        a, b, c, d = self._cells
        limits = [exact_interval(cells, self.sample.spec.confidence) for cells in self._cells.T]
        with np.errstate(divide="ignore", invalid="ignore"):
            table = self.counts.assign(odds_ratio=a * d / (b * c))
        table[["conf_low", "conf_high"]] = limits
        return table.assign(weight=b * c / (a + b + c + d))

    @property
    def test(self) -> JointTest:
        """Of no association in any stratum."""
        return chi_square_test(association_chi_square(self._informative), 1, "Mantel–Haenszel χ²")

    @property
    def breslow_day(self) -> JointTest:
        """Of one odds ratio in all strata."""
        ratio, cells = self.odds_ratio.estimate, self._informative
        statistic = breslow_day_chi_square(cells, ratio) if 0 < ratio < np.inf else np.nan
        return chi_square_test(statistic, cells.shape[1] - 1, "Breslow–Day χ²")

    @property
    def homogeneity(self) -> JointTest:
        """Stata's test of one odds ratio in all strata."""
        return self.pooled("odds_ratio").homogeneity

    def estimates(self, measure: MeasureName) -> StratumEstimates:
        """Each stratum's measure on the linear scale, with large-sample errors, for `pool`."""
        self._allow(measure)
        chosen, confidence = MEASURES[measure], self.sample.spec.confidence
        with np.errstate(divide="ignore", invalid="ignore"):
            values, variances = chosen.each(*self._cells)
            crude, crude_variance = chosen.each(*self._cells.sum(axis=1))
        errors = np.sqrt(np.where(np.isfinite(values), variances, np.nan))
        table = estimate_table(values, errors, confidence, np.inf, self.counts.index).assign(df=np.inf)
        spec = replace(self.sample.spec, family=chosen.family, se=chosen.se)
        return StratumEstimates(
            table.join(sizes(self.sample)),
            np.diag(errors**2),
            chosen.scale,
            confidence,
            _estimate(float(crude), float(crude_variance), confidence),
            {name: self._lack(name) for name in table.index[np.isnan(values)]},
            replace(self.sample, spec=spec),
        )

    def pooled(self, measure: MeasureName) -> Pooled:
        """On the linear scale. Homogeneity is Σ(θₖ − θ)²/varₖ over the strata that have a variance."""
        self._allow(measure)
        with np.errstate(divide="ignore", invalid="ignore"):
            weights, value, variance = MEASURES[measure].common(*self._cells)
            values, variances = MEASURES[measure].each(*self._cells)
        usable = np.isfinite(values) & (variances > 0)
        distance = ((values[usable] - value) ** 2 / variances[usable]).sum()
        notes = []
        if not np.isfinite(value):
            notes.append(
                f"Every stratum has a zero cell on the same side, so the pooled ratio is "
                f"{'infinite' if value > 0 else '0'} and has no interval. The χ² test still applies."
            )
        return Pooled(
            _estimate(value, variance, self.sample.spec.confidence),
            pd.Series(weights / (weights.sum() or np.nan), self.counts.index, name="weight"),
            chi_square_test(distance, int(usable.sum()) - 1, "Wald χ²"),
            tuple(notes),
        )

    @cached_property
    def _cells(self) -> Floats:
        return self.counts.to_numpy(float).T

    @property
    def _informative(self) -> Floats:
        return self._cells[:, informative(*self._cells)]

    def _shown(self, measure: MeasureName) -> Estimate:
        linear, shown = self.pooled(measure).estimate, MEASURES[measure].scale.shown
        ends = {name: float(shown(getattr(linear, name))) for name in ("estimate", "conf_low", "conf_high")}
        return replace(linear, **ends)

    def _allow(self, measure: MeasureName) -> None:
        if measure not in MEASURES:
            raise CovaryError(f"There is no measure {measure}. Choose {listing(MEASURES, word='or')}.")
        if self.design in CASE_CONTROL and measure != "odds_ratio":
            raise CovaryError(
                "Case-control data give no risks, since their sampling fixes them. Use odds ratios."
            )

    def _lack(self, stratum: str) -> str:
        a, b, c, d = self.counts.loc[stratum]
        compared = self.sample.compared
        if a + b and c + d:
            return "Every row is an event." if a + c else "There are no events."
        return f"No row has {compared.column} = {compared.low_name if a + b else compared.high_name}."


def _estimate(value: float, variance: float, confidence: float) -> Estimate:
    return estimate_from(
        value, np.sqrt(variance) if np.isfinite(value) and variance > 0 else np.nan, confidence
    )


def tabulate(
    sample: StratifiedSample, design: StudyDesign = "observational", notes: Iterable[str] = ()
) -> MantelHaenszel:
    """From a sample with a two-valued outcome and an exposure with groups."""
    assert sample.exposed is not None
    outcome, compared = sample.spec.outcome.column, sample.compared
    response = two_values(sample.spec, sample.data, sample.data.frame)
    names = sample.strata.cat.categories.rename("stratum")
    places = 4 * sample.strata.cat.codes.to_numpy(int) + 2 * ~sample.exposed + (response.y == 0)
    counts = pd.DataFrame(np.bincount(places, minlength=4 * len(names)).reshape(-1, 4), names, CELLS)
    telling = informative(*counts.to_numpy(float).T)
    if not telling.any():
        raise CovaryError(
            f"No stratum has both groups of {compared.column} and both values of {outcome}, so there is "
            "nothing to compare. Use fewer, larger strata."
        )
    notes = list(notes)
    if not telling.all():
        notes.append(f"No information on the odds ratio comes from {listing(names[~telling])}.")
    # As numbers, so that the regression of any measure can take them.
    frame = pd.DataFrame({outcome: response.y, compared.column: sample.exposed * 1.0}, sample.strata.index)
    spec = ModelSpec(Variable(outcome), confidence=sample.spec.confidence).adding(compared.column)
    coded = replace(sample, data=Dataset(frame), spec=spec, compared=replace(compared, low=0.0, high=1.0))
    return MantelHaenszel(coded, counts, response.event, design, tuple(notes))


def mantel_haenszel(
    data: Dataset | pd.DataFrame,
    outcome: str,
    exposure: str,
    strata: str | Iterable[str],
    *,
    event: object = None,
    level: object = None,
    reference: object = None,
    cuts: Cuts | None = None,
    confidence: float = 0.95,
    design: StudyDesign = "observational",
) -> MantelHaenszel:
    """Compare the exposure's `level` with its `reference`, within each combination of the `strata` columns.

    The event and the reference default as in `fit`; the first of the result's notes states them.
    """
    data = as_dataset(data)
    if outcome == exposure:
        raise CovaryError(f"{outcome} cannot be both the outcome and the exposure.")
    check_confidence(confidence)
    columns = stratifiers(data, strata, (outcome, exposure))
    keep, lost = complete_rows(data, (outcome, exposure, *columns))
    frame = data.frame.loc[keep, [outcome, exposure]]
    check_level_count(frame[exposure])
    groups = as_factor(frame[exposure])
    low, high = _two_groups(data, groups, level, reference)
    frame = frame[groups.isin((low, high))]
    sample = StratifiedSample(
        replace(data, frame=frame),
        ModelSpec(Variable(outcome), event=levels_given(event) or (), confidence=confidence),
        Comparison(exposure, low, high, f"{high} vs {low}", low, high),
        strata_of(data, columns, frame.index, cuts),
        (groups.loc[frame.index] == high).to_numpy(),
    )
    result = tabulate(
        sample, design, (f"{c} is missing in {count(n, 'row')}, left out." for c, n in lost.items())
    )
    coding = f"The event is {outcome} = {listing(result.event, word='or')}; {exposure} is {high} vs {low}."
    return replace(result, notes=(coding, *result.notes))


def _two_groups(data: Dataset, values: pd.Series, level: object, reference: object) -> tuple[str, str]:
    column, levels = str(values.name), list(values.cat.remove_unused_categories().cat.categories)
    high, low = (None if each is None else level_named(each, column, data) for each in (level, reference))
    if len(levels) < 2:
        raise CovaryError(f"{column} has {count(len(levels), 'value')} in the complete rows, and needs two.")
    low = low or next(each for each in levels if each != high)
    others = [each for each in levels if each != low and high in (None, each)]
    if low not in levels or len(others) != 1:
        raise CovaryError(f"Choose a level and a reference of {column} to compare, among {listing(levels)}.")
    return low, others[0]
