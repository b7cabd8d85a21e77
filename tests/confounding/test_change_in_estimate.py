"""Change in estimate against printed tables, R, and plain refits."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from benchmarks.coverage import WORLDS, randomised
from engine.confounding.change_in_estimate import Shift, _verdict, change_in_estimate
from engine.confounding.decomposition import change_intervals, decomposition, entry_sequence
from engine.confounding.estimand import conditional
from engine.confounding.marginal import marginal
from engine.data.read import read_table
from engine.errors import CovaryError
from engine.examples import EXAMPLES, example
from engine.fitting import fit
from engine.model.estimates import estimate_from
from engine.model.refit import Refits
from engine.model.sample import resamples
from engine.study import Study
from tests.support import from_r

R = from_r("confounding")
FEV, WCGS, ROTTERDAM = (example(name).frame for name in ("fev", "wcgs", "rotterdam"))
HEART = "chd ~ behaviour + age + cholesterol + systolic + cigarettes"
DEATH = "Surv(days, death) ~ hormone + age + log(nodes + 1)"


def pair(estimate):
    return approx([estimate.estimate, estimate.std_error], rel=2e-5)


def test_table_4_8(shared):
    model = fit(read_table(shared / "hers.csv"), "LDL ~ BMI + age + nonwhite + smoking + drinkany")
    change = change_in_estimate(model, "BMI")
    assert change.n == 2745 and pair(change.adjusted) == [0.3591038, 0.1341047]
    assert pair(fit(model.frame, "LDL ~ BMI").coefficients.loc["BMI"]) == [
        change.crude.estimate,
        change.crude.std_error,
    ]
    smoking = change.covariates.loc["smoking"]
    assert (round(smoking.without, 2), smoking.verdict, smoking.direction) == (0.32, "confounds", "masks")


def test_age_confounds_and_height_adds_precision():
    model = fit(FEV[FEV.age >= 9], "log(fev) ~ smoke + age + log(height)", se="HC1")
    change = change_in_estimate(model, "smoke")
    assert pair(change.crude) == [0.1023056, 0.0316539] and pair(change.marginal) == [-0.0535896, 0.0241879]
    assert change.covariates["verdict"].to_dict() == {"age": "confounds", "log(height)": "precision"}
    assert pair(entry_sequence(change).loc["age"]) == [-0.0513495, 0.0343822]


@pytest.mark.parametrize(
    ("name", "crude", "adjusted"),
    [
        ("fev", 0.711, -0.209),
        ("wcgs", 2.37, 1.96),
        ("birthwt", -284, -429),
        ("breslow", 1.72, 1.43),
        ("rotterdam", 1.51, 0.777),
    ],
)
def test_the_examples_make_their_points(name, crude, adjusted):
    study = Study(EXAMPLES[name].data, EXAMPLES[name].analysis)
    change = change_in_estimate(study.fit, study.analysis.exposure)
    shown = [study.fit.scale.shown(each.estimate) for each in (change.crude, change.adjusted)]
    assert [float(f"{each:.3g}") for each in shown] == [crude, adjusted]


def test_logistic_covariates_are_judged_by_the_marginal_estimate():
    change, truth = change_in_estimate(fit(example("wcgs"), HEART), "behaviour"), R["logistic"]
    for name in ("crude", "adjusted", "marginal"):
        assert pair(getattr(change, name)) == truth[name]
    table, without = change.covariates, np.array(truth["dropped"])
    assert table[["without", "std_error"]].to_numpy() == approx(without, rel=2e-5)
    assert table["alone"].tolist() == approx(truth["alone"], rel=2e-5)
    assert table["percent_change"].tolist() == approx(
        100 * (1 - truth["marginal"][0] / without[:, 0]), abs=1e-3
    )
    assert set(table["verdict"]) == {"contributes"}
    assert pair(change_in_estimate(fit(WCGS, HEART, se="HC3"), "behaviour").marginal) == truth["robust"]


@pytest.mark.parametrize(
    ("key", "data", "formula", "family", "exposure", "level"),
    [
        ("numeric", WCGS, HEART, "logistic", "systolic", None),
        ("shaped", WCGS, HEART.replace("systolic", "poly(systolic, 2)"), "logistic", "systolic", None),
        (
            "level",
            example("birthwt"),
            "low_weight ~ race + smoke + mother_weight",
            "logistic",
            "race",
            "other",
        ),
    ],
)
def test_marginal_estimates_match_marginaleffects(key, data, formula, family, exposure, level):
    assert pair(change_in_estimate(fit(data, formula, family), exposure, level=level).marginal) == R[key]


@pytest.mark.parametrize("se", ["classical", "HC0"])
def test_the_cox_marginal_error_agrees_with_the_bootstrap(se):
    model = fit(ROTTERDAM.iloc[::3], f"{DEATH} + strata(size)", se=se)
    estimand = marginal(conditional(model, "hormone"), "observational")[0]
    (effect,) = estimand.effects([estimand.covariates])
    draws = np.concatenate(
        [effect.refitted(Refits(effect.fit, w).parameters(), w) for w in resamples(model.n, 400, 1)]
    )
    assert effect.estimate().std_error == approx(draws.std(), rel=0.12)


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("death ~ hormone * menopause + size", "logistic"),
        ("nodes ~ hormone * size + age + offset(log(days))", "negative_binomial"),
        (f"{DEATH} + hormone:chemo + chemo + strata(grade)", "cox"),
    ],
)
def test_weighted_marginal_estimates_equal_those_of_copied_rows(formula, family):
    data = ROTTERDAM.iloc[::2].reset_index(drop=True)
    weights = next(resamples(len(data), 2, 5))

    def effect_in(frame):
        estimand = marginal(conditional(fit(frame, formula, family), "hormone"), "observational", 2000)[0]
        return next(estimand.effects([estimand.covariates]))

    effect = effect_in(data)
    copied = [effect_in(data.loc[data.index.repeat(row.astype(int))]).estimate().estimate for row in weights]
    assert effect.refitted(Refits(effect.fit, weights).parameters(), weights) == approx(copied, abs=2e-5)


@pytest.mark.parametrize("family", WORLDS)
def test_crude_and_marginal_agree_when_the_exposure_is_randomised(family):
    shifts = randomised(family, 50, 400)
    assert abs(shifts["marginal"].mean()) < 3 * shifts["marginal"].sem()
    if family in ("logistic", "cox"):
        assert shifts["conditional"].mean() > 3 * shifts["conditional"].sem()


@pytest.mark.parametrize(
    ("without", "error", "alone", "crude", "observed", "randomised"),
    [
        (1.12, 1.2, 2.0, 2.0, "confounds", "precision"),
        (0.9, 1.0, 1.0, 1.0, "confounds", "chance_imbalance"),
        (1.11, 1.06, 2.0, 2.0, "precision", "precision"),
        (1.06, 0.9, 2.0, 2.0, "contributes", "chance_imbalance"),
        (1.0, 1.0, 1.8, 2.0, "contributes", "chance_imbalance"),
        (0.94, 1.0, 2.2, 2.0, "little", "little"),
        (1.06, 0.95, 1.0, 1.1, "variance_inflation", "variance_inflation"),
    ],
)
def test_the_first_verdict_that_applies(without, error, alone, crude, observed, randomised):
    full, start, added = (estimate_from(value, 0.1, 0.95) for value in (1.0, crude, alone))
    shifts = Shift(estimate_from(without, 0.1 * error, 0.95), full), Shift(start, added), Shift(start, full)
    designs = "observational", "randomised"
    assert [_verdict(*shifts, 10, each, True) for each in designs] == [observed, randomised]


def test_confounders_that_stand_in_for_each_other_are_not_called_precision_variables():
    random = np.random.default_rng(1)
    a, b, x, y = random.normal(size=(4, 400))
    size = random.normal(size=400) * 3
    frame = pd.DataFrame({"a": size + a, "b": size + b, "x": x + size / 20})
    change = change_in_estimate(
        fit(frame.assign(y=y + frame.eval("x + a / 2 + b / 2")), "y ~ x + a + b"), "x"
    )
    assert change.percent_change > 20 and not change.covariates["moves"].any()
    assert (change.covariates["se_ratio"] < 0.95).all()
    assert change.covariates["verdict"].tolist() == ["contributes"] * 2


def test_a_large_percentage_of_almost_nothing_is_no_verdict(shared):
    change = change_in_estimate(fit(read_table(shared / "hers.dta"), "LDL ~ HT + age + BMI + statins"), "HT")
    row = change.covariates.loc["BMI"]
    assert abs(row.percent_change) > 10 and abs(row.change) < 0.03 * change.adjusted.std_error
    assert (row.verdict, row.moves) == ("little", False)


def test_without_a_marginal_estimate_there_are_no_verdicts():
    sampled = change_in_estimate(fit(WCGS, HEART), "behaviour", "case-control")
    numeric = change_in_estimate(fit(ROTTERDAM, DEATH), "age")
    for change in (sampled, numeric):
        assert change.marginal is None and change.covariates["verdict"].isna().all()
        assert change.overall == Shift(change.crude, change.adjusted) and "marginal" in change.notes[0]


def test_a_level_with_only_events_keeps_its_risk_in_the_average():
    model = fit(example("whickham"), "death ~ smoke + age_band")
    oldest, rest = model.frame.age_band == model.infinite_levels[0].level, model.linear_predictor
    smoke, smokes = model.coefficients.loc["smoke[yes]", "estimate"], model.frame.smoke == "yes"
    risks = [np.where(oldest, 1, 1 / (1 + np.exp(-rest - smoke * (x - smokes)))).mean() for x in (0, 1)]
    odds = [risk / (1 - risk) for risk in risks]
    assert change_in_estimate(model, "smoke").marginal.estimate == approx(np.log(odds[1] / odds[0]))


def test_a_balanced_covariate_changes_nothing_and_a_null_crude_estimate_is_unstable():
    data = pd.DataFrame({"x": [0, 1] * 8, "z": [0, 0, 1, 1] * 4, "y": np.repeat([1, 5, 2, 9, 0, 7, 2, 6], 2)})
    change = change_in_estimate(fit(data, "y ~ x + z"), "x")
    assert change.percent_change == 0 and change.covariates.loc["z", "verdict"] == "precision"
    assert "unstable" in change.notes[0]


def test_a_factor_that_stands_in_for_the_intercept_leaves_it_behind():
    assert change_in_estimate(fit(FEV, "fev ~ sex + smoke - 1"), "smoke").crude.estimate == approx(0.7107189)


def test_powers_and_products_leave_with_their_covariate():
    change = change_in_estimate(fit(FEV, "fev ~ smoke + age + height + I(height^2) + sex * age"), "smoke")
    for name, rest in {"height": "age * sex", "age": "poly(height, 2) + sex"}.items():
        plain = fit(FEV, f"fev ~ smoke + {rest}").coefficients.loc["smoke[yes]"]
        assert pair(plain) == change.covariates.loc[name, ["without", "std_error"]].tolist()


@pytest.mark.parametrize(
    ("formula", "exposure"),
    [
        ("fev ~ smoke + age + sex", "smoke"),
        ("fev ~ smoke * age + sex", "smoke"),
        ("fev ~ rcs(age, 4) + sex * height", "age"),
    ],
)
def test_the_decomposition_is_exact(formula, exposure):
    change = change_in_estimate(fit(FEV, formula), exposure)
    assert sum(decomposition(change).terms.values()) == approx(
        change.crude.estimate - change.adjusted.estimate
    )


def test_the_parts_of_the_change_do_not_hang_on_a_covariates_origin():
    formula = "fev ~ smoke * age + height * sex"
    near, far = (
        decomposition(change_in_estimate(fit(data, formula), "smoke")).terms
        for data in (FEV, FEV.assign(age=FEV.age + 1900, height=FEV.height + 500))
    )
    assert [len(terms) for terms in near] == [2, 3] and near == approx(far)


def test_delta_is_the_covariates_slope_on_the_exposure():
    parts = decomposition(change_in_estimate(fit(FEV, "fev ~ smoke + age"), "smoke")).columns.loc["age"]
    assert [parts.gamma, parts.delta] == approx([0.2306046, FEV.groupby("smoke").age.mean().diff().iloc[1]])


def test_covariates_can_enter_by_size_of_change():
    change = change_in_estimate(fit(FEV, "fev ~ smoke + sex + height + age"), "smoke")
    table = entry_sequence(change, by_size=True)
    assert list(table.index) == ["age", "height", "sex"] and pair(table.loc["age"]) == [-0.2089949, 0.0807453]
    assert table["change"].sum() == approx(change.overall.change)


def test_intervals_for_the_change_equal_a_plain_bootstrap(monkeypatch):
    change = change_in_estimate(fit(FEV, "fev ~ smoke + age + height"), "smoke")
    x = np.column_stack([np.ones(len(FEV)), FEV.smoke == "yes", FEV.age, FEV.height])
    draws = []
    for root in np.sqrt(np.vstack(list(resamples(len(FEV), 50, 3)))):
        slopes = [np.linalg.lstsq(x[:, :k] * root[:, None], FEV.fev * root)[0][1] for k in (2, 3, 4)]
        draws.append([slopes[1] - slopes[2], 100 * (1 - slopes[2] / slopes[0])])
    (low, high), table = np.quantile(draws, [0.025, 0.975], axis=0), change_intervals(change, 50, 3)
    assert table.loc["height", ["conf_low", "conf_high"]].tolist() == approx([low[0], high[0]])
    assert table.loc["(all)", ["percent_low", "percent_high"]].tolist() == approx([low[1], high[1]])
    monkeypatch.setattr("engine.confounding.decomposition._HELD", 1)
    pd.testing.assert_frame_equal(change_intervals(change, 50, 3), table)


def test_two_values_move_where_a_slope_is_standardised_but_not_its_unit():
    model = fit(WCGS, HEART)
    usual, moved = (change_in_estimate(model, "age", at=at) for at in (None, (55, 59)))
    assert pair(moved.adjusted) == [usual.adjusted.estimate, usual.adjusted.std_error]
    assert 0.95 < moved.marginal.estimate / usual.marginal.estimate < 0.9999


def test_a_model_without_covariates_has_no_change():
    change = change_in_estimate(fit(ROTTERDAM, "Surv(days, death) ~ hormone"), "hormone")
    assert change.covariates.empty and change.percent_change == 0 and entry_sequence(change).empty


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("fev ~ age", {}, "smoke is not a predictor"),
        ("fev ~ age + age:smoke", {}, "only in products"),
        ("fev ~ smoke + age", {"design": "cohort"}, "no study design cohort"),
        ("fev ~ smoke + age", {"threshold": 0}, "threshold"),
    ],
)
def test_refusals(formula, arguments, message):
    with pytest.raises(CovaryError, match=message):
        change_in_estimate(fit(FEV, formula), "smoke", **arguments)
