"""Every family against emmeans, car, interactions and marginaleffects, and the book's Tables 4.12 to 4.15."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import engine as cv
from engine.fitting import fit_alike
from engine.inference.contrasts import contrasts
from engine.interaction.additive import differences
from engine.interaction.effects import modification
from engine.interaction.gail_simon import gail_simon_tail
from engine.interaction.margins import Margins
from tests.support import KINDS, fit_kind

PAIR = ["estimate", "std_error"]
QUESTIONS = {
    "factors": ("s * g + x", "s", "g", {}),
    "levels": ("g * s + x", "g", "s", {"level": "c"}),
    "measured": ("s * x + g", "s", "x", {"at": [40, 50, 60]}),
    "slope": ("x * g + s", "x", "g", {}),
    "both": ("x * log(w)", "x", "w", {"at": [2, 4]}),
    "curved": ("poly(x, 2) * s", "x", "s", {"between": (45, 60)}),
    "averaged": ("s * g * x", "s", "g", {"given": {"x": 55}}),
    "others": ("s * g + s * x", "s", "x", {"at": [40, 60]}),
}


@pytest.mark.parametrize("se", ["classical", "cluster"])
@pytest.mark.parametrize("kind", KINDS)
def test_effects_and_tests_match_emmeans_and_car(grid, expected, kind, se):
    for name, (terms, exposure, modifier, options) in QUESTIONS.items():
        truth = expected["effects"][f"{kind} {se}"][name]
        fit = fit_kind(grid, kind, terms, cluster="site" if se == "cluster" else None)
        found = cv.simple_effects(fit, exposure, modifier, **options)
        assert_allclose(found[PAIR], truth["effects"], rtol=2e-5, atol=1e-8, err_msg=name)
        if truth["chi_square"] is not None:
            test = cv.interaction_test(fit, exposure, modifier)
            chi_square = test.statistic * (test.df if fit.family.reference == "t" else 1)
            assert chi_square == pytest.approx(truth["chi_square"], rel=2e-5, abs=1e-7), name


def test_group_means_match_emmeans(grid, expected):
    fit = fit_kind(grid, "logistic", "s * g + x + factor(b)")
    gradients = Margins.of(fit, "s", "g").gradients({"s": list("fmfmfm"), "g": list("aabbcc")})
    assert_allclose(contrasts(fit, gradients)[PAIR], expected["cells"], rtol=1e-6)


@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_johnson_neyman_matches_the_interactions_package(grid, expected, kind):
    found = cv.johnson_neyman(fit_kind(grid, kind, "x * w + g"), "x", "w")
    inside = [bound for bound in expected["neyman"][kind] if found.span[0] < bound < found.span[1]]
    assert inside
    assert_allclose(found.boundaries, inside, rtol=1e-6)


@pytest.mark.parametrize("kind", ["logistic", "risk_ratio", "poisson", "negative_binomial"])
def test_the_additive_scale_matches_marginaleffects(grid, expected, kind):
    fit, truth = fit_kind(grid, kind, "s * b + x"), expected["additive"][kind]
    found = cv.reri(fit, "s", "b")
    pairs = [(each.estimate, each.std_error) for each in (found.reri, found.attributable)]
    assert_allclose(pairs, truth["reri"], rtol=2e-5)
    assert found.cells["mean"].argmin() == 0
    assert not found.notes
    gaps = differences(modification(fit, "s", "b"))
    assert_allclose(gaps.effects[PAIR], truth["differences"][:2], rtol=2e-5)
    assert gaps.test.statistic == pytest.approx(np.divide(*truth["differences"][2]) ** 2, rel=1e-4)


@pytest.mark.parametrize(("kind", "design"), [("logistic", "case_control"), ("cox", "observational")])
def test_reri_from_odds_and_hazard_ratios_matches_car(grid, expected, kind, design):
    found = cv.reri(fit_kind(grid, kind, "s * b + x"), "s", "b", design=design)
    pairs = [(each.estimate, each.std_error) for each in (found.reri, found.attributable)]
    assert_allclose(pairs, expected["conditional"][kind], rtol=1e-5)
    assert "rare outcome" in found.notes[0]
    assert "mean" not in found.cells


@pytest.mark.parametrize("kind", ["linear", "logistic", "cox"])
def test_subgroups_match_one_model_each_in_r(grid, expected, kind):
    truth = expected["subgroups"][kind]
    found = cv.subgroups(fit_kind(grid, kind, "b * s + x"), "b", ["g", "s", "x", "w"])
    assert_allclose(found.effects[PAIR], truth["effects"], rtol=1e-5)
    assert found.effects["rows"].tolist() == truth["rows"]
    assert_allclose(found.tests[["p_value", "p_holm"]].T, [truth["p"], truth["holm"]], rtol=1e-5)
    assert found.overall.estimate == pytest.approx(truth["overall"], rel=1e-6)
    assert found.n == sum(truth["rows"][:3])


@pytest.mark.parametrize(("groups", "critical"), [(2, 2.71), (3, 4.23), (4, 5.43), (5, 6.50)])
def test_gail_and_simons_critical_values(groups, critical):
    assert gail_simon_tail(critical + 0.005, groups) < 0.05 < gail_simon_tail(critical - 0.005, groups)


def test_gail_simon_on_the_example_of_biostatuzh():
    """That R package's four effects and standard errors, each made by two rows a side in a group.

    The expected values are what its `gailSimon` returns.
    """
    effects, errors = np.array([[0.163, -0.114, -0.047, -0.151], [0.0788, 0.0689, 0.0614, 0.0547]])
    exposed = np.tile([1, 1, 0, 0], 4)
    y = np.repeat(effects, 4) * exposed + np.repeat(errors, 4) * np.tile([1, -1], 8)
    frame = pd.DataFrame({"y": y, "e": exposed, "g": np.repeat(list("abcd"), 4)})
    found = cv.gail_simon(cv.fit(frame, "y ~ e * g", se="HC0"), "e", "g")
    assert (found.above, found.below) == pytest.approx((4.2788, 10.944), abs=1e-4)
    assert gail_simon_tail(found.statistic, found.groups) == pytest.approx(0.087729, abs=1e-6)


@pytest.mark.parametrize(
    ("kind", "statistic", "p_value"),
    [
        ("logistic", 1.41585119, 0.24021002),
        ("poisson", 35.804925, 5.2880623e-9),
        ("cox", 0.011702346, 0.70546897),
    ],
)
def test_gail_simon_matches_biostatuzh(grid, kind, statistic, p_value):
    """Its `gailSimon` (commit 0d4aea1) on the products and their errors in R's fit of `g + g:e + x`."""
    frame = grid.frame.assign(e=np.where(grid["g"] == "c", 1 - grid["b"], grid["b"]))
    found = cv.gail_simon(fit_kind(frame, kind, "e * g + x"), "e", "g")
    assert (found.statistic, found.p_value) == pytest.approx((statistic, p_value), rel=1e-5)


