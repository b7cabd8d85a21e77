"""Trying a thing and taking it back leaves the analysis as it was."""

import random
from dataclasses import replace
from functools import partial

import pytest

from engine import roles
from engine.analysis import Analysis
from engine.data.read import read_table
from engine.examples import EXAMPLES
from engine.families import FAMILIES
from engine.model.formula import formula_of, parse_formula
from engine.project import open_project, save_project
from engine.trials import chosen
from tests.driving import Visit
from tests.support import TESTS
from ui.views.selection import plan

DATA = read_table(TESTS / "r" / "models.csv")
DATA = replace(
    DATA, frame=DATA.frame.rename(columns={"b": "e", "w": "z", "s": "long"}).assign(w=DATA["x"] % 7)
)
COLUMNS = ["x", "z", "g", "e", "pt", "long"]
STARTS = [
    Analysis(
        model=replace(parse_formula(formula), **more), exposure="e", precision=("z",), mediators=("long",)
    )
    for formula, more in [
        ("log(y) ~ e * rcs(x, 5) + log(z + 9) + g", {"se": "HC3"}),
        ("yes ~ e + x + I(x^2) + z + x:z", {"family": "logistic", "event": ("0",)}),
        ("k ~ e + z + poly(x, 2) + offset(log(pt))", {"family": "negative_binomial"}),
        ("Surv(time, dead == 0) ~ e * z + x + strata(g)", {"family": "cox", "ties": "breslow"}),
    ]
]
CHOICES = {
    "family": (lambda now: now.model.family, partial(roles.in_family, DATA), list(FAMILIES)),
    "outcome": (
        lambda now: now.model.outcome.column,
        partial(roles.with_outcome, DATA),
        ["y", "yes", "k", *COLUMNS],
    ),
    "exposure": (lambda now: now.exposure, roles.with_exposure, [None, "x", "z", "long", "site"]),
    "cluster": (lambda now: now.model.cluster, roles.with_cluster, [None, "site", "g"]),
}
ROLES = {
    "confounders": (lambda now: now.confounders, roles.with_confounder),
    "precision": (lambda now: now.precision, roles.with_precision),
    "modifiers": (lambda now: now.modifiers, roles.with_modifier),
    "mediators": (lambda now: now.mediators, roles.with_mediator),
    "strata": (lambda now: now.model.strata, roles.with_stratum),
}


def choose(now, name, value):
    read, change, _ = CHOICES[name]
    return chosen(now, name, read(now), value, change) if value != read(now) else now


def flip(now, role, column):
    read, give = ROLES[role]
    has = column in read(now)
    return chosen(now, f"{role}: {column}", has, not has, partial(give, column))


def content(analysis):
    """All but the order of the terms."""
    model = replace(analysis.model, terms=())
    terms = set(map(frozenset, analysis.model.terms))
    return model, terms, analysis.exposure, set(analysis.precision), set(analysis.mediators)


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("name", CHOICES)
def test_any_tour_of_a_list_ends_where_it_began(start, name):
    rng, (read, _, values) = random.Random(name), CHOICES[name]
    for _ in range(40):
        now = start
        for value in rng.choices(values, k=rng.randint(1, 4)):
            now = choose(now, name, value)
        assert choose(now, name, read(start)) == start


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("role", ROLES)
def test_a_role_given_and_taken_back_leaves_no_trace_and_spares_what_came_between(start, role):
    if role == "strata":  # outside a Cox model, they are matched sets
        start = replace(start, design="matched")
    for column in set(COLUMNS) - {"e", *start.model.reserved} | set(ROLES[role][0](start)):
        tried = flip(start, role, column)
        assert tried != start and flip(tried, role, column) == start
        reopened = open_project(save_project(None, flip(tried, "confounders", "w"))).analysis
        assert content(flip(reopened, role, column)) == content(flip(start, "confounders", "w")), column


@pytest.mark.parametrize("start", STARTS)
def test_another_family_and_back_spares_what_came_between(start):
    for family in FAMILIES:
        now = choose(flip(choose(start, "family", family), "confounders", "w"), "family", start.model.family)
        assert now == flip(start, "confounders", "w"), family


def test_a_mediator_returns_to_the_model_in_its_shape():
    visit = Visit("rotterdam", page="mediation")
    before = visit.study.analysis
    assert "log(nodes + 1)" in formula_of(before.model)
    assert "nodes" not in visit.set("mediators", ["nodes"]).study.model.predictors
    assert visit.set("mediators", []).study.analysis == before


