"""Given fixed completed datasets, pooling is that of R's mice."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import engine as cv
from engine.fitting import fit_alike, fit_completed
from engine.model import rubin
from engine.model.spec import Imputation, Variable
from tests.imputation.completing import SURVEY, as_imputed, imputations, pooled_fit
from tests.support import from_r, model_frame

R = from_r("pooling")


@pytest.mark.parametrize("name", R)
def test_estimates_and_joint_tests_are_those_of_mice(name):
    kind, *errors = name.split()
    options = SURVEY if errors == ["survey"] else {"se": errors[0]} if errors else {}
    if kind == "fine_gray":
        fit = pooled_fit("cause_specific", "b + x + g")
        fit = fit_completed(imputations(), replace(fit.spec, family="fine_gray"))
    else:
        fit = pooled_fit(kind, "b + x + g", **options)
    for column in ("estimate", "std_error", "df", "fmi", "p_value"):
        assert fit.coefficients[column].tolist() == approx(R[name][column], rel=1e-6, abs=1e-9), column
    test = cv.joint_test(fit, ["g"])
    assert [test.statistic, test.df_residual, test.p_value] == approx(R[name]["d1"], rel=1e-6)


def test_d1_has_degrees_of_freedom_where_reiters_series_fails():
    values = np.array([[1.0, 2], [3, 1], [0, 4]])
    for df in (3, 1000):
        f, left, p_value = rubin.d1(values, np.eye(2), df)
        assert 0 < left < min(df, 4 / (1 - 1 / (1 + 28 / 9)) ** 2) and 0 < p_value < 1
        assert f == approx((16 / 9 + 49 / 9) / 2 / (1 + 28 / 9))


def test_knots_centres_and_compared_values_are_of_the_observed():
    fit = pooled_fit("linear", "rcs(x, 3) + center(w)")
    seen = imputations().data["x"].dropna()
    assert {each.layout.coder("x").knots for each in fit.completed} == {tuple(seen.quantile([0.1, 0.5, 0.9]))}
    assert cv.adjusted_means(fit, "x").index.tolist() == approx(seen.quantile([0.25, 0.5, 0.75]).tolist())


def test_imputations_are_shared_unless_they_would_flatten_what_is_looked_for():
    fit = cv.fit(model_frame(), "y ~ b * x + g", impute=3, auxiliary="k")
    spec = fit.spec
    for same in (spec.removing("g"), spec.uncrossing("b"), spec.reshaping(Variable("x").then("center"))):
        assert fit_alike(fit, same).imputed is fit.imputed
    for more in (spec.crossing("b", "g"), spec.adding("w"), spec.reshaping(Variable("x").then("poly", 2))):
        assert (wider := fit_alike(fit, more)).imputed is not fit.imputed and wider.n == 300
    assert fit_alike(fit, also=["w"]).n == 300


def test_a_level_with_an_estimate_in_only_some_datasets_is_refused():
    frame = model_frame().dropna().reset_index(drop=True)
    rare, event = frame.index[frame["yes"] == 0][:3], frame.index[frame["yes"] == 1][0]
    frame.loc[rare, "g"], frame.loc[event, "g"] = "rare", np.nan
    spec = replace(cv.parse_formula("yes ~ g", frame.columns), family="logistic", imputation=Imputation(2))
    data = cv.fit(frame, "y ~ b").data
    completed = [frame.fillna({"g": level}) for level in ("rare", "a")]
    with pytest.raises(cv.CovaryError, match=r"g\[rare\] can be estimated in only some"):
        fit_completed(as_imputed(data, completed), spec)
