"""Compare models: what tells models apart, which pairs are tested, and what the rows mean."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from engine.analysis import Analysis, NamedModel
from engine.examples import example
from engine.fitting import fit
from engine.inference.compare import compare_models
from engine.inference.exposure_effect import exposure_effect
from engine.inference.term_tests import joint_test
from engine.study import Study
from ui.views.blocks import Figure, Finding, Table
from ui.views.comparison import LEVEL
from ui.views.effects import effect_text
from ui.views.model import compare

BIRTHS = example("birthwt")


def shown(fits, exposure, settings=()):
    """The blocks with the last fit as the current model, and the tables by title."""
    kept = tuple(NamedModel(f"M{place}", each.spec) for place, each in enumerate(fits[:-1], 1))
    analysis = Analysis(model=fits[-1].spec, exposure=exposure, kept=kept, settings=dict(settings))
    blocks = compare.report(Study(fits[-1].data, analysis))
    return blocks, {b.title: b.cells.set_index(b.cells.columns[0]) for b in blocks if isinstance(b, Table)}


def test_models_that_differ_in_family_event_or_outcome_are_told_apart():
    fits = [
        fit(BIRTHS, "low_weight ~ smoke"),
        fit(BIRTHS, "low_weight ~ smoke", event="no"),
        fit(BIRTHS, "low_weight ~ smoke", "poisson"),
        fit(BIRTHS, "irritability ~ smoke"),
    ]
    blocks, tables = shown(fits, "smoke")
    assert tables["The models"]["Definition"].is_unique
    assert not tables["Models side by side"].loc[["Kind of model", "Outcome"]].T.duplicated().any()
    assert len({block.title for block in blocks if isinstance(block, Figure)}) == 4
    relations = " ".join(tables["Every pair of models"]["Relation"])
    assert all(
        why in relations for why in ("as the event", "different outcomes", "a logistic model and a Poisson")
    )
    assert tables["Every pair of models"].index.str.startswith("There is no test").all()


def test_every_nested_pair_is_tested_whatever_the_order():
    terms = {"a": "smoke + race", "b": "smoke + age", "c": "smoke", "d": "smoke + race + age", "e": "age"}
    fits = {name: fit(BIRTHS, f"low_weight ~ {each}") for name, each in terms.items()}
    tests = {(pair.first, pair.second): pair for pair in compare_models(fits).tests}
    assert set(tests) == set(combinations(fits, 2)) and list(tests)[:2] == [("a", "b"), ("b", "c")]
    for names, pair in tests.items():
        small, large = sorted((fits[name] for name in names), key=lambda each: len(each.spec.terms))
        added = set(large.spec.terms) - set(small.spec.terms)
        assert pair.nested == (set(small.spec.terms) < set(large.spec.terms))
        assert not pair.nested or pair.test.p_value == pytest.approx(
            joint_test(large, added).p_value, rel=1e-5
        )
    for said, test in shown(list(fits.values()), None)[1]["Every pair of models"]["Test"].items():
        assert ("fits better" in said) == (float(test.split()[-1]) < 0.05)


def test_nesting_is_seen_through_dispersion_and_offsets():
    small, large = (
        fit(BIRTHS, "visits ~ smoke", "poisson"),
        fit(BIRTHS, "visits ~ smoke + age", "negative_binomial"),
    )
    (pair,) = compare_models({"large": large, "small": small}).tests
    ratio = 2 * (large.log_likelihood - small.log_likelihood)
    assert (pair.nested, pair.favoured) == (True, "large")
    assert pair.test.p_value == pytest.approx(stats.chi2.sf(ratio, [1, 2]).mean())
    fixed, free = (fit(BIRTHS, f"visits ~ {term}", "poisson") for term in ("offset(log(age))", "log(age)"))
    (pair,) = compare_models({"fixed": fixed, "free": free}).tests
    assert pair.nested and pair.test.statistic == pytest.approx(
        2 * (free.log_likelihood - fixed.log_likelihood)
    )


def test_a_test_keeps_the_cluster_errors_of_either_model():
    small, large = "birth_weight ~ smoke", "birth_weight ~ smoke + race"
    (pair,) = compare_models({"small": fit(BIRTHS, small, cluster="age"), "large": fit(BIRTHS, large)}).tests
    assert pair.test.p_value == pytest.approx(joint_test(fit(BIRTHS, large, cluster="age"), "race").p_value)


@pytest.mark.parametrize(
    "shape", ["rcs(age, 4)", "poly(age, 3)", "age + I(age^2)", "log(age)", "age * smoke"]
)
def test_a_row_is_one_comparison_in_every_model_and_never_a_basis_coefficient(shape):
    fits = [fit(BIRTHS, f"low_weight ~ {terms} + smoke") for terms in ("age", shape)]
    table = shown(fits, "age")[1]["Models side by side"]
    (row,) = table.index[table.index.str.contains("age") & ~table.index.str.startswith("Test")]
    at = None if "per" in row else np.quantile(BIRTHS.frame["age"], [0.25, 0.75])
    assert table.loc[row].tolist() == [
        effect_text(each, exposure_effect(each, "age", at=at)) for each in fits
    ]


@pytest.mark.parametrize("level", ["black", "other"])
def test_the_figure_follows_the_studys_comparison_whatever_a_kept_models_reference(level):
    fits = [
        fit(BIRTHS, "birth_weight ~ race", reference={"race": "other"}),
        fit(BIRTHS, "birth_weight ~ race + age"),
    ]
    blocks, _ = shown(fits, "race", {LEVEL.key: ("race", level)})
    (figure,) = (block for block in blocks if isinstance(block, Figure))
    means = BIRTHS.frame.groupby("race")["birth_weight"].mean()
    assert f"({level} vs white)" in figure.title and isinstance(blocks[0], Finding)
    assert figure.charts[0].marks[2].x[0] == pytest.approx(means[level] - means["white"])
