"""What each lesson tells a class, held to its own simulation."""

import numpy as np
import pytest

from engine.classroom import adjustment, bootstrap, checking, choosing, interaction
from engine.classroom.adjustment import TRUE_EFFECT
from engine.classroom.studies import estimate_of, gradient, repeated_estimates
from engine.diagnostics.assumptions import check_assumptions
from engine.fitting import fit
from engine.inference import bootstrap as resample
from engine.selection.stepwise import stepwise
from ui.views.classroom.lessons import LESSONS


def settings(lesson, scene=None, **changes):
    values = LESSONS[lesson].read({})
    return values | (LESSONS[lesson].scenes[scene] if scene else {}) | changes


def covers(estimate, truth):
    return abs(estimate.estimate - truth) < 3 * estimate.std_error


@pytest.mark.parametrize(
    ("scene", "crude_sign", "adjusted_sign", "words"),
    [
        ("Complete", 1, 0, "Complete"),
        ("Negative", 0, 1, "Negative"),
        ("Reversed", 1, -1, "The sign reverses"),
    ],
)
def test_confounding_creates_hides_or_reverses(scene, crude_sign, adjusted_sign, words):
    values = settings("confounding", scene)
    found = adjustment.confounding(**values)
    for model, truth, sign in (
        (found.crude, found.true_crude, crude_sign),
        (found.adjusted, values["effect"], adjusted_sign),
    ):
        estimate = estimate_of(model, "coffee[yes]")
        assert covers(estimate, truth)
        assert (0 if estimate.covers_zero else np.sign(estimate.estimate)) == sign
    assert LESSONS["confounding"].view(True, **values).answer.startswith(words)


@pytest.mark.parametrize(
    ("scene", "family", "crude_mean", "spread"),
    [
        ("Precision", "linear", (0.76, 0.84), (0.4, 0.5)),
        ("Precision", "poisson", (0.76, 0.84), (0.5, 0.8)),
        ("Precision", "logistic", (0.3, 0.55), (1.2, 1.8)),
        ("Precision", "cox", (0.3, 0.55), (1.0, 1.3)),
        ("Confounder", "linear", (1.76, 1.84), (0.7, 0.9)),
        ("Confounder", "logistic", (1.4, 1.8), (1.0, 1.4)),
        ("Inflation", "linear", (0.76, 0.84), (1.65, 1.95)),
        ("Irrelevant", "linear", (0.76, 0.84), (0.98, 1.02)),
    ],
)
def test_what_a_covariate_does_to_the_mean_and_the_spread(scene, family, crude_mean, spread):
    found = adjustment.covariate_effect(**settings("covariate", scene, family=family))
    assert len(found.crude) == 1000
    assert found.adjusted.mean() == pytest.approx(TRUE_EFFECT, abs=0.05)
    assert crude_mean[0] < found.crude.mean() < crude_mean[1]
    assert spread[0] < found.adjusted.std() / found.crude.std() < spread[1]
    assert np.abs(found.adjusted - estimate_of(found.typical, "exposure[yes]").estimate).min() < 1e-5
    assert scene == "Confounder" or found.crude.mean() == pytest.approx(found.marginal, abs=0.03)


def test_the_three_stories_give_the_same_data_and_need_different_estimates():
    values = settings("third-variable")
    found = adjustment.third_variable(**values, rows=50_000)
    covariance = found.adjusted.frame[["exposure", "third", "outcome"]].cov().to_numpy()
    # Each story is an order of causes. In that order, Cholesky's factor gives the effect of intervening.
    for order, truth, model in (
        ((1, 0, 2), found.true_adjusted, found.adjusted),
        ((0, 1, 2), found.true_crude, found.crude),
        ((0, 2, 1), found.true_crude, found.crude),
    ):
        shocks = np.linalg.cholesky(covariance[np.ix_(order, order)])
        caused = shocks[order.index(2), order.index(0)] / shocks[order.index(0), order.index(0)]
        assert caused == pytest.approx(truth, abs=0.02)
        assert estimate_of(model, "exposure").estimate == pytest.approx(caused)
    assert found.true_crude - found.true_adjusted > 0.5


def test_centring_moves_a_dummys_coefficient_only_beside_a_product():
    def treated(model, centre):
        return estimate_of(interaction.dummies(1, model, 1.6, centre).fit, "treated[yes]").estimate

    means = interaction.dummies(1, "means", 1.6, 12).fit
    assert treated("means", 12) == pytest.approx(
        means.frame.groupby("treated")["volume"].mean().diff().iloc[1]
    )
    assert treated("parallel", 0) == pytest.approx(treated("parallel", 18))
    assert treated("product", 18) - treated("product", 0) > 1
    assert treated("log", 18) == pytest.approx(treated("log", 0), abs=0.1)


def test_a_log_removes_the_interaction():
    raw, logged = (interaction.dummies(1, model, 1.6, 12) for model in ("product", "log"))
    assert raw.fit.coefficients["p_value"].iloc[3] < 0.001 < 0.05 < logged.fit.coefficients["p_value"].iloc[3]
    assert logged.truth.coefficients["estimate"].tolist() == pytest.approx(
        [np.log(2), np.log(1.6), np.log(1.07), 0], abs=1e-9
    )


def test_subgroups_mislead_where_the_interaction_test_keeps_its_level():
    many, one = (interaction.subgroup_fishing(**settings("subgroups", variables=count)) for count in (8, 1))
    assert many.one_not_other > 0.75 and one.one_not_other > 0.35
    assert one.interaction == pytest.approx(0.05, abs=0.02)
    assert many.interaction == pytest.approx(1 - 0.95**8, abs=0.05)
    assert many.corrected == pytest.approx(0.05, abs=0.02)
    plain = fit(many.fit.data, "outcome ~ treated * older").coefficients.loc["treated[yes]:older[yes]"]
    assert many.first.loc["older", "interaction"].to_numpy() == pytest.approx(plain.to_numpy())


