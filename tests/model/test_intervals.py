"""Cox models with start and stop times."""

import numpy as np
import pandas as pd
import pytest

from engine.confounding.covariates import covariates_of
from engine.diagnostics.periods import hazard_ratios_by_period
from engine.diagnostics.proportional_hazards import cox_zph
from engine.errors import CovaryError
from engine.fitting import fit
from engine.inference.adjusted import adjusted_contrasts, adjusted_survival
from engine.inference.predict import predict
from engine.inference.side_by_side import crude_and_adjusted
from engine.model.formula import formula_of, parse_formula
from engine.model.refit import Refits
from tests.support import TESTS, from_r, model_frame

ROWS = pd.read_csv(TESTS / "r" / "intervals.csv")
ONCE = "Surv(t0, t1, once) ~ a + x + g"


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("r", from_r("intervals"), ids=lambda r: "-".join(map(str, r["case"].values())))
def test_the_grid_matches_survival(r):
    case = r["case"]
    formula = ONCE if case["errors"] == "once" else ONCE.replace("once", "again")
    model = fit(
        ROWS,
        formula + " + strata(s)" * case["strata"],
        person="id",
        ties=case["ties"],
        weights="w" if case["weights"] else None,
        cluster="site" if case["errors"] == "site" else None,
    )
    close(model.estimates, r["estimate"])
    close(model.coefficients["std_error"], r["se"])
    close(model.residuals[::7], r["martingale"])
    close((model.scores() @ model.bread @ model.coefficient_gradients[0])[::7], r["dfbeta"])
    periods = hazard_ratios_by_period(model, "a", 12).estimates
    close(periods["estimate"], r["periods"])
    close(periods["std_error"], r["periods_se"])
    if not case["weights"]:
        close(model.deviance_residuals[::7], r["deviance"])
        close(model.likelihood.log_likelihood(np.outer([0, 1], model.parameters)), r["log_likelihood"])
        close(model.stats["concordance"], r["concordance"])
        zph = cox_zph(model)
        close([*zph.tests["statistic"], zph.overall["statistic"]], r["zph"])
        close(np.sort(zph.residuals["x"])[[0, 4, 9, 14]], r["schoenfeld"])
    if case["errors"] == "once" and not case["weights"]:
        fixed = fit(ROWS, model.formula.replace("a + x + ", ""), person="id", ties=case["ties"])
        curve = predict(fixed, {"g": "q"}, stratum="v" if case["strata"] else None).curve
        close(curve.loc[:9].iloc[-1][["estimate", "std_error"]], r["survival"])


def test_age_as_the_time_scale():
    ages = pd.read_csv(TESTS / "cases" / "near-ties.csv")
    close(fit(ages, "Surv(entry_age, exit_age, ev) ~ arm").estimates.round(6), [-0.680158])


@pytest.mark.parametrize("shift", [0, -100.1, 1e4 + 0.1])
def test_splitting_follow_up_and_moving_the_clock_change_nothing(shift):
    whole = model_frame().assign(id=lambda rows: rows.index, start=0.0)
    cut = np.random.default_rng(0).integers(1, 10, len(whole)) * whole["time"] / 10
    # The two spellings of the cut differ by rounding.
    rows = pd.concat([whole.assign(time=cut, dead=0), whole.assign(start=cut / 3 + cut / 1.5)])
    rows[["start", "time"]] += shift
    plain = fit(whole, "Surv(time, dead) ~ x + strata(long)")
    split = fit(rows.reset_index(drop=True), "Surv(start, time, dead) ~ x + strata(long)", person="id")
    close(split.coefficients, plain.coefficients)
    close(split.sample.by_unit(split.residuals), plain.residuals)
    close(split.sample.by_unit(split.leverage), plain.leverage)
    close(split.stats["concordance"], plain.stats["concordance"])


def test_a_resample_is_the_fit_to_its_copies():
    model = fit(ROWS, ONCE, person="id")
    weights = next(model.sample.resamples(3, seed=1))
    assert (pd.DataFrame(weights.T).groupby(ROWS["id"]).nunique() == 1).all(axis=None)
    for counts, found in zip(weights, Refits(model, weights).parameters(), strict=True):
        copies = ROWS.loc[ROWS.index.repeat(counts.astype(int))].reset_index(drop=True)
        np.testing.assert_allclose(
            model.coefficient_gradients @ found, fit(copies, ONCE).estimates, atol=1e-5
        )


def test_the_formula_is_written_back():
    text = "Surv(`in at`, t1, e == 2) ~ a"
    spec = parse_formula(text)
    assert (spec.start, spec.outcome.column, spec.status, formula_of(spec)) == ("in at", "t1", "e", text)
    assert parse_formula("Surv(t0, t1, e) ~ .", ["t0", "t1", "e", "a"]).predictors == ("a",)
    assert parse_formula("Surv(t1, e) ~ a", base=spec).start is None


