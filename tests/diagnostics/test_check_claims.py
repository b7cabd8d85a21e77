"""Each verdict, and each remedy's conclusion, against the numbers that it describes."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import engine as cv
from benchmarks.calibration import World
from engine.analysis import Analysis, NamedModel
from engine.diagnostics.assumptions import checks_for
from engine.diagnostics.remedies import remedy_columns
from engine.diagram.study import diagram_roles
from engine.errors import CovaryError
from engine.examples import example
from engine.fitting import fit
from engine.inference.exposure_effect import exposure_effect
from engine.study import Study
from ui.views.comparison import LEVEL, chosen_comparison, comparison_of
from ui.views.diagnostics import powers, remedies, residuals
from ui.views.diagram.verdict import case_of
from ui.views.selection.plan import was_selected

WORLDS = [
    World(),
    World(bend=0.3),
    World(fan=0.3),
    World(fan=0.4, se="HC3"),
    World(overlap=0.95),
    World(visits=3),
    World(noise=lambda rng, n: rng.lognormal(size=n)),
    World("logistic", bend=0.8),
    World("poisson", frailty=0.5),
    World("negative_binomial", frailty=0.5),
    World("cox"),
    World("cox", late_change=-1.5),
]


def model_of(world, n):
    formula = ("Surv(y, event)" if world.family == "cox" else "y") + " ~ exposed + x + z + w + g"
    return fit(world.sample(np.random.default_rng(n), n), formula, world.family, se=world.se)


def checks_of(model):
    return {name: judge(*arguments) for name, (judge, arguments) in checks_for(model, "exposed").items()}


def test_a_verdict_follows_the_size_and_the_limit_that_it_quotes():
    seen = set()
    for model in (model_of(world, n) for world in WORLDS for n in (30, 60, 300, 3000)):
        for check in checks_of(model).values():
            seen.add((check.name, check.verdict))
            assert not re.search("at most|up to", check.finding)  # no size is a bound
            assert ("chance could explain" in check.finding) == (check.verdict == "unsure")
            if check.verdict == "unsure" and "flagged" in check.table:
                assert not check.table["flagged"].any()
            if quoted := re.search(
                r"(?:by|most|changes|vary|variance|to|than) ([\d.]+)\D*limit of (\d+\.?\d*)", check.finding
            ):
                size, limit = map(float, quoted.groups())
                assert size != limit and (size < limit) == (check.verdict == "fine"), check.finding
                assert ("under the limit" in check.finding) == (size < limit)
    judged = ("linearity", "normality", "constant_variance", "proportional_hazards")
    assert seen >= {(name, verdict) for name in judged for verdict in ("look", "unsure")}


def test_a_splines_shift_is_called_a_root_mean_square_and_is_one():
    model = model_of(World(bend=0.3), 3000)
    curved = fit(model.data, "y ~ exposed + rcs(x, 4) + z + w + g")
    gaps = (curved.fitted - model.fitted) / np.sqrt(model.residual_variance)
    said = f"of x moves the fit by {np.sqrt(np.mean(gaps**2)):.2f} residual SD (root mean square)"
    assert said in checks_of(model)["linearity"].finding


def test_inflation_apart_from_products_owes_nothing_to_them():
    plain = model_of(World(), 300)
    check = checks_of(fit(plain.data, "y ~ exposed * g + z"))["collinearity"]
    assert 2 < check.table["inflation"].max() < 5
    assert re.match(r"Apart from powers and products.* is 1\.[01] times", check.finding)


def test_a_power_at_the_end_of_its_search_is_a_bound():
    x, error = np.random.default_rng(0).uniform(size=(2, 200))
    model = fit(pd.DataFrame({"x": 100 + x, "y": x**4 + error / 10}), "y ~ x")
    assert "is 8 or more: " in powers.box_tidwell_view(model, cv.box_tidwell(model, "x"))[0].text


def test_the_simpler_analysis_stays_only_if_estimate_error_and_conclusion_do():
    said = set()
    for model in (model_of(world, 150) for world in WORLDS):
        followed = chosen_comparison(model, "exposed")
        for name in set(checks_for(model)) - {"calibration"}:
            columns = remedy_columns(model, name)
            if name == "independence" and "id" not in columns:
                continue
            column = None if columns is None else "id" if name == "independence" else "x"
            for remedy in cv.remedies(model, name, column, "exposed").values():
                try:
                    before, after = cv.try_remedy(model, remedy)
                except CovaryError:
                    continue
                text = remedies.estimates_view(before, after, followed)[0].text
                old, new = (exposure_effect(each, "exposed") for each in (before, after))
                steady = (
                    abs(new.estimate - old.estimate) < old.std_error / 4
                    and abs(new.std_error / old.std_error - 1) < 0.1
                    and (old.p_value < 0.05) == (new.p_value < 0.05)
                )
                if "both scales" in text:
                    assert (old.p_value < 0.05) == (new.p_value < 0.05)
                else:
                    assert "can stay" not in text or (steady and name != "independence")
                    assert not steady or "matters" not in text or "interval" in text
                    assert steady or "matters" in text
                said.add(re.search("can stay|matters|both scales|Keep the cluster", text)[0])
    assert said >= {"can stay", "matters", "both scales"}


def conclusion(model, check, name, column=None, exposure="x"):
    study = Study(model.data, Analysis(model=model.spec, exposure=exposure))
    before, after = cv.try_remedy(model, cv.remedies(model, check, column, exposure)[name])
    left = tuple(residuals.check_of(study, each, after) for each in {check, "independence"})
    return remedies.estimates_view(before, after, comparison_of(study), left)[0].text


@pytest.fixture
def frame():
    random = np.random.default_rng(4)
    frame = pd.DataFrame(random.normal(size=(2000, 3)), columns=["x", "a", "e"])
    return frame.assign(
        y=frame["x"] + frame["e"], count=random.negative_binomial(1, 1 / (1 + 15 * np.exp(frame["x"] / 2)))
    )


def test_a_remedy_that_only_widens_the_interval_matters(frame):
    model = fit(frame, "count ~ x", "poisson")
    for name in ("Negative binomial", "Robust errors"):
        assert re.search(r"the standard error becomes [3-6]\.\d times", conclusion(model, "dispersion", name))


def test_nothing_can_stay_after_dependent_rows(frame):
    assert "can stay" in conclusion(fit(frame, "y ~ x"), "constant_variance", "Robust errors")
    model = fit(frame.assign(id=frame.index // 2), "y ~ x")
    assert "Keep the cluster errors" in conclusion(model, "independence", "Cluster errors", "id")
    assert "independence is still in doubt" in conclusion(model, "constant_variance", "Robust errors")


def test_a_remedy_that_misses_the_fault_or_hides_it_in_one_comparison_clears_nothing(frame):
    bent = frame.assign(y=frame["y"] + frame["a"] ** 2 / 5, a=frame["a"] + 100)
    assert "still in doubt" in conclusion(fit(bent, "y ~ x + a"), "linearity", "Log", "a")
    mirrored = pd.concat([frame, frame.assign(x=-frame["x"])], ignore_index=True).eval("y = e + x**2 / 5")
    assert "new terms fit better" in conclusion(fit(mirrored, "y ~ x"), "linearity", "Quadratic", "x")


def test_remedies_and_periods_follow_and_name_the_studys_comparison():
    model = fit(example("rotterdam"), "Surv(days, death) ~ size + age")
    analysis = Analysis(model=model.spec, exposure="size")
    for chosen in (analysis, analysis.with_setting(LEVEL, ("size", "20-50"))):
        followed = comparison_of(Study(model.data, chosen))
        after = fit(model.data, model.formula, se="HC0")
        finding, table = remedies.estimates_view(model, after, followed)
        ratio = np.exp(exposure_effect(model, followed).estimate)
        assert f"({followed.label}). Before: hazard ratio {ratio:.2f}" in finding.detail
        assert (
            len(table.cells) == 2 and followed.label in remedies.periods_view(model, followed, None)[0].text
        )


def test_a_group_without_events_does_not_hide_overdispersion():
    y = np.r_[np.random.default_rng(1).negative_binomial(3, 0.45, 200), np.zeros(400)]
    data = pd.DataFrame({"y": y, "g": np.where(np.arange(600) < 200, "a", "b"), "x": np.arange(600) % 2})
    whole, rest = fit(data, "y ~ x + g", "poisson"), fit(data.head(200), "y ~ x", "poisson")
    found = [cv.check_assumptions(model).loc["dispersion"] for model in (whole, rest)]
    assert found[0]["flagged"] and found[0]["finding"] == found[1]["finding"]


def test_many_rows_do_not_excuse_skewness_in_a_small_exposure_group(frame):
    data = frame.assign(y=np.random.default_rng(0).exponential(size=2000) ** 0.8, rare=frame.index < 6)
    model = fit(data, "y ~ rare")
    assert cv.check_assumptions(model).loc["normality", "verdict"] == "fine"
    assert "long for the 6 rows" in cv.check_assumptions(model, "rare").loc["normality", "finding"]


def test_an_identifier_that_repeats_is_never_denied(frame):
    for size, formula in ((1000, "y ~ x"), (100, "y ~ x + factor(site)")):
        found = cv.check_assumptions(fit(frame.assign(site=frame.index // size), formula)).loc["independence"]
        assert not found["flagged"] and not found["finding"].startswith("No ")


def test_a_power_is_advised_against_the_models_own(frame):
    data = frame.assign(y=np.exp(frame["y"]), a=frame["a"] + 10)
    for outcome, advice in (("y", "try its log"), ("log(y)", "leave the outcome as it is")):
        model = fit(data, f"{outcome} ~ x + a")
        assert advice in powers.box_cox_view(model, cv.box_cox(model))[0].text
    assert "try" not in powers.box_tidwell_view(model, cv.box_tidwell(model, "a"))[0].text


@pytest.mark.parametrize(
    ("formula", "check", "column", "name"),
    [
        ("y ~ x + a + b + p", "normality", None, "Winsorise"),
        ("y ~ x + a + b + p", "normality", None, "Ranks"),
        ("y ~ x * a + b + p", "collinearity", "a", "Combine"),
        ("Surv(t, y) ~ x + a + b + p", "proportional_hazards", "a", "Strata"),
    ],
)
def test_adopting_a_new_column_keeps_the_diagram_the_roles_and_the_search(
    frame, formula, check, column, name
):
    data = frame.head(300).assign(b=lambda f: f["a"] + f["e"] / 9, p=np.arange(300) % 7, t=np.arange(1, 301))
    model = fit(
        data.assign(y=data["x"] * data["a"] > 0) if "Surv" in formula else data.assign(y=data["count"]),
        formula,
    )
    diagram = "x -> y; a -> x; a -> y; b -> x; b -> y; p -> y; x -> e; e -> y"
    start = Analysis(model=model.spec, exposure="x", precision=("p",), mediators=("e",), diagram=diagram)
    start = replace(start, selected=NamedModel("By a search.", model.spec))
    adopted = cv.remedies(model, check, column, "x")[name].adopted(start)
    audit = case_of(Study(model.data, adopted)).audit
    assert audit.sufficient and not audit.unknown and was_selected(adopted)
    assert (adopted.exposure, adopted.precision, adopted.mediators) == ("x", ("p",), ("e",))
    assert len(adopted.modifiers) == len(start.modifiers)
    assert {diagram_roles(adopted)[each] for each in adopted.confounders} == {"confounder"}
