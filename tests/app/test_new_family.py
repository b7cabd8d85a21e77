"""A family that Covary does not have, added as docs/architecture.md says, is taken for no other."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import special, stats

import engine as cv
from engine import families
from engine.analysis import Analysis
from engine.families.glm import ALL_ROWS, RowLikelihood
from engine.families.logistic import LogisticFit
from engine.model.likelihood import Link
from engine.model.response import Scale, two_values
from engine.study import Study
from ui.views import effects, wording
from ui.views.comparison import comparison_of


class Probit(RowLikelihood):
    link = Link(special.ndtri, special.ndtr, lambda mean: stats.norm.pdf(special.ndtri(mean)))

    def in_statsmodels(self):
        return sm.Probit(*self.free[:2])

    def density(self, eta, rows=ALL_ROWS):
        return special.log_ndtr(eta * (2 * self.response.y[rows] - 1))

    def fisher_weights(self, mean):
        return self.link.slope(mean) ** 2 / (mean * (1 - mean))

    def _score(self, mean, rows=ALL_ROWS):
        return (self.response.y[rows] - mean) * self.link.slope(mean) / (mean * (1 - mean))

    def _bend(self, mean, rows):
        return (score := self._score(mean, rows)) * (score + special.ndtri(mean))


class ProbitFit(LogisticFit):
    family = replace(
        LogisticFit.family,
        name="probit",
        title="probit",
        likelihood=Probit,
        respond=lambda *given: replace(
            two_values(*given), scale=Scale("probit difference", "probit", "risk")
        ),
    )


@pytest.fixture
def fit(monkeypatch):
    monkeypatch.setitem(families.FITS, "probit", ProbitFit)
    monkeypatch.setitem(families.FAMILIES, "probit", ProbitFit.family)
    return cv.fit(cv.EXAMPLES["whickham"].data, "death ~ smoke * age", "probit")


def test_estimates_errors_and_risks_are_those_of_statsmodels(fit):
    y, smoke, age = fit.frame["death"] == "yes", fit.frame["smoke"] == "yes", fit.frame["age"]
    x = np.column_stack([np.ones(fit.n), smoke, age, smoke * age])
    theirs = sm.GLM(y.to_numpy(float), x, sm.families.Binomial(sm.families.links.Probit())).fit(tol=1e-12)
    assert fit.estimates == approx(theirs.params) and fit.coefficients["std_error"].array == approx(
        theirs.bse
    )
    smoking = theirs.predict(np.column_stack([x[:, 0], x[:, 0], age, age])).mean()
    assert cv.adjusted_means(fit, "smoke").loc["yes", "estimate"] == approx(smoking)


def test_its_effect_is_neither_a_mean_nor_a_ratio(fit):
    compared = comparison_of(Study(fit.data, Analysis(model=fit.spec, exposure="smoke")))
    sentence = wording.headline_sentence(fit, compared, cv.exposure_effect(fit, "smoke"))
    assert sentence.startswith("The probit of ") and effects.effect_title(fit) == "Probit difference"
    assert "normality" not in cv.check_assumptions(fit).index
    with pytest.raises(cv.CovaryError, match="An E-value needs a ratio, not a probit difference"):
        cv.e_value(fit, "smoke")
    with pytest.raises(cv.CovaryError, match="RERI needs a ratio"):
        cv.reri(fit, "smoke", "age", design="case_control")
