"""Best subsets, screening and stepwise selection, against R and against plain refits."""

from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from engine.errors import CovaryError
from engine.examples import example
from engine.fitting import fit
from engine.inference.term_tests import joint_test, term_tests
from engine.model.refit import Refits
from engine.model.sample import resamples
from engine.model.spec import term_name
from engine.selection.criteria import aic
from engine.selection.pool import Pool
from engine.selection.search import by_bounding
from engine.selection.stepwise import instability, screening, stepwise
from engine.selection.subsets import best_subsets
from tests.support import from_r

R = from_r("selection")
FORMULAS = {
    "linear": "birth_weight ~ smoke + race + age + mother_weight + hypertension + irritability + smoke:age",
    "logistic": "low_weight ~ smoke + race + age + mother_weight + hypertension + visits + smoke:race",
    "poisson": "visits ~ smoke + race + age + mother_weight + hypertension + irritability",
    "negative_binomial": "nodes ~ hormone + age + size + grade + pgr + menopause",
    "cox": "Surv(days, death) ~ hormone + age + size + grade + pgr + nodes + age:nodes",
}


@cache
def full(family, **options):
    data = example("birthwt")
    if family in ("negative_binomial", "cox"):
        data = replace(example("rotterdam"), frame=example("rotterdam").frame.iloc[::6])
    return fit(data, FORMULAS[family], family, **options)


def written_out(model, weights, **options):
    frame = model.frame.take(np.repeat(np.arange(model.n), weights.astype(int))).reset_index(drop=True)
    return fit(frame, model.formula, model.spec.family, **options)


@pytest.mark.parametrize(("key", "forced"), [("leaps", ()), ("leaps_forced", ("x2",))])
def test_twenty_predictors_agree_with_leaps(key, forced):
    table = best_subsets(fit(pd.DataFrame(R["wide"]), "y ~ ."), forced=forced)
    assert table["terms"].iloc[0] == forced
    found = table.iloc[1:]
    assert [set(terms) for terms in found["terms"]] == [set(terms) for terms in R[key]["terms"]]
    assert found["cp"].to_numpy() == pytest.approx(R[key]["cp"], abs=1e-6)
    assert np.diff(found["bic"]) == pytest.approx(np.diff(R[key]["bic"]), abs=1e-6)
    if not forced:  # leaps measures R² from the forced model
        for name in ("r_squared", "adjusted_r_squared"):
            assert found[name].to_numpy() == pytest.approx(R[key][name], abs=1e-8)


@pytest.mark.parametrize("criterion", ["aic", "bic"])
@pytest.mark.parametrize("family", FORMULAS)
def test_subsets_agree_with_fitting_every_one_in_r(family, criterion):
    table, expected = best_subsets(full(family), criterion), R["subsets"][family][criterion]
    assert [list(terms) for terms in table["terms"]] == expected["terms"]
    assert table[criterion].to_numpy() == pytest.approx(expected["value"], abs=1e-4)
    assert table["best"].argmax() == np.argmin(expected["value"])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", ["linear", "logistic", "cox"])
def test_search_is_exact_with_repeated_terms_and_an_infinite_level(family, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(120, 3)) + random.normal(size=(120, 1)), columns=list("abc"))
    frame["g"] = random.choice(list("pqrs"), 120)
    frame["half"], frame["total"] = frame["g"].isin(["p", "q"]).astype(float), frame["a"] + frame["b"]
    frame["t"] = np.exp(0.4 * frame["a"] + random.normal(size=120))
    frame["event"] = ((random.normal(size=120) < frame["b"] / 2) & (frame["g"] != "s")).astype(float)
    outcome = {"linear": "t", "logistic": "event", "cox": "Surv(t, event)"}[family]
    model = fit(frame, f"{outcome} ~ a + b + poly(c, 2) + g + half + total", family)
    table = best_subsets(model, "aic", forced=["c"] * (seed == 2))
    for size in table.index:
        subsets = [s for s in combinations(model.spec.terms, size) if seed != 2 or model.spec.terms[2] in s]
        lowest = min(each.stats["aic"] for each in Refits(model).models(subsets))
        assert table.loc[size, "aic"] == pytest.approx(lowest, abs=1e-5)
    pool = Pool.of(model, ["c"] * (seed == 2))
    found = pool.refits.subsets(by_bounding(pool, pool.refits, aic, each_size=False))
    assert aic(pool.refits, found.deviance, found.rank).min() == pytest.approx(table["aic"].min(), abs=1e-5)


@pytest.mark.parametrize("family", FORMULAS)
def test_weights_are_copies_of_rows(family):
    model = full(family)
    weights, pool = next(resamples(model.n, 2, 3))[0], Pool.of(model)
    subsets = np.tri(len(pool.terms) + 1, len(pool.terms), -1, dtype=bool)
    plain = list(Refits(written_out(model, weights)).models(map(pool.chosen, subsets)))
    deviance = Refits(model, weights[None]).subsets(subsets).deviance
    assert deviance == pytest.approx([-2 * each.log_likelihood for each in plain], abs=1e-5)


def test_a_weighting_that_separates_gives_the_limiting_deviance():
    model = full("logistic")
    weights = 1.0 - ((model.frame["hypertension"] == "yes") & (model.frame["low_weight"] == "no")).to_numpy()
    limit = written_out(model, weights)
    assert limit.infinite_levels
    assert Refits(model, weights[None]).full.deviance[0] == pytest.approx(-2 * limit.log_likelihood, abs=1e-4)