@pytest.mark.parametrize("role", ["confounders", "precision", "modifiers", "exposure"])
def test_a_mediator_keeps_its_shape_in_any_other_role(role):
    visit = Visit("rotterdam", page="model").set("mediators", ["nodes"])
    held = getattr(visit.study.analysis, role)
    visit.set(role, "nodes" if role == "exposure" else [*held, "nodes"])
    assert visit.study.model.variable("nodes").name == "log(nodes + 1)" and not visit.study.analysis.mediators


def test_a_product_that_was_only_tried_takes_its_columns_along():
    visit = Visit("rotterdam", page="model")
    before = visit.study.analysis
    new = next(name for name in visit.study.data.columns("numeric") if name not in before.model.columns)
    visit.unfold("products").set("crossed", [new, "age"]).unfold("products").click("cross")
    assert visit.study.model.partners(new) == ("age",)
    assert visit.unfold("products").click("Remove").study.analysis == before


def test_nothing_returns_into_a_model_that_was_typed_since():
    visit = Visit(DATA, STARTS[1], "model").set("confounders", []).set("formula", "yes ~ e + z + w")
    assert formula_of(visit.set("confounders", ["w", "x"]).study.model) == "yes ~ e + z + w + x"


def test_refused_text_stays_until_the_model_changes_and_a_stale_tab_overwrites_nothing():
    first = Visit("fev", page="model").set("formula", "fev ~ smoke + agge").set("model.part", "In words")
    assert first.widget("formula").value == "fev ~ smoke + agge" and "Did you mean" in first.errors[0]
    Visit(page="model", secret=first.secret).set("confounders", ["age", "sex"])
    assert "Another tab has changed" in first.set("formula", "fev ~ smoke + height").errors[0]
    assert first.study.analysis.confounders == ("age", "sex")
    assert not first.set("confounders", ["age"]).errors
    assert first.widget("formula").value == "fev ~ smoke + age"


def test_a_modifier_that_was_only_tried_leaves_the_model(shared):
    analysis = Analysis(model=parse_formula("LDL1 ~ HT"), exposure="HT")
    visit = Visit(read_table(shared / "hers.dta"), analysis, "interactions/effects")
    visit.set("interactions.modifier", "tchol1").click("Add it").set("modifiers", [])
    visit.set("interactions.modifier", "statins").click("Add it")
    assert formula_of(visit.study.model) == "LDL1 ~ HT + statins + HT:statins" and "0.042" in visit.text


def test_a_shape_comes_back_with_its_numbers_and_the_event_goes_along_to_risk_ratios():
    visit = Visit(DATA, STARTS[0], "model").unfold("shapes").set("shape-x", "log").unfold("shapes")
    assert visit.set("shape-x", "rcs").study.analysis == STARTS[0]
    assert Visit(DATA, STARTS[1], "model").set("family", "poisson").study.fit.response.event == ("0",)


@pytest.mark.parametrize("event", [("0",), ("dead", "2"), ('a "b" \\ c',), ("1.50", "-3")])
def test_the_formula_spells_the_event(event):
    model = replace(STARTS[3].model, event=event)
    assert parse_formula(formula_of(model), base=replace(model, event=())) == model
    assert parse_formula("Surv(time, dead) ~ e", base=model).event == ()


def test_a_kept_model_comes_back_with_its_roles():
    visit = Visit(DATA, STARTS[0], "compare").click("keep").set("formula", "log(y) ~ x + long")
    assert (visit.study.analysis.exposure, visit.study.analysis.mediators) == (None, ())
    assert replace(visit.click("use-0").study.analysis, kept=()) == STARTS[0]


def test_a_selected_model_keeps_the_exposure():
    start = EXAMPLES["fev"].analysis
    adopted = plan.adopted(start, start.model, ("age",), "By AIC.")
    assert (adopted.exposure, adopted.model.predictors) == ("smoke", ("smoke", "age"))
    assert "smoke, was not chosen" in adopted.selected.name


def test_undo_takes_back_the_last_thing_done_and_says_what_it_was():
    visit = Visit("wcgs", page="confounding").set("confounders", ["age"]).set("confounding.threshold", 25.0)
    visit.set("confounding.part", "unmeasured").click("undo")
    assert "Undid setting Change that counts (%) to 25." in visit.text
    assert (visit.study.analysis.confounders, visit.widget("confounding.threshold").value) == (("age",), 10)
    visit.set("confounding.part", "overlap").go("model").click("redo")  # looking does not cost the redo
    assert "to 25, on the page “Confounding”" in visit.text
