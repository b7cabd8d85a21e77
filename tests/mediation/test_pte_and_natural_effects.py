"""The proportion explained and natural effects against printed tables, R, plain refits and a known truth."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from benchmarks.coverage import WORLDS, coverage, non_mediator
from engine.data.read import read_table
from engine.errors import CovaryError
from engine.examples import example
from engine.fitting import fit
from engine.mediation.natural_effects import natural_effects
from engine.mediation.pte import mediation
from engine.model.sample import resamples
from tests.support import case, from_r

R = from_r("mediation")
FEV, ROTTERDAM = example("fev").frame, example("rotterdam").frame
FRAMING = example("framing").frame.assign(sent=lambda d: d.message, upset=lambda d: d.emo >= 8)
OPINION = fit(FRAMING, "immigr ~ treat + age + educ + gender + income")


def three(result):
    return [result.total.estimate, result.direct.estimate, result.indirect.estimate]


def copies(data, reps, seed):
    plain = data.reset_index(drop=True)
    return [
        plain.loc[plain.index.repeat(row.astype(int))]
        for row in np.vstack(list(resamples(len(data), reps, seed)))
    ]


def test_table_4_9(shared):
    women = read_table(shared / "hers.csv").frame.query("diabetes == 0")
    result = mediation(fit(women, "glucose ~ BMI + age10 + drinkany"), "BMI", "exercise", reps=4000)
    assert result.n == 2028 and result.pte.estimate == approx(2.900681, rel=5e-5)
    assert result.pte.std_error == approx(1.41, abs=0.1)
    limits = result.intervals[["conf_low", "conf_high"]].to_numpy()
    assert limits == approx(np.array([[0.34, 6.03], [0.14, 5.66], [0.34, 6.03]]), abs=0.4)


def test_the_examples_make_their_points():
    result = mediation(OPINION, "treat", "emo", reps=100)
    assert three(result)[:2] == approx([0.418, 0.184], abs=5e-4) and round(result.pte.estimate) == 56
    assert result.marginal_pte == result.pte
    link = result.steps.links[0]
    assert link.from_exposure.estimate * link.to_outcome.estimate == approx(result.indirect.estimate)
    assert three(mediation(fit(FEV, "fev ~ age"), "age", "height", reps=0))[:2] == approx(
        [0.222, 0.054], abs=5e-4
    )


def test_several_mediators_of_an_odds_ratio_match_r():
    result = mediation(fit(FRAMING, "sent ~ treat + age + gender"), "treat", ["emo", "harm"], reps=0)
    truth, harm = R["logistic"], result.steps.links[1]
    assert [result.pte.estimate, result.marginal_pte.estimate] == approx(
        [truth["pte"], truth["marginal_pte"]], rel=1e-5
    )
    for name, step in (("first", harm.from_exposure), ("second", harm.to_outcome)):
        assert [step.estimate, step.std_error] == approx(truth[name], rel=1e-5)
    assert result.steps.test.statistic == approx(truth["joint"])


def test_a_factor_mediates_a_hazard_ratio():
    result = mediation(fit(ROTTERDAM, "Surv(days, death) ~ grade + age"), "grade", "size", reps=0)
    assert result.pte.estimate == approx(R["cox"], rel=1e-5)
    assert [link.compared.high_name for link in result.steps.links] == ["20 to 50 mm", "over 50 mm"]


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("age ~ hormone + size", "linear"),
        ("death ~ hormone + age", "logistic"),
        ("pgr ~ hormone + age", "negative_binomial"),
        ("Surv(days, death) ~ hormone + age + strata(menopause)", "cox"),
    ],
)
def test_resamples_equal_plain_refits(formula, family):
    data = ROTTERDAM.iloc[::5]
    result = mediation(fit(data, formula, family), "hormone", "nodes", reps=3, seed=4, time=2000)
    plain = [
        mediation(fit(rows, formula, family), "hormone", "nodes", reps=0, time=2000)
        for rows in copies(data, 3, 4)
    ]
    assert result.coefficients.difference.draws == approx(
        [each.indirect.estimate for each in plain], abs=1e-5
    )
    assert result.marginal.difference.draws == approx(
        [each.marginal.difference.value for each in plain], abs=1e-5
    )


def test_asking_for_the_marginal_pte_at_once_changes_nothing():
    model = fit(FRAMING, "sent ~ treat + age")
    late, early = (mediation(model, "treat", "emo", reps=60, marginal_too=now) for now in (False, True))
    assert (late.pte, late.marginal_pte) == (early.pte, early.marginal_pte) and len(late.splits) == 1


def test_clusters_are_resampled_whole():
    tripled = pd.concat([FRAMING.assign(person=FRAMING.index)] * 3, ignore_index=True)
    once = mediation(fit(FRAMING, "immigr ~ treat"), "treat", "emo", reps=100)
    thrice = mediation(fit(tripled, "immigr ~ treat", cluster="person"), "treat", "emo", reps=100)
    assert thrice.pte.std_error == approx(once.pte.std_error)


def test_both_models_use_the_rows_that_have_the_mediator():
    data = FRAMING.assign(emo=FRAMING.emo.mask(FRAMING.index <= 40))
    result = mediation(fit(data, "immigr ~ treat"), "treat", "emo", reps=0)
    assert result.total.estimate == approx(
        fit(data.iloc[40:], "immigr ~ treat").coefficients.iloc[1].estimate
    )
    assert "225 rows" in result.notes[0] and "40 to emo" in result.notes[0]


def test_a_proportion_is_explained_and_never_clipped():
    over = mediation(fit(FEV, "fev ~ smoke"), "smoke", "age", reps=0)
    assert over.pte.estimate == approx(129.406, abs=1e-3) and "above 100%" in over.notes[0]
    assert "below 0%" in mediation(fit(FEV, "fev ~ smoke"), "smoke", "sex", reps=0).notes[0]
    assert "unstable" in mediation(fit(FRAMING, "immigr ~ gender"), "gender", "emo", reps=0).notes[0]


def test_failed_resamples_are_counted():
    data = FRAMING.assign(site=np.where(FRAMING.index <= 2, "rare", "usual"))
    lost = sum(not (rows.site == "rare").any() for rows in copies(data, 100, 1))
    notes = mediation(fit(data, "immigr ~ treat + site"), "treat", "emo", reps=100).notes
    assert lost and f"{lost} resamples of 100" in notes[-1]


def test_case_control_data_get_no_marginal_pte_and_model_the_mediator_in_controls():
    result = mediation(fit(FRAMING, "sent ~ treat"), "treat", "emo", reps=0, design="case_control")
    controls = FRAMING[FRAMING.sent == "no"].groupby("treat").emo.mean()
    assert result.marginal_pte is None
    assert result.steps.links[0].from_exposure.estimate == approx(controls.diff().iloc[1])


@pytest.mark.parametrize("truth", R["natural"], ids=lambda each: f"{each['family']}-{each['mediator']}")
def test_natural_effects_match_r(truth):
    model = fit(FRAMING, truth["formula"], truth["family"])
    result = natural_effects(model, truth["exposure"], truth["mediator"], truth["interaction"], reps=400)
    assert three(result) == approx(truth["exact"], rel=1e-5)
    if "mediate" in truth:
        errors = np.array([each.std_error for each in (result.total, result.direct, result.indirect)])
        assert errors == approx(truth["std_error"], rel=0.15)
        assert (np.abs(np.subtract(three(result), truth["mediate"])) < 0.2 * errors).all()


def test_a_yes_no_mediator():
    path, truth = case("mediation-text-mediator")
    result = natural_effects(fit(read_table(path), "score ~ program + age"), "program", "adherent", reps=20)
    assert result.n == truth["n"] and three(result) == approx([truth["total"], truth["ade"], truth["acme"]])


def test_quadrature_holds_for_a_very_strong_mediator():
    generator = np.random.default_rng(3)
    x = generator.integers(2, size=600)
    m = generator.normal(x, 2)
    data = pd.DataFrame({"x": x, "m": m, "y": generator.logistic(size=600) < 2 * m - 1})
    result = natural_effects(fit(data, "y ~ x"), "x", "m", reps=0)
    start, _, slope = result.outcome_model.coefficients["estimate"]
    z = np.linspace(-9, 9, 20001)
    values = m[x == 0].mean() + np.sqrt(result.mediator_model.residual_variance) * z
    assert result.means[0] == approx(
        np.average(1 / (1 + np.exp(-start - slope * values)), weights=np.exp(-z * z / 2)), abs=1e-6
    )


@pytest.mark.parametrize("mediator", ["emo", "upset"])
def test_natural_resamples_equal_plain_refits(mediator):
    def effect(data, reps):
        return natural_effects(fit(data, "sent ~ treat + age"), "treat", mediator, True, reps).indirect

    plain = [effect(rows, 0).estimate for rows in copies(FRAMING, 4, 1)]
    assert effect(FRAMING, 4).std_error == approx(np.std(plain, ddof=1), rel=1e-4)


def test_a_mediator_that_only_the_exposed_can_have():
    model = fit(
        FRAMING.assign(took=np.where(FRAMING.upset & (FRAMING.treat == "yes"), "yes", "no")), "immigr ~ treat"
    )
    assert three(natural_effects(model, "treat", "took", reps=20)) == approx(
        three(mediation(model, "treat", "took", 0))
    )
    with pytest.raises(CovaryError, match="Leave the interaction out"):
        natural_effects(model, "treat", "took", interaction=True)


@pytest.mark.parametrize("family", WORLDS)
def test_the_marginal_pte_of_a_non_mediator_is_near_zero(family):
    found = non_mediator(family, 16, 4000)
    assert abs(found["marginal"].mean()) < min(3 * found["marginal"].sem(), 4)
    if family in ("logistic", "cox"):
        assert found["coefficients"].mean() < -6


@pytest.mark.parametrize(("family", "studies"), [("linear", 40), ("logistic", 20), ("cox", 30)])
def test_bootstrap_intervals_cover_the_truth(family, studies):
    assert (coverage(family, studies, 300, 100).mean() >= 0.95 - 2.5 * np.sqrt(0.95 * 0.05 / studies)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mediation(OPINION, "treat", "age"), "age is in the model already"),
        (lambda: mediation(OPINION, "treat", "immigr"), "immigr is in the model already"),
        (lambda: mediation(OPINION, "treat", "emmo"), "Did you mean emo"),
        (lambda: mediation(OPINION, "treat", []), "at least one"),
        (lambda: mediation(OPINION, "educ", "emo"), "Choose the level"),
        (lambda: mediation(OPINION, "treat", "emo", 10, interval="bca").pte, "no interval bca"),
        (
            lambda: mediation(fit(FEV.assign(twin=2 * FEV.age), "fev ~ age"), "age", "twin"),
            "exact combination",
        ),
        (lambda: natural_effects(OPINION, "treat", "anxiety"), "4 levels"),
        (lambda: natural_effects(OPINION, "treat", ["emo", "harm"]), "one mediator"),
        (lambda: natural_effects(OPINION, "treat", "emo", design="case_control"), "case-control"),
        (lambda: natural_effects(fit(ROTTERDAM, "Surv(days, death) ~ grade"), "grade", "nodes"), "Cox"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(CovaryError, match=message):
        call()
