"""Each row against R or a whole refit, in every design; and which kept models may stand beside the main."""

import numpy as np
import pytest
from pytest import approx

import engine as cv
from engine.inference.comparison import comparison
from tests.support import fit_kind, from_r, model_frame

FRAME = model_frame()
COMPLETE = FRAME.dropna(subset=["y", "x", "w"])
BOTH = ["estimate", "std_error"]


def effect(fit, compared):
    found = cv.exposure_effect(fit, compared)
    return approx([found.estimate, found.std_error])


@pytest.mark.parametrize("kind", ["linear", "logistic", "cox"])
def test_the_refits_agree_with_r(kind):
    found, expected = (
        cv.alternatives(fit_kind(COMPLETE, kind, "x + w + b"), "x"),
        from_r("alternatives")[kind],
    )
    assert list(found.index) == list(expected)
    assert found[BOTH].to_numpy() == approx(np.array(list(expected.values())), rel=1e-5)
    assert set(found.attrs["left_out"]) == {"imputed", "weighted", "doubly_robust"}


def test_marginal_odds_ratios_agree_with_r():
    found = cv.alternatives(fit_kind(COMPLETE, "logistic", "b + x + w"), "b")
    assert list(found.index[found["marginal"]]) == ["marginal", "weighted", "doubly_robust"]
    for name, expected in from_r("alternatives")["marginal"].items():
        assert found.loc[name, BOTH].tolist() == approx(expected, rel=1e-5)


def test_imputed_and_complete_cases_are_each_others_alternative():
    plain, pooled = (cv.fit(FRAME, "yes ~ b + x", impute=impute) for impute in (False, True))
    assert cv.alternatives(plain, "b").loc["imputed", BOTH].tolist() == effect(pooled, "b")
    found = cv.alternatives(pooled, "b")
    assert found.loc["complete_cases", BOTH].tolist() == effect(plain, "b")
    # The curve has imputations of its own, since the straight line's would flatten it.
    curved = cv.fit(FRAME, "yes ~ b + rcs(x, 4)", impute=True)
    assert found.loc["curved_confounders", BOTH].tolist() == effect(curved, "b")


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("yes ~ {} + b", {"weights": "pt", "cluster": "site"}),
        ("yes ~ {} + b + strata(site)", {}),
        ("yes ~ {} + b", {"firth": True}),
        ("y ~ {} + b + (1 | site)", {}),
        ("yes ~ {} * b", {"cluster": "site", "correlation": "exchangeable"}),
        ("grade ~ {} + b", {"family": "ordinal"}),
        ("yes ~ {} + b", {"frequency": "people"}),
        ("Surv(start, time, dead) ~ {} + b", {}),
        ("Surv(time, ending == 1) ~ {} + b", {"family": "fine_gray", "censored": 0}),
        ("k ~ {} * g + offset(log(pt))", {"family": "negative_binomial"}),
    ],
)
def test_a_curved_exposure_in_each_design(formula, options):
    frame = COMPLETE.assign(people=COMPLETE["site"] % 3 + 1, start=COMPLETE["time"] // 3)
    main, curved = (cv.fit(frame, formula.format(term), **options) for term in ("x", "rcs(x, 4)"))
    found = cv.alternatives(main, "x")
    assert found.loc["curved_exposure", BOTH].tolist() == effect(curved, comparison(main, "x"))
    assert found.loc["without_influential", "n"] < main.n
    assert "curve already" in cv.alternatives(curved, "x").attrs["left_out"]["curved_exposure"]


def test_a_kept_model_of_another_question_is_left_out_with_the_reason():
    data = cv.fit(COMPLETE, "y ~ w").data
    formulas = {
        "log(y) ~ w + b": "another scale",
        "pt ~ w + b": "outcome is not the same",
        "y ~ log(w) + b": "w on another scale",
        "y ~ quantiles(w, 3) + b": "w on another scale",
        "y ~ b": "exposure is not w",
        "y ~ w + b": "is the main model",
    }
    kept = {each: cv.fit(data, each) for each in [*formulas, "y ~ per(w, 5) + b + x"]}
    kept["survey"], formulas["survey"] = cv.fit(data, "y ~ w + b", weights="pt"), "weighs"
    found = cv.alternatives(kept["y ~ w + b"], "w", kept=kept)
    assert [why in found.attrs["left_out"][f"kept: {name}"] for name, why in formulas.items()] == [True] * 7
    assert found.loc["kept: y ~ per(w, 5) + b + x", BOTH].tolist() == effect(
        cv.fit(data, "y ~ w + b + x"), "w"
    )
    risk_ratio = {"risks": cv.fit(data, "yes ~ w", "poisson")}
    assert "kept: risks" in cv.alternatives(cv.fit(data, "yes ~ w"), "w", kept=risk_ratio).attrs["left_out"]
    with pytest.raises(cv.CovaryError, match="same data"):
        cv.alternatives(cv.fit(FRAME, "y ~ w"), "w", kept=kept)
