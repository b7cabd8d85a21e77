"""Every analysis over every family and kind of model: finite results, or a refusal that says why."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.data.dataset import as_dataset
from tests.support import KINDS, TESTS, fit_kind

# Each call, and what must be finite in its result. The exposure is `e`.
ANALYSES = {
    "term_tests": lambda f: [cv.term_tests(f, kind).query("df > 0")["p_value"] for kind in (1, 2, 3)],
    "anova_table": lambda f: cv.anova_table(f)["sum_sq"],
    "exposure_effect": lambda f: cv.exposure_effect(f, "e", level(f)),
    "adjusted_means": lambda f: cv.adjusted_means(f, "e"),
    "adjusted_contrasts": lambda f: cv.adjusted_contrasts(f, "e"),
    "adjusted_survival": lambda f: cv.adjusted_survival(f, "e", [3, 9]),
    "dose_response": lambda f: cv.dose_response(f, "x")[["estimate", "std_error"]],
    "predict": lambda f: cv.predict(f, typical(f), stratum="True").conf_high,
    "pairwise": lambda f: cv.pairwise(f, "e"),
    "bootstrap": lambda f: cv.bootstrap(f, 30).dropna(how="all"),
    "crude_and_adjusted": lambda f: cv.crude_and_adjusted(f).loc["e"],
    "simple_effects": lambda f: cv.simple_effects(f, "e", "x", level=level(f))["std_error"],
    "subgroups": lambda f: len(repr(cv.subgroups(f, "e", ["s"], level=level(f)))),
    "vif": lambda f: cv.vif(f).query("df > 0")["gvif"],
    "check_assumptions": lambda f: cv.check_assumptions(f)["flagged"].astype(float),
    "influence": lambda f: [cv.influence(f).dfbetas, cv.influence(f).rows["leverage"]],
    "fragility": lambda f: len(cv.fragility(f, f.names[-1]).significance_rows or ()),
    "refit_without": lambda f: cv.refit_without(f, f.rows[:3]).coefficients.dropna(how="all"),
    "change_in_estimate": lambda f: [(c := cv.change_in_estimate(f, "e", level=level(f))).crude, c.adjusted],
    "mediation": lambda f: [(m := cv.mediation(f, "e", "w", reps=30, seed=1, level=level(f))).total, m.pte],
    "marginal_pte": lambda f: cv.mediation(f, "e", "w", reps=20, seed=1, level=level(f)).marginal_pte or 0,
    "natural_effects": lambda f: (
        cv.natural_effects(f, "e", "w", True, reps=20, seed=1, level=level(f)).indirect
    ),
    "prediction_error": lambda f: cv.prediction_error(f)["cv_error"],
    "best_subsets": lambda f: cv.best_subsets(f)["bic"],
}
# The exposure's column, the terms, and the options.
MODELS = {
    "plain": ("b", "e + x + g", {}),
    "factor, robust": ("g", "e * x + b", {"se": "HC3"}),
    "shaped, clustered": ("pt", "rcs(e, 3) + poly(x, 2) + s", {"cluster": "site"}),
    "infinite level, repeated column": ("b", "e + quiet + per(twin, 2) + x + twin", {}),
}
# The only analyses that may refuse these well-behaved models, with the reason they must give.
REFUSALS = {
    "anova_table": "a linear model",
    "adjusted_contrasts": "events or counts",
    "adjusted_survival": "Cox",
    "pairwise": "as a number",
    "simple_effects": "interaction|product",
    "natural_effects": "Cox",
    "marginal_pte": "Cox|numeric",
}


def level(fit):
    return "c" if fit.data.kinds["e"] == "factor" else None


def typical(fit):
    return fit.frame[list(fit.spec.predictors)].iloc[-1].to_dict()


def numbers_in(result):
    if isinstance(result, list):
        return np.concatenate([numbers_in(part) for part in result])
    return np.ravel(
        np.asarray(dataclasses.astuple(result) if dataclasses.is_dataclass(result) else result, float)
    )


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_analysis(kind, model):
    exposure, terms, options = MODELS[model]
    frame = pd.read_csv(TESTS / "r" / "models.csv")
    quiet = (frame[["yes", "k", "dead"]].sum(axis=1) == 0) & (frame.index < 280)
    frame = frame.assign(
        e=frame[exposure], long=frame["pt"] > 1.5, twin=frame["site"], quiet=np.where(quiet, "z", frame["s"])
    )
    fit = fit_kind(as_dataset(frame), kind, terms, **options)
    for name, call in ANALYSES.items():
        try:
            values = numbers_in(call(fit))
        except cv.CovaryError as refusal:
            assert name in REFUSALS, f"{name}: {refusal}"
            assert any(word in str(refusal) for word in REFUSALS[name].split("|")), f"{name}: {refusal}"
        else:
            assert len(values) and np.isfinite(values).all(), name
