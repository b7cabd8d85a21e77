"""The Model, Predictions and Compare pages, through their controls."""

from dataclasses import replace

import pandas as pd
import pytest

from engine.analysis import Analysis
from engine.data.dataset import as_dataset
from engine.examples import example
from engine.fitting import fit
from tests.driving import Visit
from ui.views import numbers
from ui.views.model.tables import in_words


def test_centring_a_polynomial_keeps_its_logarithm():
    visit = Visit("fev", page="model").set("formula", "fev ~ smoke + poly(log(height), 2)").unfold("shapes")
    fitted = visit.study.fit.fitted
    visit.set("shape-height-centred", True).unfold("shapes")
    assert visit.widget("formula").value == "fev ~ smoke + poly(center(log(height)), 2)"
    assert visit.study.fit.fitted == pytest.approx(fitted)
    visit.set("shape-height-centred", False)
    assert visit.widget("formula").value == "fev ~ smoke + poly(log(height), 2)"


def test_controls_and_formula_follow_each_other():
    visit = Visit(example("fev"), Analysis(), "model").set("outcome", "fev").set("exposure", "smoke")
    assert "0.711 litres higher with smoking than without, with no adjustment" in visit.text
    assert "0.209 litres lower" in visit.set("confounders", ["age"]).text
    assert visit.set("modifiers", ["age"]).widget("formula").value == "fev ~ smoke + age + smoke:age"
    visit.set("formula", "log(fev) ~ smoke + age + log(height)")
    assert visit.widget("confounders").value == ["age", "height"]
    assert visit.widget("modifiers").value == []
    assert "Geometric mean forced expiratory volume is 4.5% lower" in visit.text


def test_a_bad_formula_stays_in_its_box_and_changes_nothing():
    visit = Visit("fev", page="model").set("formula", "fev ~ smok")
    assert "Did you mean smoke" in visit.errors[0] and "0.209 litres lower" in visit.text
    assert visit.widget("formula").value == "fev ~ smok"


def test_roles_move_and_mediators_stay_out():
    visit = Visit("fev", page="model").set("precision", ["age"]).set("mediators", ["height"])
    assert (visit.study.analysis.confounders, visit.study.model.predictors) == ((), ("smoke", "age"))
    visit.set("confounders", ["height"])
    assert visit.study.analysis.mediators == ()
    assert visit.click("undo").study.analysis.mediators == ("height",)
    assert visit.click("redo").study.analysis.mediators == ()


def test_the_family_follows_the_outcome_and_cox_asks_for_its_time():
    visit = (
        Visit(example("rotterdam"), Analysis(), "model").set("outcome", "death").set("exposure", "hormone")
    )
    assert visit.study.model.family == "logistic"
    assert "Which column holds the follow-up time?" in visit.set("family", "cox").text
    assert "The hazard of death is 1.51 times as high" in visit.set("outcome", "days").text
    assert "Efron's method" in visit.text


def test_shapes_references_and_errors_by_controls():
    visit = Visit("fev", page="model").unfold("shapes").set("shape-age", "center")
    visit.unfold("shapes").set("shape-age-numbers", "14").unfold("shapes").set("reference-smoke", "yes")
    visit.unfold("inference").set("se", "HC3").unfold("inference").set("confidence", 90.0)
    expected = fit(
        example("fev"), "fev ~ smoke + center(age, 14)", se="HC3", reference={"smoke": "yes"}, confidence=0.9
    )
    pd.testing.assert_frame_equal(visit.study.fit.coefficients, expected.coefficients)
    assert "90% CI" in visit.text and "centred at 14" in visit.text


@pytest.mark.parametrize(
    ("formula", "button", "after"),
    [
        (
            "chd ~ behaviour + log(cigarettes)",
            "Use log(cigarettes + 1)",
            "chd ~ behaviour + log(cigarettes + 1)",
        ),
        ("chd ~ behaviour + log(cigarettes)", "Use cigarettes as it is", "chd ~ behaviour + cigarettes"),
        ("chd ~ behaviour + chd_type", "Remove chd_type", "chd ~ behaviour"),
        ("chd ~ behaviour + factor(id)", "Remove id", "chd ~ behaviour"),
    ],
)
def test_a_refusal_offers_ways_out(formula, button, after):
    visit = Visit("wcgs", page="model").set("formula", formula)
    assert visit.errors
    assert visit.click(button).study.fit.formula == after and not visit.errors


def test_case_control_data_get_no_risks():
    visit = Visit("wcgs", page="model")
    assert "the risk ratio is 1.79 (1.39 to 2.30)" in visit.text
    assert "risk ratio" not in visit.set("design", "case_control").text
    assert "Brier" not in visit.text
    assert "cannot give risk ratios" in visit.set("family", "poisson").errors[0]
    assert "gives no risks" in visit.click("Use a logistic model").go("predictions").errors[0]


def test_tests_combinations_and_bootstrap():
    visit = Visit("birthwt", page="model").set("model.part", "Tests").set("model.joint_terms", ["race"])
    assert (
        "Type II tests" in visit.text
        and "Analysis of variance" in visit.text
        and "on 2 and 185 df" in visit.text
    )
    visit.set("model.part", "Comparisons").set("combined", ["Intercept", "smoke[yes]"])
    assert "Intercept + smoke[yes] = 2,906" in visit.text and "Holm's P" in visit.text
    assert "Intercept + 2 × smoke[yes] = 2,477" in visit.set("model.combination-smoke[yes]", 2.0).text
    assert "Bootstrap 95% CI" in visit.set("model.part", "Bootstrap").text