@pytest.mark.parametrize(
    ("scene", "far", "off", "words"),
    [
        ("Outlier", False, True, "An outlier"),
        ("Leverage", True, False, "High leverage"),
        ("Influence", True, True, "An influential"),
    ],
)
def test_influence_needs_both_leverage_and_a_large_residual(scene, far, off, words):
    values = settings("influence", scene)
    found = checking.moved_point(**values)
    point, dfbeta = found.influence.rows.iloc[-1], found.influence.dfbetas["x"].iloc[-1]
    assert (point["leverage"] > 0.3, abs(point["studentized"]) > 3) == (far, off)
    assert abs(dfbeta) > 5 if far and off else abs(dfbeta) < 1
    assert LESSONS["influence"].view(True, **values).answer.startswith(words)


def test_each_violation_is_there_to_be_seen_and_the_line_up_hides_it_among_innocents():
    seen = set()
    for seed in range(1, 6):
        found = checking.residual_plots(seed, 1.0, 300)
        seen.add(found.violation)
        assert found.panels[found.real] == pytest.approx(found.fit.residuals)
        x, squares = found.fit.frame["x"].to_numpy(), found.panels**2
        signs = {
            "linearity": found.panels @ x**2,
            "constant_variance": squares @ x,
            "normality": (found.panels**3).sum(axis=1),
            "outlier": squares.max(axis=1),
        }
        if found.violation == "none":
            assert not check_assumptions(found.fit)["flagged"].any()
        else:
            assert signs[found.violation].argmax() == found.real
    assert seen == set(checking.VIOLATIONS)
    assert checking.residual_plots(1, 0.0, 50).violation == "none"


def test_collinearity_widens_each_coefficient_but_biases_none_and_spares_their_sum():
    apart, together = (checking.collinearity(1, correlation, 60) for correlation in (0.0, 0.95))
    assert together.vif == pytest.approx(1 / (1 - 0.95**2))
    assert together.estimates.mean(axis=1) == pytest.approx([1, 1], abs=0.08)
    assert together.estimates[0].std() / apart.estimates[0].std() == pytest.approx(
        np.sqrt(together.vif), rel=0.07
    )
    assert together.estimates.sum(axis=0).std() < apart.estimates.sum(axis=0).std()


def test_stepwise_seldom_finds_the_truth_and_exaggerates_what_it_keeps():
    values = settings("stepwise")
    assert (values["rows"], values["correlation"]) == (100, 0.3)
    found = choosing.stepwise_studies(**values)
    assert found.exactly_right < 0.1 < found.with_a_decoy
    assert found.survivors.mean() > 1.25 * values["effect"]
    plain = stepwise(found.first, by="p_value", threshold=0.05).fit.coefficients["estimate"]
    assert found.estimates[0] == pytest.approx(
        plain.reindex(choosing.REAL + choosing.DECOYS, fill_value=0).to_numpy()
    )


def test_flexibility_trades_bias_for_variance_and_cross_validation_sees_it():
    errors = choosing.overfitting(1, 30, 0.6).errors
    assert errors["apparent"].is_monotonic_decreasing and errors["variance"].is_monotonic_increasing
    assert errors["bias"][1] > 100 * errors["bias"][6]
    assert errors["variance"].to_numpy() == pytest.approx(0.36 * (errors.index + 1) / 30, rel=0.08)
    assert 2 < errors["expected"].idxmin() < 6 and 2 < errors["cross_validated"].idxmin() < 6
    assert errors["cross_validated"][10] > 2 * errors["apparent"][10]


def test_the_bootstrap_covers_where_the_classical_interval_does_not():
    runs = [bootstrap.bootstraps(seed, 1000, 120, 3.0) for seed in (1, 2, 3)]
    assert 0.9 < np.mean([bootstrap.coverage(run.percentile) for run in runs]) < 0.98
    assert np.mean([bootstrap.coverage(run.classical) for run in runs]) < 0.86
    assert runs[0].draws.std() == pytest.approx(runs[0].true_error, rel=0.15)
    small = [bootstrap.bootstraps(seed, 1000, 20, 3.0) for seed in (1, 2, 3)]
    assert np.mean([bootstrap.coverage(run.percentile) for run in small]) < 0.9


def test_coverage_is_that_of_the_resamples_chosen():
    # The percentile limits of 10 draws lie between the two outermost at each end, which cover 7/11 and 9/11.
    few = [bootstrap.coverage(bootstrap.bootstraps(seed, 10, 120, 3.0).percentile) for seed in (1, 2, 3)]
    assert np.mean(few) == pytest.approx(0.79, abs=0.03)
    found = bootstrap.bootstraps(1, 50, 120, 3.0)
    assert found.draws.std(ddof=1) == pytest.approx(resample.bootstrap(found.fit, 50)["std_error"].iloc[1])
    assert found.percentile[0] == pytest.approx(np.quantile(found.draws, [0.025, 0.975]))


def test_repeated_estimates_equal_plain_fits():
    model = checking.collinearity(1, 0.5, 40).fit
    outcomes = np.random.default_rng(0).normal(5, 1, (2, 40))
    plain = estimate_of(fit(model.frame.assign(glucose=outcomes[1]), model.formula), "waist")
    (found,) = repeated_estimates(model, outcomes, gradient(model, "waist"))
    assert tuple(found.loc[1, ["estimate", "std_error"]]) == pytest.approx((plain.estimate, plain.std_error))