def test_every_term_of_the_exposure_may_differ_by_subgroup():
    """R's `anova` gives F = 11.459 for the two products."""
    fit = cv.fit(cv.example("fev"), "fev ~ height + I(height^2)")
    test = cv.subgroups(fit, "height", ["sex"]).tests.loc["sex"]
    assert (test["df"], test["statistic"]) == pytest.approx((2, 11.459), abs=1e-3)
    wider = fit.spec.crossing("height", "age", "sex")
    assert cv.interaction_test(fit_alike(fit, wider), "height", "age", "sex").df == 2


@pytest.fixture(scope="module")
def hers(shared):
    frame = pd.read_csv(shared / "hers.csv")
    change = frame["LDL1"] - frame["LDL"]
    return frame.assign(change=change, percent=100 * change / frame["LDL"])


def test_table_4_12(hers):
    fit = cv.fit(hers, "LDL1 ~ HT * statins")
    assert fit.n == 2608
    effects = cv.simple_effects(fit, "HT", "statins")
    assert_allclose(effects.loc[[0, 1], PAIR], [(-17.72836, 1.870629), (-11.48394, 2.442444)], rtol=5e-5)
    printed = [(-13.80912, 2.15213), (6.244416, 3.076489)]
    assert_allclose(fit.coefficients.loc[["statins", "HT:statins"], PAIR], printed, rtol=5e-5)
    assert cv.interaction_test(fit, "HT", "statins").statistic == pytest.approx(
        (6.244416 / 3.076489) ** 2, 1e-4
    )


def test_table_4_13(hers):
    fit = cv.fit(hers, "LDL ~ statins * center(BMI) + age + nonwhite + smoking + drinkany")
    assert fit.n == 2745
    slopes = cv.simple_effects(fit, "BMI", "statins")
    assert_allclose(slopes[PAIR], [(0.5821275, 0.160095), (-0.1198195, 0.2206807)], rtol=5e-5)
    at_mean = cv.simple_effects(fit, "statins", "BMI", at=hers["BMI"].mean())
    assert_allclose(at_mean[PAIR], [(-16.25301, 1.468788)], rtol=5e-5)
    assert_allclose(fit.coefficients[PAIR].iloc[-1], (-0.701947, 0.2693752), rtol=5e-5)


@pytest.mark.parametrize(
    ("outcome", "effect", "product", "p_value"),
    [
        ("change", (-15.47703, 1.196246), (-0.0786871, 0.0316365), 0.013),
        ("percent", (-10.79035, 0.8514335), (0.0218767, 0.0225175), 0.331),
    ],
)
def test_tables_4_14_and_4_15(hers, outcome, effect, product, p_value):
    fit = cv.fit(hers, f"{outcome} ~ HT * center(LDL)")
    assert fit.n == 2597
    assert_allclose(cv.simple_effects(fit, "HT", "LDL", at=[hers["LDL"].mean()])[PAIR], [effect], rtol=5e-5)
    assert_allclose(fit.coefficients[PAIR].iloc[-1], product, rtol=5e-5)
    assert cv.interaction_test(fit, "HT", "LDL").p_value == pytest.approx(p_value, abs=5e-4)