@pytest.mark.parametrize(
    ("formula", "options", "row", "said"),
    [
        (
            "fev ~ smoke * center(age, 14)",
            {},
            1,
            "0.334 litres lower with smoking than without, when age is 14 years",
        ),
        ("fev ~ smoke * center(age, 14)", {}, 2, "0.243 litres higher per year of age, when smoking is no"),
        ("fev ~ smoke * center(age, 14)", {}, 3, "changes by −0.163 litres per year of age"),
        ("fev ~ smoke * age", {}, 1, "when age is 0 years, which is outside the data"),
        ("fev ~ per(age, 10)", {}, 1, "2.22 litres higher per 10 years of age"),
        (
            "fev ~ smoke",
            {"sum_coded": ["smoke"]},
            1,
            "0.355 litres higher with smoking than at the average",
        ),
        (
            "log(fev) ~ smoke",
            {"se": "HC1"},
            1,
            "10.8% higher with smoking than without (95% CI 4.1% to 17.9% higher)",
        ),
        (
            "log10(fev) ~ smoke + age",
            {"se": "HC1"},
            1,
            "5.0% lower with smoking than without (95% CI 11.2% lower to 1.6% higher)",
        ),
        ("log(fev) ~ smoke + age + log2(height)", {}, 3, "31.5% higher per 10% more"),
        ("log(fev + 1) ~ smoke", {}, 1, "Mean log(forced expiratory volume + 1) is"),
        ("fev ~ rcs(age, 3)", {}, 2, "Read the curve"),
        ("sex ~ smoke", {}, 1, "The odds of sex (male) are"),
    ],
)
def test_each_coefficient_has_a_correct_sentence(formula, options, row, said):
    data = example("fev")
    if formula.startswith("log"):
        data = replace(data, frame=data.frame.query("age >= 9"))
    assert said in in_words(fit(data, formula, **options), False)[0].cells.iloc[row, 1]


def test_rates_name_their_exposure_time_and_a_subject_is_predicted():
    visit = Visit("breslow", page="predictions")
    assert "per 1,000" in visit.text and "1.43 (1.15 to 1.76)" in visit.text
    visit = (
        Visit("fev", page="predictions")
        .set("predictions.part", "subject")
        .set("predictions.subject-age", 40.0)
    )
    assert (
        "9.59 litres" in visit.text
        and "prediction interval" in visit.text
        and "outside the data" in visit.text
    )


def test_kept_models_are_compared():
    visit = Visit("fev", page="compare").click("keep").set("formula", "fev ~ smoke")
    assert "Model 1 fits better than the current model (F = 794 on 1 and 651 df" in visit.text
    assert "−0.209 (−0.368 to −0.050) 0.711 (0.495 to 0.927)" in visit.text
    assert "different scales" in visit.set("formula", "log(fev) ~ smoke").text
    assert visit.click("use-0").study.fit.formula == "fev ~ smoke + age"


def test_rows_lost_are_named():
    frame = pd.DataFrame({"y": [1, 2, 4, 3, None, 6, 8], "x": [1, 2, 3, 4, 5, None, 7]})
    visit = Visit(as_dataset(frame), Analysis(), "model").set("formula", "y ~ x")
    assert "5 of 7 rows are used. Lost: 1 missing y and 1 missing x." in visit.text


@pytest.mark.parametrize(
    ("values", "ratio", "text"),
    [
        ((0.3591, 0.09615, 0.62206), False, "0.359 (0.096 to 0.622)"),
        ((-428.73, -643.9, -213.6), False, "−429 (−644 to −214)"),
        ((1.0012, 1.0004, 1.0020), True, "1.0012 (1.0004 to 1.0020)"),
        ((1e-9, -2.0, 2.0), False, "0.000 (−2.000 to 2.000)"),
        ((9.996, 5.0, 15.0), False, "10.0 (5.0 to 15.0)"),
    ],
)
def test_intervals_have_matching_decimals(values, ratio, text):
    assert numbers.interval(*values, ratio) == text


def test_a_modifier_is_crossed_with_every_form_of_the_exposure():
    visit = Visit("fev", page="model").set("formula", "fev ~ height + I(height^2)").set("exposure", "height")
    expected = fit(example("fev"), "fev ~ (height + I(height^2)) * sex")
    assert visit.set("modifiers", ["sex"]).study.fit.log_likelihood == pytest.approx(expected.log_likelihood)


def test_a_stored_setting_of_the_wrong_kind_gives_way_to_the_default():
    analysis = replace(Visit("fev").study.analysis, settings={"model.digits": "many", "influence.rows": 3})
    visit = Visit("fev", analysis, "model")
    assert "0.209 litres lower" in visit.text and "largest DFBETA" in visit.go("influence").text


@pytest.mark.parametrize(
    ("value", "digits", "written"),
    [
        (-0.026312346, 7, "−0.02631235"),
        (0.00012345678, 5, "0.00012346"),
        (1.2345678e-6, 3, "1.23e−06"),
        (-1.2345678e-6, 7, "−1.234568e−06"),
    ],
)
def test_a_small_number_has_all_the_digits_asked_for(value, digits, written):
    assert numbers.number(value, digits) == written
