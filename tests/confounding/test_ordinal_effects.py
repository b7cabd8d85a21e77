"""An ordered outcome in the analyses of an exposure's effect: right numbers in true words, or a refusal."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from statsmodels.miscmodels.ordinal_model import OrderedModel

from engine.analysis import Analysis
from engine.confounding.change_in_estimate import change_in_estimate
from engine.confounding.decomposition import decomposition
from engine.confounding.unmeasured import e_value, is_common, robustness_value
from engine.errors import CovaryError
from engine.fitting import fit
from engine.interaction.additive import reri
from engine.interaction.effects import simple_effects
from engine.interaction.subgroups import subgroups
from engine.mediation.natural_effects import natural_effects
from engine.mediation.pte import mediation
from engine.stratified.estimates import stratum_estimates
from tests.driving import Visit
from ui.export.report import document

GRADES = ["poor", "fair", "good", "excellent"]


@pytest.fixture(scope="module")
def frame():
    random, n = np.random.default_rng(4), 300
    age, site = random.normal(size=n), random.integers(2, size=n) * 1.0
    drug = (age + random.logistic(size=n) > 0) * 1.0
    marker = drug + random.normal(size=n)
    codes = np.digitize(0.6 * drug + 0.5 * marker + 0.7 * age + random.logistic(size=n), [-1, 0.5, 2])
    grade = pd.Categorical.from_codes(codes, GRADES, ordered=True)
    return pd.DataFrame({"grade": grade, "drug": drug, "age": age, "site": site, "marker": marker})


def slope(frame, *others):
    """The drug's coefficient and standard error from statsmodels."""
    found = OrderedModel(frame["grade"], frame[["drug", *others]], distr="logit").fit(method="newton", disp=0)
    return found.params["drug"], found.bse["drug"]


def test_change_in_estimate_and_the_e_value(frame):
    model = fit(frame, "grade ~ drug + age + site", "ordinal")
    change, adjusted = change_in_estimate(model, "drug"), slope(frame, "age", "site")
    assert (change.crude.estimate, change.crude.std_error) == approx(slope(frame), rel=1e-4)
    assert (change.adjusted.estimate, change.adjusted.std_error) == approx(adjusted, rel=1e-4)
    assert change.covariates.loc["age", "without"] == approx(slope(frame, "site")[0], rel=1e-5)
    assert change.marginal is None and change.covariates["verdict"].isna().all()
    assert e_value(model, "drug").risk_ratios[0] == approx(np.exp(adjusted[0] / 2), rel=1e-5)
    rare = frame.assign(grade=np.where(frame.index % 10 == 0, frame["grade"].cat.codes, 0))
    assert is_common(fit(rare, "grade ~ drug", "ordinal"), "observational") is False


def test_pte_and_its_resamples(frame):
    model = fit(frame, "grade ~ drug + age", "ordinal")
    found = mediation(model, "drug", "marker", reps=20)
    weights = next(model.sample.resamples(20, 1))[0].astype(int)
    resample = frame.loc[frame.index.repeat(weights)]
    for value, rows in ((found.pte.estimate, frame), (found.lead.proportion.draws[0], resample)):
        assert value == approx(100 * (1 - slope(rows, "age", "marker")[0] / slope(rows, "age")[0]), rel=1e-4)
    assert found.marginal_pte is None


def test_strata_and_subgroups(frame):
    model = fit(frame, "grade ~ drug", "ordinal")
    table = stratum_estimates(model, "drug", "site").table
    apart = [slope(rows) for _, rows in frame.groupby("site")]
    assert table[["estimate", "std_error"]].to_numpy() == approx(np.array(apart), rel=1e-4)
    first = slope(frame.assign(product=frame["drug"] * frame["site"]), "site", "product")[0]
    effects = subgroups(model, "drug", ["site"]).effects
    assert effects["estimate"].iloc[0] == approx(first, rel=1e-5) and effects["events"].isna().all()
    crossed = fit(frame, "grade ~ drug * site", "ordinal")
    assert simple_effects(crossed, "drug", "site")["estimate"].iloc[0] == approx(first, rel=1e-5)


@pytest.mark.parametrize(
    "analyse",
    [
        lambda model: natural_effects(model, "drug", "marker"),
        lambda model: reri(model, "drug", "site"),
        lambda model: robustness_value(model, "drug"),
        lambda model: decomposition(change_in_estimate(model, "drug")),
    ],
)
def test_what_needs_a_mean_is_refused(frame, analyse):
    with pytest.raises(CovaryError, match="not available for an ordinal model"):
        analyse(fit(frame, "grade ~ drug * site", "ordinal"))


def test_the_pages_and_the_report_speak_of_categories(frame):
    model = fit(frame, "grade ~ drug * age + site", "ordinal")
    settings = {"stratified.by": ("site",), "subgroups.columns": ("site",), "adjustment.resamples": 100}
    analysis = Analysis(model=model.spec, exposure="drug", mediators=("marker",), settings=settings)
    visit = Visit(model.data, analysis, page="confounding")
    assert "odds ratio for a higher category of grade" in visit.text and "No verdicts" in visit.text
    assert "Predicted means and marginal estimates are not" in visit.text  # Predictions gives probabilities
    assert "Being above a cut" in visit.set("confounding.part", "unmeasured").text
    assert (
        "only a rough guide" in visit.go("mediation").text
        and "odds ratio for a higher category" in visit.text
    )
    assert "not available for an ordinal model" in visit.set("mediation.part", "natural").errors[0]
    assert "its own ordinal model" in visit.go("confounding/stratified").text and "bc/n" not in visit.text
    assert "higher category" in visit.go("interactions/subgroups").text and "Events" not in visit.text
    assert "Odds of a higher category are relative" in visit.go("interactions/effects").text
    assert "not available for an ordinal model" in visit.set("interactions.part", "scale").text
    assert "from 1 (poor) to 4 (excellent)" in visit.go("explore").set("explore.part", "candidates").text
    sections = document(visit.study).sections
    methods = [part for each in sections for part in each.parts[: 1 if each.supplementary else None]]
    text = " ".join(getattr(part, "text", "") for part in methods)
    assert "proportional odds) regression" in text and "poor < fair < good < excellent" in text
    assert "conditional ratios" in text and "Adjusted predictions were averaged over the people" in text
    assert not any(word in text for word in ("hazard", "g-formula", "Mantel", "robustness"))
