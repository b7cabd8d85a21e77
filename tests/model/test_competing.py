"""Cause-specific and Fine–Gray models, and the incidence that they predict, against R and brute force."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import engine as cv
from engine.diagnostics.periods import changing_at
from engine.inference import incidence
from engine.model.refit import Refits
from tests.driving import Visit
from tests.support import from_r, model_frame

R = from_r("competing")
DATA = model_frame()[:120].dropna(subset=["time", "ending", "b", "x", "g", "s", "site", "pt"])


def fitted(terms="b + x + g", family="cox", data=DATA, **options):
    return cv.fit(data, f"Surv(time, ending) ~ {terms}", family, **{"event": 1, "censored": 0, **options})


def risks(fit, times=(2, 5, 9)):
    return cv.adjusted_survival(fit, "b", times, at=[1])


@pytest.mark.parametrize("r", R["grid"], ids=lambda r: "-".join(map(str, list(r.values())[:5])))
def test_the_grid_matches_survival(r):
    design = {"weights": "pt" if r["weights"] else None, "cluster": "site" if r["cluster"] else None}
    fit = fitted("b + x + g" + " + strata(s)" * r["strata"], r["family"], ties=r["ties"], **design)
    found = {
        "estimate": fit.coefficients["estimate"],
        "se": fit.coefficients["std_error"],
        "martingale": fit.residuals,
        "dfbeta": fit.scores() @ fit.bread @ fit.coefficient_gradients[1],
    }
    if "zph" in r:
        zph = cv.cox_zph(fitted("b + x + gb + gc", r["family"], _dummies(), ties=r["ties"]))
        found["zph"] = [*zph.tests["statistic"], zph.overall["statistic"]]
        found["schoenfeld"] = np.sort(zph.residuals["x"])
    if "periods" in r:
        found["periods"] = cv.hazard_ratios_by_period(fit, "b", 5).estimates["estimate"]
    if "risk" in r:
        found["risk"] = cv.adjusted_means(fit, "b", [1], 5)["estimate"].item()
    for name, values in found.items():
        assert np.asarray(values) == approx(r[name], rel=1e-6, abs=1e-8), name


def _dummies():
    return DATA.assign(gb=1.0 * (DATA["g"] == "b"), gc=1.0 * (DATA["g"] == "c"))


@pytest.mark.parametrize(("name", "weights"), [("together", None), ("weighted", "pt")])
def test_the_cause_specific_models_together_match_a_multi_state_model(name, weights):
    found = risks(fitted("b + x", ties="breslow", weights=weights))
    assert found["estimate"].to_numpy() == approx(R[name], rel=1e-7)


@pytest.mark.parametrize(("family", "terms"), [("cox", "b * x + strata(s)"), ("fine_gray", "b + x")])
def test_robust_errors_of_incidence_are_those_of_each_rows_effect(family, terms):
    """A row's effect is the derivative in its weight, with the rows averaged over held as they are."""
    few = DATA[:45].assign(w=1.0)

    def risk(row=0, nudge=0.0):
        fit = fitted(
            terms, family, few.assign(w=1 + nudge * (np.arange(45) == row)), weights="w", ties="breslow"
        )
        return cv.adjusted_means(fit, "b", [1], 5, rows=np.arange(45) == 7)["estimate"].item()

    effects = (np.array([risk(row, 1e-6) for row in range(45)]) - risk()) / 1e-6
    robust = fitted(terms, family, few, se="HC0", ties="breslow")
    found = cv.adjusted_means(robust, "b", [1], 5, rows=np.arange(45) == 7)["std_error"].item()
    assert found == approx(np.linalg.norm(effects), rel=1e-4)


def test_pooling_event_times_hardly_moves_the_incidence(monkeypatch):
    random = np.random.default_rng(1)
    b, x = random.integers(0, 2, 3000), random.normal(size=3000)
    times = random.exponential([8 * np.exp(-b - x), 5 * np.exp(x), np.full(3000, 12)])
    data = pd.DataFrame({"b": b, "x": x, "time": times.min(axis=0), "ending": (times.argmin(axis=0) + 1) % 3})
    pooled = risks(fitted("b + x", data=data))
    monkeypatch.setattr(incidence, "MOST_STEPS", 3000)
    monkeypatch.setattr(incidence, "_FEWEST_STEPS", 3000)
    assert pooled.to_numpy() == approx(risks(fitted("b + x", data=data)).to_numpy(), abs=1e-4)


def test_a_resample_estimates_the_censoring_anew():
    fit = fitted("b + x + strata(s)", "fine_gray")
    weights = next(fit.sample.resamples(3, 1))
    for copies, found in zip(weights, Refits(fit, weights).parameters(), strict=True):
        drawn = DATA.iloc[np.repeat(np.arange(fit.n), copies.astype(int))].reset_index(drop=True)
        expected = fitted("b + x + strata(s)", "fine_gray", drawn).estimates
        assert fit.coefficient_gradients @ found == approx(expected, rel=1e-5)


