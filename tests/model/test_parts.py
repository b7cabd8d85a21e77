"""The optional parts of a specification: spelled, refused unless declared, and choosing variants."""

from dataclasses import replace

import pytest

import engine as cv
from engine.families import FITS, fit_class, takes, with_family
from engine.families.logistic import LogisticFit
from engine.model.formula import formula_of


@pytest.mark.parametrize(
    ("text", "spelled"),
    [
        ("cbind(k, `not k`) ~ .", "cbind(k, `not k`) ~ x"),
        ("y ~ (1 | id) + (1 + x)", "y ~ x + (1 | id)"),
        ("y ~ x + (1 + x | id)", "y ~ x + (x | id)"),
    ],
)
def test_formulas_are_spelled_back(text, spelled):
    spec = cv.parse_formula(text, ["k", "not k", "x"])
    assert formula_of(spec) == spelled and cv.parse_formula(spelled) == spec
    assert cv.parse_formula("y ~ x", base=spec) == cv.parse_formula("y ~ x")


@pytest.mark.parametrize(
    ("formula", "options", "why"),
    [
        ("cbind(k, yes) ~ x", {"family": "linear"}, "does not take cbind"),
        ("grade ~ x + (1 | site)", {"family": "ordinal"}, "does not take random effects"),
        ("y ~ x", {"firth": True}, "does not take Firth"),
        ("y ~ x", {"sampling_strata": "g"}, "need sampling weights"),
        ("yes ~ x", {"correlation": "exchangeable"}, "needs a cluster column"),
        ("yes ~ x", {"correlation": "ar1", "cluster": "site"}, "Unknown correlation"),
        ("y ~ (1 | site) + (1 | g)", {}, "one random part"),
    ],
)
def test_refusals(data, formula, options, why):
    with pytest.raises(cv.CovaryError, match=why):
        cv.fit(data, formula, **options)


def test_a_part_chooses_its_variant(data, monkeypatch):
    class Variant(LogisticFit):
        family = replace(LogisticFit.family, takes=("event", "firth"), variant_of=("logistic", "firth"))

    monkeypatch.setitem(FITS, "firth", Variant)
    plain, chosen = (cv.fit(data, "yes ~ x", firth=firth) for firth in (False, True))
    assert (type(plain), type(chosen)) == (LogisticFit, Variant) and takes(plain.spec, "firth")
    assert fit_class(with_family(chosen.spec, "logistic")) is Variant
    assert not with_family(chosen.spec, "poisson").firth


def test_another_family_keeps_the_design():
    spec = with_family(replace(cv.parse_formula("y ~ x + (x | id)"), weights="w", frequency="n"), "ordinal")
    assert (spec.cluster, spec.random_group, spec.weights, spec.frequency) == ("id", None, "w", "n")