@pytest.mark.parametrize("named", [{"person": "id"}, {"cluster": "id"}])
def test_overlapping_intervals_are_refused(named):
    rows = pd.concat([ROWS, ROWS.iloc[:1]], ignore_index=True)
    with pytest.raises(
        CovaryError, match=rf"id {rows['id'][0]} is at risk twice at once.*\(1 and {len(rows)}\)"
    ):
        fit(rows, ONCE, **named)


def test_a_stop_before_its_start_is_refused_and_one_at_its_start_left_out():
    with pytest.raises(CovaryError, match=r"t1 is not after t0 in 1 row \(3\).*add t0 to it"):
        fit(ROWS.assign(t1=ROWS["t1"].where(ROWS.index != 2, -1)), ONCE)
    model = fit(ROWS.assign(t1=ROWS["t1"].where(ROWS.index != 2, ROWS["t0"])), ONCE)
    close(model.estimates, fit(ROWS.drop(2), ONCE).estimates)
    assert any("t1 equals t0 in 1 row" in note for note in model.notes)


def test_rows_that_start_on_the_day_after_are_pointed_out():
    for shift in (0, 1):
        notes = fit(ROWS.assign(t0=ROWS["t0"] * 2 + shift, t1=ROWS["t1"] * 2), ONCE, person="id").notes
        assert any("subtract 1" in note for note in notes) == shift


@pytest.mark.parametrize("seed", range(8))
def test_separation_is_named_though_late_rows_are_subtracted(seed):
    """Every event is in the highest x at risk, and early risk sets hold only the lowest."""
    generator = np.random.default_rng(seed)
    start = generator.uniform(0, 30, 60)
    rows = pd.DataFrame({"t0": start, "t1": start + generator.uniform(1, 6, 60)})
    rows["x"] = (start > 10) * generator.integers(2, size=60)
    rows["e"] = (rows["x"] == 1) | (rows["t1"] < 10)
    with pytest.raises(CovaryError, match="separation"):
        fit(rows, "Surv(t0, t1, e) ~ x")


def test_a_predictor_that_only_tells_the_time_leaves_its_products():
    early, late = ROWS[ROWS["t0"] < 12].assign(late=0), ROWS[ROWS["t1"] > 12].assign(late=1)
    early = early.assign(t1=early["t1"].clip(upper=12), once=early["once"] * (early["t1"] <= 12))
    rows = pd.concat([early, late.assign(t0=late["t0"].clip(lower=12))], ignore_index=True)
    model = fit(rows, ONCE + " + a * late", person="id")
    before, change = model.coefficients["estimate"][["a", "a:late"]]
    close([before, before + change], from_r("intervals")[0]["periods"])
    assert not any("dropped" in note for note in model.notes)
    assert crude_and_adjusted(model).loc["late"].isna().all(axis=None)
    assert covariates_of(model, "a") == ("x", "g")
    assert any("late was dropped: at any one time" in note for note in fit(rows, ONCE + " + late").notes)


def test_standardised_survival_counts_each_person_once_from_the_first_start():
    whole = model_frame().assign(id=lambda rows: rows.index, start=0.0)
    cut = whole[whole["x"] > whole["x"].median()]
    halves = [cut.assign(time=cut["time"] / 2, dead=0), cut.assign(start=cut["time"] / 2)]
    rows = pd.concat([whole.drop(cut.index), *halves], ignore_index=True)
    rows[["start", "time"]] += 50
    plain = fit(whole, "Surv(time, dead) ~ long + x")
    split = fit(rows, "Surv(start, time, dead) ~ long + x", person="id")
    close(adjusted_survival(split, "long"), adjusted_survival(plain, "long"))
    time = whole["time"].median()
    close(adjusted_contrasts(split, "long", time=time + 50), adjusted_contrasts(plain, "long", time=time))
    with pytest.raises(CovaryError, match="Follow-up runs from 50 to"):
        adjusted_contrasts(split, "long", time=49)
    with pytest.raises(CovaryError, match=r"pieces of follow-up.*Name the person"):
        adjusted_survival(fit(rows, split.formula), "long")


@pytest.mark.parametrize(
    "formula, shift, reason",
    [
        (ONCE, 0, "With a and x changing during follow-up"),
        ("Surv(t0, t1, again) ~ g", 0, "Events repeat"),
        ("Surv(t0, t1, once) ~ g + strata(s)", 10, "nobody is at risk in some stratum"),
    ],
)
def test_survival_that_would_be_false_is_refused(formula, shift, reason):
    rows = ROWS.copy()
    rows.loc[rows["s"] == "v", ["t0", "t1"]] += shift
    with pytest.raises(CovaryError, match=reason):
        adjusted_survival(fit(rows, formula, person="id"), "g")