@pytest.mark.parametrize("method", ["backward", "forward", "stepwise"])
@pytest.mark.parametrize("by", ["aic", "bic"])
@pytest.mark.parametrize("family", R["step"])
def test_steps_are_those_of_r(family, by, method):
    model, expected = full(family), R["step"][family][by][method]
    found = stepwise(model, method, by, forced=model.spec.terms[:1])

    def parts(name):
        return sorted(name.split(":"))

    signs = {"added": "+", "dropped": "-"}
    steps = [(signs[row.action], parts(row.term)) for row in found.steps.itertuples()]
    assert steps == [(step[0], parts(step[2:])) for step in expected["steps"]]
    assert sorted(map(parts, found.terms)) == sorted(map(parts, expected["terms"]))
    assert found.fit.stats["aic"] == pytest.approx(expected["aic"], abs=1e-4)


def test_stepwise_drops_a_term_that_later_ones_replace():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(200, 2)), columns=["a", "b"])
    frame["blend"] = frame["a"] + frame["b"] + random.normal(0, 0.6, 200)
    frame["y"] = frame["a"] + frame["b"] + random.normal(0, 0.3, 200)
    model = fit(frame, "y ~ a + b + blend")
    assert stepwise(model, "forward", "bic").terms == ("a", "b", "blend")
    assert stepwise(model, "stepwise", "bic").terms == ("a", "b")
    assert stepwise(model, "stepwise", "p_value", 0.01).terms == ("a", "b")


@pytest.mark.parametrize("family", FORMULAS)
def test_screening_agrees_with_r(family):
    found = screening(full(family))
    p_values = found.steps.set_index("term")["p_value"]
    for term, expected in R["screening"][family].items():
        assert p_values[term] == pytest.approx(expected, rel=1e-4, abs=1e-9)
    passed = p_values.index[p_values < 0.2]
    assert set(found.terms) == {*passed, *(part for term in passed for part in term.split(":"))}


@pytest.mark.parametrize("se", ["classical", "HC3"])
@pytest.mark.parametrize("family", ["linear", "logistic"])
def test_backward_by_p_value_uses_the_models_own_tests(family, se):
    model = full(family, se=se)
    found = stepwise(model, by="p_value", threshold=0.005)
    assert len(found.steps) > 1
    for step in found.steps.itertuples():
        assert step.p_value == pytest.approx(joint_test(model, step.term).p_value, rel=1e-5)
        assert step.p_value >= 0.005
        model = Refits(model).model([term for term in model.spec.terms if term_name(term) != step.term])
    inside = {part for term in found.terms if ":" in term for part in term.split(":")}
    assert (term_tests(found.fit)["p_value"].drop(list(inside)) < 0.005).all()


@pytest.mark.parametrize(
    ("family", "se", "by"),
    [("linear", "classical", "aic"), ("cox", "classical", "p_value"), ("linear", "HC1", "p_value")],
)
def test_instability_repeats_the_selection_in_each_resample(family, se, by):
    model = full(family, se=se)
    found = instability(stepwise(model, by=by), reps=6, seed=4)
    plain = [stepwise(written_out(model, row, se=se), by=by).terms for row in next(resamples(model.n, 6, 4))]
    assert found.terms["share"].to_dict() == pytest.approx(
        {term: np.mean([term in chosen for chosen in plain]) for term in found.terms.index}
    )
    assert set(found.models["terms"]) == set(plain)


def test_instability_draws_whole_clusters():
    frame = example("birthwt").frame
    doubled = pd.concat([frame.assign(mother=np.arange(len(frame)))] * 3, ignore_index=True)
    formula = "birth_weight ~ smoke + age + visits + mother_weight"
    single, clustered = fit(frame, formula, se="HC1"), fit(doubled, formula, cluster="mother")
    shares = [instability(screening(model), reps=12).terms["share"] for model in (single, clustered)]
    assert shares[1].to_numpy() == pytest.approx(shares[0].to_numpy(), abs=0.1)


def test_a_forced_product_forces_its_parts():
    table = best_subsets(full("linear"), forced=["age:smoke"])
    assert table["terms"].iloc[0] == ("smoke", "age", "smoke:age")


@pytest.mark.parametrize(("family", "terms", "limit"), [("linear", 25, 24), ("logistic", 16, 15)])
def test_too_many_terms_are_refused(family, terms, limit):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, terms + 1))).add_prefix("x")
    with pytest.raises(CovaryError, match=f"among {terms} terms; the limit .* is {limit}"):
        best_subsets(fit(frame.assign(x0=frame["x0"].gt(0) * 1.0), "x0 ~ .", family))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: best_subsets(full("cox"), "cp"), "no criterion cp"),
        (lambda: best_subsets(full("linear"), forced=["height"]), "no term height"),
        (lambda: best_subsets(fit(example("fev"), "fev ~ 1")), "no predictors"),
        (lambda: stepwise(fit(example("fev"), "fev ~ sex + age - 1")), "intercept"),
        (lambda: stepwise(full("linear"), "sideways"), "no option sideways"),
        (lambda: screening(full("linear"), 20), "between 0 and 1"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(CovaryError, match=message):
        call()
