"""How time at risk is cut into rows changes nothing."""

import numpy as np
import pandas as pd
import pytest

import engine as cv

RNG = np.random.default_rng(3)
PEOPLE = pd.DataFrame({"id": np.arange(120.0), "a": np.arange(120) % 2, "x": RNG.normal(size=120), "t0": 0.0})
PEOPLE["t1"] = RNG.exponential(np.exp(-PEOPLE["a"] * PEOPLE["x"]))
PEOPLE["dead"] = (RNG.random(120) < 0.8) * 1


def test_an_effect_averaged_over_a_modifier_counts_each_person_once():
    cut = PEOPLE[PEOPLE["x"] > 0]
    first, second = cut.assign(t1=cut["t1"] / 3, dead=0), cut.assign(t0=cut["t1"] / 3)
    pieces = pd.concat([PEOPLE.drop(cut.index), first, second], ignore_index=True)
    whole = cv.exposure_effect(cv.fit(PEOPLE, "Surv(t1, dead) ~ a * x"), "a")
    found = cv.exposure_effect(cv.fit(pieces, "Surv(t0, t1, dead) ~ a * x", person="id"), "a")
    assert found.with_limits == pytest.approx(whole.with_limits)


def test_a_rate_model_leaves_out_empty_cells_and_refuses_events_in_no_time():
    cells = PEOPLE.assign(k=RNG.poisson(3 * PEOPLE["t1"]))
    formula, empty = "k ~ a + offset(log(t1))", cells.head(4).assign(t1=0.0, k=0)
    found = cv.fit(pd.concat([cells, empty], ignore_index=True), formula)
    assert found.estimates == pytest.approx(cv.fit(cells, formula).estimates)
    assert not found.lost and found.sample.idle == {"no time at risk": 4}
    assert "t1 is 0 in 4 rows without an event" in " ".join(found.notes)
    with pytest.raises(cv.CovaryError, match=r"above zero, but t1 is not in 4 rows"):
        cv.fit(pd.concat([cells, empty.assign(k=1)], ignore_index=True), formula)
