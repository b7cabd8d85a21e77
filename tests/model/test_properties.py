"""Row order, column names, units and reference levels change nothing that they should not."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from engine.errors import CovaryError
from engine.inference.adjusted import adjusted_means
from engine.inference.term_tests import term_tests
from engine.model.formula import formula_of, parse_formula
from engine.model.spec import ModelSpec, Variable
from engine.text import quoted
from tests.support import KINDS, fit_kind

kinds = pytest.mark.parametrize("kind", KINDS)
quick = settings(max_examples=4)
names = st.text(min_size=1, max_size=12).filter(lambda name: name != ".")


@kinds
@quick
@given(seed=st.integers(0, 1000))
def test_row_order(data, kind, seed):
    one, other = (
        fit_kind(frame, kind, "b * g + rcs(x, 3)", cluster="site")
        for frame in (data, data.frame.sample(frac=1, random_state=seed))
    )
    assert other.coefficients.to_numpy() == approx(one.coefficients.to_numpy(), rel=1e-6, abs=1e-9)
    assert dict(other.stats) == approx(dict(one.stats))
    assert sorted(other.rows) == list(one.rows)


@kinds
@quick
@given(power=st.integers(-12, 12), shift=st.sampled_from([0, 1990, 1e6]))
def test_units(data, kind, power, shift):
    one = fit_kind(data, kind, "x + b", se="HC3")
    other = fit_kind(data.frame.assign(x=(data["x"] + shift) * 10.0**power), kind, "x + b", se="HC3")
    assert other.coefficients.loc["x", "estimate"] * 10.0**power == approx(
        one.coefficients.loc["x", "estimate"]
    )
    assert term_tests(other)["p_value"].tolist() == approx(term_tests(one)["p_value"].tolist(), rel=1e-5)


def test_a_cubic_in_calendar_years(data):
    years = data.frame.assign(x=data["x"] / 5 + 1990)
    one, other = (
        fit_kind(frame, "linear", "poly(x, 3)").coefficients.loc["x^3", "p_value"] for frame in (data, years)
    )
    assert other == approx(one, rel=1e-5)


@kinds
@pytest.mark.parametrize("options", [{"reference": {"g": "c", "s": "m"}}, {"sum_coded": ["g", "s"]}], ids=str)
def test_coding(data, kind, options):
    one, other = fit_kind(data, kind, "g * s + x"), fit_kind(data, kind, "g * s + x", **options)
    assert other.fitted == approx(one.fitted)
    assert term_tests(other).to_numpy() == approx(term_tests(one).to_numpy(), rel=1e-5)
    assert adjusted_means(other, "g").sort_index().to_numpy() == approx(
        adjusted_means(one, "g").to_numpy(), rel=1e-5
    )


@given(name=names)
def test_column_names(data, name):
    name = name if name not in data.frame else f"{name} again"
    renamed = fit_kind(data.frame.rename(columns={"x": name}), "linear", f"{quoted(name)} * g")
    assert np.array_equal(
        renamed.coefficients.to_numpy(), fit_kind(data, "linear", "x * g").coefficients.to_numpy()
    )


shaped = st.builds(
    lambda column, inner, outer: Variable(column).then(*inner).then(*outer) if inner else Variable(column),
    st.text(min_size=1, max_size=12),
    st.sampled_from(
        [None, ("shift", -1.5), ("center",), ("center", 14), ("per", 10), ("power", -0.5), ("log",)]
    ),
    st.sampled_from([("log2",), ("shift", 2), ("poly", 3), ("cut", -1e-7, 2.5), ("factor",)]),
).filter(lambda variable: [shape.name for shape in variable.shapes] != ["shift", "shift"])


@given(
    outcome=shaped,
    terms=st.lists(st.lists(shaped, min_size=1, max_size=3), max_size=4),
    intercept=st.booleans(),
)
def test_a_formula_is_written_as_it_is_read(outcome, terms, intercept):
    spec = ModelSpec(outcome, intercept=intercept, strata=("a b",), exposure_time="log").with_terms(
        map(tuple, terms)
    )
    assert parse_formula(formula_of(spec)) == spec


@settings(max_examples=300)
@given(
    text=st.lists(
        st.sampled_from([*"yxz~+-*:^()1,.`'= ", "log(", "poly(", "Surv(", "I(", "offset(", "2"]), max_size=14
    )
)
def test_any_text_is_a_model_or_a_refusal(text):
    try:
        spec = parse_formula("y ~ " + "".join(text), ["x", "y"])
    except CovaryError as refusal:
        assert len(str(refusal)) > 20
    else:
        assert spec.outcome == Variable("y")


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("y ~ (a + b + c)^2 - a:b", "y ~ a + b + c + a:c + b:c"),
        ("y ~ 0 + a:b + b:a + a", "y ~ a + a:b - 1"),
        ("log(1 + y) ~ I(x^2) + I(x/10)", "log(y + 1) ~ power(x, 2) + per(x, 10)"),
        ("y ~ poly(x, degree = 2, raw = TRUE) + cut(z, c(1, 2))", "y ~ poly(x, 2) + cut(z, 1, 2)"),
    ],
)
def test_rs_spellings(text, written):
    assert formula_of(parse_formula(text)) == written
