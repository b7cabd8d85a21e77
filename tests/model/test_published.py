"""Printed tables, to half their last digit or 5e-5 relative, and NIST's certified values."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.examples import EXAMPLES, example
from engine.fitting import fit, refit_without
from engine.inference.adjusted import adjusted_means
from engine.inference.bootstrap import bootstrap
from engine.inference.compare import compare_models
from engine.inference.contrasts import lincom
from engine.study import Study

ADJUSTED = "LDL ~ BMI + age + nonwhite + smoking + drinkany"


def printed(text):
    return approx(float(text), rel=5e-5, abs=0.5 * 10.0 ** -len(text.partition(".")[2]))


def check(model, expected, columns=("estimate", "std_error")):
    for name, texts in expected.items():
        for column, text in zip(columns, texts.split(), strict=False):
            assert model.coefficients.loc[name, column] == printed(text), (name, column)


@pytest.fixture(scope="module")
def hers(shared):
    frame = pd.read_csv(shared / "hers.csv")
    return frame.assign(change=frame["LDL1"] - frame["LDL"], percent=100 * (frame["LDL1"] / frame["LDL"] - 1))


@pytest.mark.parametrize(
    ("formula", "n", "expected", "stats"),
    [
        ("LDL ~ BMI", 2747, {"BMI": ".4151123 .1303648"}, {"f_statistic": "10.14", "root_mse": "37.746"}),
        (
            ADJUSTED,
            2745,
            {"BMI": ".3591038 .1341047", "age": "-.1897166 .1130776", "nonwhite": "5.219436 2.323673"}
            | {"smoking": "4.750738 2.210391", "drinkany": "-2.722354 1.498854"},
            {"r_squared": ".0108"},
        ),
        (
            "LDL1 ~ HT * statins",
            2608,
            {"HT": "-17.72836 1.870629", "statins": "-13.80912 2.15213", "HT:statins": "6.244416 3.076489"},
            {},
        ),
        (
            "LDL ~ statins * center(BMI) + age + nonwhite + smoking + drinkany",
            2745,
            {"statins": "-16.25301 1.468788", "center(BMI)": ".5821275 .160095"}
            | {"statins:center(BMI)": "-.701947 .2693752"},
            {},
        ),
        (
            "change ~ HT * center(LDL)",
            2597,
            {"HT": "-15.47703 1.196246", "HT:center(LDL)": "-.0786871 .0316365"},
            {},
        ),
        (
            "percent ~ HT * center(LDL)",
            2597,
            {"HT": "-10.79035 .8514335", "HT:center(LDL)": ".0218767 .0225175"},
            {},
        ),
        ("HDL ~ BMI + age + nonwhite + smoking + drinkany", 2745, {}, {"r_squared": ".074"}),
        ("HDL ~ poly(BMI, 2) + age + nonwhite + smoking + drinkany", 2745, {}, {"r_squared": ".081"}),
        ("log(TG) ~ BMI", 2754, {"BMI": ".0133487"}, {}),
    ],
)
def test_hers(hers, formula, n, expected, stats):
    model = fit(hers, formula)
    assert model.n == n
    check(model, expected)
    assert {name: model.stats[name] for name in stats} == {
        name: printed(text) for name, text in stats.items()
    }


def test_hers_intervals_combinations_and_sensitivity(hers):
    check(fit(hers, "LDL ~ BMI"), {"BMI": ".1594894 .6707353"}, ("conf_low", "conf_high"))
    users = lincom(fit(hers, "LDL1 ~ HT * statins"), {"HT": 1, "HT:statins": 1})
    assert (users.estimate, users.std_error) == (printed("-11.48394"), printed("2.442444"))
    without = refit_without(fit(hers, ADJUSTED), [70, 1020, 1768, 2579])
    assert without.n == 2741
    expected = {"BMI": "0.34 0.08 0.60 .010", "nonwhite": "4.19 -0.27 8.66 .066"}
    expected |= {"smoking": "3.78 -0.47 8.03", "drinkany": "-2.64 -5.51 0.23"}
    check(without, expected, ("estimate", "conf_low", "conf_high", "p_value"))


CURVED = "center(age, 14) + smoke + sex + poly(center(height), 2)"


@pytest.mark.parametrize(
    ("formula", "options", "expected"),
    [
        ("fev ~ smoke", {}, {"smoke[yes]": ".71072 .10994", "Intercept": "2.56614"}),
        ("fev ~ smoke", {"sum_coded": ["smoke"]}, {"smoke[yes]": ".3554 .055", "Intercept": "2.9215"}),
        (
            "fev ~ cut(age, 10, 15)",
            {},
            {"Intercept": "2.169344", "cut(age, 10, 15)[>10 to 15]": "1.090592 .0532997"}
            | {"cut(age, 10, 15)[>15]": "1.683490 .1221250"},
        ),
        ("fev ~ age + smoke", {}, {"smoke[yes]": "-.2089949 .0807453", "age": ".2306046 .0081844"}),
        (
            "fev ~ center(age, 14) * smoke",
            {},
            {"smoke[yes]": "-.3342667 .0825838", "center(age, 14)": ".2425584"}
            | {"center(age, 14):smoke[yes]": "-.1627027 .0307375"},
        ),
        (
            f"fev ~ {CURVED}",
            {},
            {"smoke[yes]": "-.1332112 .0571079", "center(height)^2": ".0031251 .0004086"},
        ),
        (f"sqrt(fev) ~ {CURVED}", {}, {"smoke[yes]": "-.0376014 .0168594"}),
    ],
)
def test_fev(formula, options, expected):
    check(fit(example("fev"), formula, **options), expected)


def test_fev_bootstrap():
    row = bootstrap(fit(example("fev"), f"fev ~ {CURVED}"), 4000).loc["smoke[yes]"]
    assert [row["conf_low"], row["conf_high"]] == approx([-0.286, 0.015], abs=0.015)


@pytest.mark.parametrize(
    ("terms", "estimate", "hc1", "hc0"),
    [
        ("smoke", ".1023056", ".0316539", ".031582"),
        ("smoke + age", "-.0513495", ".0343822", ".0342645"),
        ("smoke + age + log(height)", "-.0535896", ".0241879", ".0240774"),
    ],
)
def test_fev_from_age_nine(terms, estimate, hc1, hc0):
    older = example("fev").frame.query("age >= 9")
    for se, error in (("HC1", hc1), ("HC0", hc0)):
        check(fit(older, f"log(fev) ~ {terms}", se=se), {"smoke[yes]": f"{estimate} {error}"})


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("smoke", "1.120549 .2959672"),
        ("smoke + age", ".1971403 .3402482"),
        ("smoke + log(height)", ".4159311 .3646506"),
        ("smoke + age + log(height)", ".047695 .3933191"),
    ],
)
def test_fev_logistic(terms, expected):
    older = example("fev").frame.query("age >= 9")
    check(fit(older.assign(high=older["fev"] >= 2.93), f"high ~ {terms}"), {"smoke[yes]": expected})


def test_faculty(shared):
    frame = pd.read_csv(shared / "salary95.csv")
    adjusted, saturated = (
        fit(frame, f"rank ~ sex {sign} field", event="Full", reference={"sex": "M"}) for sign in "+*"
    )
    row = adjusted.coefficients.loc["sex[F]"]
    assert np.exp(row[["estimate", "conf_low", "conf_high"]]).tolist() == [
        printed(t) for t in (".3012563", ".2364515", ".3838222")
    ]
    assert row["std_error"] == printed(".12358")
    check(fit(frame, "rank ~ sex + field", event="Full", se="HC0"), {"sex[M]": ".12362"}, ("std_error",))
    expected = {
        "c_statistic": ".63218",
        "brier": ".23154",
        "nagelkerke_r_squared": ".092258",
        "mcfadden_r_squared": ".0518",
    }
    assert {name: adjusted.stats[name] for name in expected} == {
        name: printed(t) for name, t in expected.items()
    }
    test = compare_models({"adjusted": adjusted, "saturated": saturated}).tests[0].test
    assert (test.statistic, test.df, test.p_value) == (printed("5.3751"), 2, printed(".068048"))
    assert adjusted_means(saturated, "sex", at={"field": "Arts"})["estimate"].tolist() == [
        printed(".50000"),
        printed(".35000"),
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("fev", "-.209"),
        ("wcgs", "1.96"),
        ("birthwt", "-429"),
        ("breslow", "1.43"),
        ("rotterdam", "0.78"),
        ("framing", ".418"),
    ],
)
def test_examples(name, expected):
    from engine.inference.exposure_effect import exposure_effect

    study = Study(EXAMPLES[name].data, EXAMPLES[name].analysis)
    assert study.fit.scale.shown(exposure_effect(study.fit, study.analysis.exposure).estimate) == printed(
        expected
    )


@pytest.mark.parametrize(
    "name",
    ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{n}" for n in range(1, 6))],
)
def test_nist_to_seven_digits(shared, name):
    certified = json.loads((shared / "nist" / "certified.json").read_text())[name]
    frame = pd.read_csv(shared / "nist" / f"{name}.csv")
    terms = "." if frame.shape[1] > 2 else f"poly({frame.columns.drop('y')[0]}, {certified['degree']})"
    model = fit(frame, f"y ~ {terms}{'' if certified['intercept'] else ' - 1'}", "linear")
    assert model.coefficients["estimate"].tolist() == approx(certified["coef"], rel=5e-7, abs=0)
    exact = 1e-7 if certified["resid_sd"] == 0 else 0  # two sets fit exactly, and zero has no digits
    assert model.coefficients["std_error"].tolist() == approx(certified["se"], rel=5e-7, abs=exact)
    assert model.stats["root_mse"] == approx(certified["resid_sd"], rel=5e-7, abs=exact)
    assert model.stats["r_squared"] == approx(certified["r2"], rel=5e-7)
