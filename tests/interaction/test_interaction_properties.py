"""What must hold whatever the coding, and what happens where the data cannot tell."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import engine as cv
from engine.fitting import fit_alike
from engine.interaction.effects import modification, without_interaction
from engine.interaction.variants import can_centre, centred_at, in_groups, on_other_scale, origin
from tests.support import fit_kind

PAIR = ["estimate", "std_error"]


@pytest.fixture(scope="module")
def fev():
    return cv.fit(cv.example("fev"), "fev ~ smoke * age")


def test_default_values_are_quartiles_where_the_groups_overlap(fev):
    age = fev.frame["age"]
    shared = age[age >= age[fev.frame["smoke"] == "yes"].min()]
    effects = cv.simple_effects(fev, "smoke", "age")
    assert effects.index.tolist() == np.quantile(shared, [0.25, 0.5, 0.75]).tolist()
    assert not effects.attrs["notes"]
    assert_allclose(cv.simple_effects(fev, "smoke", "age", at=14)[PAIR], [(-0.3342667, 0.0825838)], rtol=5e-6)
    assert "age = 4 is an extrapolation" in cv.simple_effects(fev, "smoke", "age", [4, 12]).attrs["notes"][0]


def test_overall_effects_are_the_effects_at_mean_ages(fev):
    age, smokes = fev.frame["age"], fev.frame["smoke"] == "yes"
    for over, rows in {"overlap": age >= 9, "exposed": smokes}.items():
        found, at_mean = (
            cv.overall_effect(fev, "smoke", over),
            cv.simple_effects(fev, "smoke", "age", age[rows].mean()),
        )
        assert_allclose([(found.estimate, found.std_error)], at_mean[PAIR])


@pytest.mark.parametrize("kind", ["linear", "logistic", "breslow"])
@pytest.mark.parametrize(
    ("terms", "options"),
    [("g + x:g", {}), ("g * center(x)", {"sum_coded": ["g"]}), ("x * g", {"reference": {"g": "c"}})],
)
def test_coding_changes_neither_effects_nor_test(grid, kind, terms, options):
    usual, other = fit_kind(grid, kind, "x * g"), fit_kind(grid, kind, terms, **options)
    assert_allclose(
        cv.simple_effects(other, "x", "g").sort_index(), cv.simple_effects(usual, "x", "g"), rtol=1e-6
    )
    tests = [cv.interaction_test(fit, "g", "x") for fit in (usual, other)]
    assert tests[0].df == tests[1].df == 2
    assert tests[0].p_value == pytest.approx(tests[1].p_value)
    assert without_interaction(other, "x", "g").log_likelihood == pytest.approx(
        fit_kind(grid, kind, "x + g").log_likelihood
    )


def test_a_saturated_model_gives_the_effects_of_separate_fits(grid):
    frame = grid.frame.dropna(subset="g")
    effects = cv.simple_effects(cv.fit(frame, "yes ~ s * g"), "s", "g")
    for level, rows in frame.groupby("g"):
        assert_allclose(effects.loc[level], cv.fit(rows, "yes ~ s").coefficients.loc["s[m]"], rtol=1e-6)


@pytest.mark.parametrize("shape", ["w", "log(w)", "poly(w, 2)", "center(per(w, 10))", "log2(shift(w, 1))"])
def test_centring_moves_a_coefficient_to_the_effect_there_and_nothing_else(grid, shape):
    fit = fit_kind(grid, "logistic", f"s * {shape} + g")
    moved = fit_alike(fit, centred_at(fit, "w", 3.5))
    assert origin(moved, "w") == pytest.approx(3.5)
    assert_allclose(moved.coefficients.loc["s[m]"], cv.simple_effects(fit, "s", "w", 3.5).iloc[0], rtol=1e-6)
    assert_allclose(moved.fitted, fit.fitted, rtol=1e-7)
    assert not can_centre(fit_kind(grid, "linear", "s * rcs(w, 3)"), "w")


@pytest.mark.parametrize("seed", range(5))
def test_johnson_neyman_follows_a_curved_modifier(seed):
    random = np.random.default_rng(seed)
    m, x = random.uniform(-3, 3, 400), random.integers(0, 2, 400)
    data = pd.DataFrame({"m": m, "x": x, "y": x * np.sin(1.2 * m) + random.normal(0, 0.5, 400)})
    fit = cv.fit(data, "y ~ x * rcs(m, 5)", se="HC3", confidence=0.9)
    found = cv.johnson_neyman(fit, "x", "m")
    assert {region.sign for region in found.regions} == {-1, 1}
    assert_allclose(cv.simple_effects(fit, "x", "m", found.boundaries)["p_value"], 0.1, rtol=1e-6)
    inside = m[(m >= found.span[0]) & (m <= found.span[1])]
    assert (
        sum(region.rows for region in found.regions)
        == (cv.simple_effects(fit, "x", "m", inside)["p_value"] < 0.1).sum()
    )


@pytest.mark.parametrize("seed", range(3))
def test_johnson_neyman_boundaries_are_where_firths_test_gives_five_percent(seed):
    random = np.random.default_rng(seed)
    m, x = random.uniform(-3, 3, 150), random.integers(0, 2, 150)
    data = pd.DataFrame({"m": m, "x": x, "y": 1.0 * (random.logistic(size=150) < x * (m + 1))})
    boundaries = cv.johnson_neyman(cv.fit(data, "y ~ x * m", firth=True), "x", "m").boundaries
    assert boundaries
    for value in boundaries:
        centred = cv.fit(data.assign(m=m - value), "y ~ x * m", firth=True)
        assert centred.coefficients["p_value"].iloc[1] == pytest.approx(0.05, rel=1e-3)


def test_reri_does_not_depend_on_which_levels_are_the_reference(grid):
    one = cv.reri(fit_kind(grid, "logistic", "s * g"), "s", "g", ["a", "b"])
    other = cv.reri(fit_kind(grid, "logistic", "s * g", reference={"s": "m"}), "s", "g", ["b", "a"])
    assert one.reri.estimate == pytest.approx(other.reri.estimate)
    assert one.reri.std_error == pytest.approx(other.reri.std_error)
    risks = grid.frame.groupby(["s", "g"])["yes"].mean()[one.cells.index].to_numpy()
    assert risks[0] == risks.min()
    assert one.reri.estimate == pytest.approx(risks @ [1, -1, -1, 1] / risks[0])


def test_gail_simon_for_two_groups_is_the_weaker_one_sided_test():
    random = np.random.default_rng(1)
    data = pd.DataFrame({"x": random.normal(size=60), "g": ["a", "b"] * 30})
    data["y"] = data["x"] * np.where(data["g"] == "a", 1, -0.6) + random.normal(size=60)
    fit = cv.fit(data, "y ~ x * g")
    found, effects = cv.gail_simon(fit, "x", "g"), cv.simple_effects(fit, "x", "g")
    assert (found.above, found.below) == pytest.approx(tuple(effects["statistic"] ** 2))
    assert found.p_value == pytest.approx(stats.t.sf(effects["statistic"].abs().min(), 56))


def test_an_empty_cell_has_no_effect_and_costs_a_degree_of_freedom(grid):
    frame = grid.frame
    fit = cv.fit(frame[~((frame["g"] == "b") & (frame["s"] == "m"))], "yes ~ s * g")
    effects = cv.simple_effects(fit, "s", "g")
    assert effects["estimate"].isna().tolist() == [False, True, False]
    assert "no estimate where g is b" in effects.attrs["notes"][0]
    assert cv.interaction_test(fit, "s", "g").df == 1
    assert cv.gail_simon(fit, "s", "g").groups == 2
    with pytest.raises(cv.CovaryError, match="all four combinations"):
        cv.reri(fit, "s", "g", ["a", "b"])


def test_a_subgroup_that_cannot_be_fitted_is_named_and_the_rest_are_kept(grid):
    frame = grid.frame.assign(odd=np.where((grid["b"] == 1) & (grid["yes"] == 0), "p", "q"), same="a")
    frame.loc[frame.index[frame["b"] == 0][:40], "odd"] = "p"
    found = cv.subgroups(cv.fit(frame, "yes ~ b"), "b", ["odd", "s", "same"])
    assert found.tests.index.tolist() == ["s"]
    assert [note.split()[0] for note in found.notes] == ["odd", "same"]


def test_the_other_scale_of_a_linear_model(grid):
    frame = grid.frame.assign(z=grid["y"] - 3)
    assert on_other_scale(cv.fit(frame, "y ~ s * g")).formula == cv.fit(frame, "log(y) ~ s * g").formula
    assert not on_other_scale(cv.fit(frame, "sqrt(y) ~ s * g")).spec.outcome.shapes
    assert on_other_scale(cv.fit(frame, "k ~ s * g", "linear")).spec.outcome.name == "log(k + 1)"
    with pytest.raises(cv.CovaryError, match="z is negative in"):
        on_other_scale(cv.fit(frame, "z ~ s * g"))


def test_groups_that_share_no_values_are_not_compared_by_default(grid):
    fit = cv.fit(grid.frame.assign(old=grid["x"] > 50), "y ~ old * x")
    with pytest.raises(cv.CovaryError, match="share no values of x"):
        cv.simple_effects(fit, "old", "x")
    assert "extrapolation" in modification(fit, "old", "x").effects([50]).attrs["notes"][0]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda fit: cv.simple_effects(fit, "s", "w"), "no interaction of s and w"),
        (lambda fit: cv.simple_effects(fit, "s", "pt"), "pt is not a predictor"),
        (lambda fit: cv.simple_effects(fit, "s", "s"), "different variables"),
        (lambda fit: cv.simple_effects(fit, "g", "s"), "Choose the level of g"),
        (lambda fit: cv.simple_effects(fit, "s", "g", ["z"]), "no rows with g = z"),
        (lambda fit: cv.simple_effects(fit, "s", "x", ["old"]), "takes numbers"),
        (lambda fit: cv.simple_effects(fit, "s", "x", [np.nan]), "finite values"),
        (lambda fit: cv.simple_effects(fit, "s", "x", []), "one or more"),
        (lambda fit: cv.simple_effects(fit, "x", "s", between=[1]), "two values of x"),
        (lambda fit: cv.johnson_neyman(fit, "s", "g"), "runs over a range"),
        (lambda fit: cv.gail_simon(fit, "s", "x"), "Cut it into categories"),
        (lambda fit: cv.reri(fit, "s", "g"), "Choose which two"),
        (lambda fit: cv.overall_effect(fit, "x", "exposed"), "no exposed group"),
        (lambda fit: cv.subgroups(fit, "s", ["yes"]), "exposure or the outcome"),
        (lambda fit: cv.subgroups(fit, "s", ["nothing"]), "no column named nothing"),
        (lambda fit: cv.subgroups(fit, "s", [f"v{at}" for at in range(21)]), "1 to 20"),
    ],
)
def test_refusals_name_their_cause(grid, call, words):
    with pytest.raises(cv.CovaryError, match=words):
        call(fit_kind(grid, "logistic", "s * g + s * x + w"))


def test_cutting_a_modifier_keeps_its_adjustment():
    random = np.random.default_rng(0)
    m = random.normal(size=3000)
    data = pd.DataFrame(
        {"m": m, "x": 1.0 * (m + random.normal(size=3000) > 0), "y": 3 * m + random.normal(size=3000)}
    )
    fit = in_groups(cv.fit(data, "y ~ x * m"), "x", "m")
    assert cv.simple_effects(fit, "x", "m")["statistic"].abs().max() < 3


def test_a_level_without_events_leaves_the_effects_of_the_other_rows(grid):
    frame = grid.frame.assign(z=np.where((grid["yes"] == 0) & (grid["site"] < 10), "none", grid["long"]))
    whole, rest = (cv.fit(rows, "yes ~ s * b + s * z") for rows in (frame, frame[frame["z"] != "none"]))
    assert_allclose(cv.simple_effects(whole, "s", "b"), cv.simple_effects(rest, "s", "b"), rtol=1e-6)
    assert cv.simple_effects(whole, "s", "z")["estimate"].isna().to_dict() == {
        "False": False,
        "True": False,
        "none": True,
    }