def test_with_nothing_competing_fine_gray_is_cox():
    fit = fitted(family="fine_gray", censored=[0, 2, 3])
    assert fit.coefficients.to_numpy() == approx(fitted(se="HC0").coefficients.to_numpy())
    assert "ordinary Cox model" in fit.notes[-1]


def test_the_effects_are_named_and_no_survival_is_given():
    cox, fine_gray = fitted(), fitted(family="fine_gray")
    assert cox.scale.effect == "cause-specific hazard ratio"
    assert fine_gray.scale.effect == "subdistribution hazard ratio"
    naive = 1 - risks(fitted(censored=[0, 2, 3]))["estimate"]
    for fit in (cox, fine_gray):
        curve = risks(fit)["estimate"]
        assert curve.is_monotonic_increasing and (curve < naive).all()
        assert cv.change_in_estimate(fit, "b").marginal is None


def test_only_models_with_the_same_risk_sets_are_tested_against_each_other():
    large = fitted("b + x", "fine_gray")
    for small in (fitted("b"), fitted("b", "fine_gray", censored=[0, 3])):
        (pair,) = cv.compare_models({"small": small, "large": large}).tests
        assert pair.test is None and "competing events differently" in pair.note
    (pair,) = cv.compare_models({"small": fitted("b", "fine_gray"), "large": large}).tests
    assert pair.test.p_value == approx(large.coefficients.loc["x", "p_value"])


def test_only_the_cause_specific_model_adopts_a_ratio_that_changes():
    def study(family):
        return cv.Study(fitted().data, cv.Analysis(model=fitted(family=family).spec))

    split = replace(study("cox"), analysis=changing_at(study("cox"), "b", 5)).fit
    assert split.response.competing.sum() == fitted().response.competing.sum()
    early = cv.hazard_ratios_by_period(fitted(), "b", 5).estimates["estimate"].iloc[0]
    assert split.coefficients.loc["b", "estimate"] == approx(early)
    with pytest.raises(cv.CovaryError, match="Only a Cox model"):
        changing_at(study("fine_gray"), "b", 5)


def test_unsaid_censoring_is_guessed_under_a_leading_note():
    fit = fitted(censored=None)
    assert fit.notes[0].startswith("Which value of ending means censored")
    assert fit.notes[0].endswith("These results take 0 as censored, and 2 or 3 as competing.")
    assert risks(fit).equals(risks(fitted()))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("Surv(time, ending) ~ x", {"event": 1, "censored": "none"}, "ending has no value none"),
        ("Surv(time, ending) ~ x", {"event": 1, "censored": [0, 1]}, "1 cannot be both"),
        ("Surv(time, ending) ~ x", {"censored": 0}, "Choose which of them is the event"),
        ("yes ~ x", {"censored": 0}, "Only a follow-up time"),
        ("Surv(t0, time, ending) ~ x", {"event": 1, "family": "fine_gray"}, "use a cause-specific Cox model"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(cv.CovaryError, match=message):
        cv.fit(DATA.assign(t0=0.5), formula, **options)


def test_a_competing_event_without_an_estimate_is_named():
    ending = np.where(DATA["ending"] == 3, 2, DATA["ending"])
    data = DATA.assign(ending=np.where(DATA["x"] == DATA["x"].max(), 3, ending))
    with pytest.raises(cv.CovaryError, match="that of ending = 3 has no estimate"):
        risks(fitted("b + x", data=data))


def test_incidences_and_survival_make_up_everyone_even_with_delayed_entry():
    data, formula = (
        DATA.assign(t0=DATA["time"] * np.resize([0, 0, 0.5], len(DATA))),
        "Surv(t0, time, ending) ~ b",
    )
    causes = [cv.fit(data, formula, event=event, censored=0, ties="breslow") for event in (1, 2, 3)]
    alone = [
        cv.fit(data, formula, event=e, censored=[0, *{1, 2, 3} - {e}], ties="breslow") for e in (1, 2, 3)
    ]
    free = np.prod([cv.predict(each, {"b": 1}, 5).estimate for each in alone])
    assert free + sum(cv.predict(each, {"b": 1}, 5).estimate for each in causes) == approx(1)


@pytest.mark.parametrize("family", ["cox", "fine_gray"])
def test_the_predictions_say_incidence_and_never_survival(family):
    analysis = cv.EXAMPLES["mgus"].analysis
    visit = Visit("mgus", replace(analysis, model=replace(analysis.model, family=family)), "predictions")
    for part in ("survival", "means", "subject"):
        text = visit.set("predictions.part", part).text
        assert "cumulative incidence" in text and "urvival" not in text
