"""Where one step fails, the worst row is still the one that refits by brute force find."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from engine.errors import CovaryError
from engine.fitting import fit, refit_without
from engine.influence.dfbeta import influence
from engine.influence.refits import stepped_refits
from engine.influence.units import first_rows, members
from engine.model import deletions
from ui.views.influence.estimates import foci
from ui.views.influence.influence import headline

MODELS = {
    "logistic": ("b ~ e + x", {}, 24),
    "ordinal": ("o ~ e + x", {"family": "ordinal"}, 24),
    "cox": ("Surv(t, d) ~ e + x", {}, 24),
    "matched": ("b ~ e + x + strata(id)", {}, 48),
    "gee": ("b ~ e + x", {"cluster": "id", "correlation": "exchangeable"}, 48),
}
MISLEADING = {
    "logistic": 15,
    "ordinal": 2,
    "cox": 7,
    "matched": 2,
    "gee": 8,
}  # seeds at which one step ranks the wrong unit first


def steep(seed, n, effect=2):
    generator = np.random.default_rng(seed)
    x, e = generator.standard_t(4, n), (generator.random(n) < 0.3) * 1.0
    z = effect * (x + e) + generator.logistic(size=n)
    outcomes = {"b": (z > 0) * 1, "o": np.digitize(z, [-1, 2]), "t": np.exp(-z)}
    return pd.DataFrame({"x": x, "e": e, **outcomes, "d": generator.random(n) < 0.7, "id": np.arange(n) // 4})


def fall(model, unit):
    try:
        refit = refit_without(model, members(model, [unit]))
    except CovaryError:
        return np.inf
    return model.coefficients.loc["e", "estimate"] - refit.coefficients.loc["e", "estimate"]


@pytest.mark.parametrize("name", MISLEADING)
def test_the_first_step_removes_the_unit_that_moves_the_estimate_most(name):
    formula, options, n = MODELS[name]
    model = fit(steep(MISLEADING[name], n), formula, **options)
    falls = pd.Series({unit: abs(fall(model, unit)) for unit in first_rows(model)})
    measures, steps = influence(model), stepped_refits(model, "e")
    assert falls[steps.steps[0].rows[0]] == falls.max() > falls[measures.dfbetas["e"].abs().idxmax()]
    finding, note = headline(measures, next(iter(foci(model, None).values())), steps)
    assert "has the most influence on e" in finding.text and "approximate DFBETAs" in note.text


def test_firths_dfbetas_are_those_of_refits():
    model = fit(steep(0, 24), "b ~ e + x", firth=True)
    expected = np.array([fall(model, row) for row in model.rows]) / model.coefficients.loc["e", "std_error"]
    assert_allclose(influence(model).dfbetas["e"], expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_in_larger_data_the_rows_that_are_not_refitted_matter_little(seed, monkeypatch):
    model = fit(steep(seed, 400, effect=12), "b ~ e + x", firth=True)
    assert deletions.refits_afforded(model) < model.n
    screened = influence(model).dfbetas
    monkeypatch.setattr(deletions, "_ROWS", model.n**2)
    assert_allclose(screened, influence(model).dfbetas, atol=0.03)
