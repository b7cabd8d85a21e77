"""A table of counts gives what its people would, row by row."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.data.counts import MOST_PEOPLE
from engine.data.dataset import as_dataset
from engine.data.numbering import origin
from engine.influence.units import named_units
from engine.portable import with_defaults_named
from tests.driving import Visit
from tests.export.running import runner
from tests.export.test_scripts import check_change, check_model
from tests.support import EVERY_KIND, TESTS, fit_kind, from_r, model_frame
from ui.export.sections import TOPICS
from ui.views.blocks import Finding, Table
from ui.views.confounding.change_in_estimate import change_of
from ui.views.influence.influence import ROWS

TABLE = cv.read_table(TESTS / "cases" / "frequency-table.csv")
TRIALS = cv.read_table(TESTS / "cases" / "events-trials.csv")
SETTINGS = {"adjustment.resamples": 100, "stratified.by": ("s",), "subgroups.columns": ("s",)}
RECIPE = (cv.FilterExpression("x > 32"), cv.Rescale("x", "z", "standardise"), cv.Cut("w", "thirds", groups=3))


def counted_frame():
    frame = model_frame().head(150)
    return frame.assign(n=np.random.default_rng(1).integers(0, 4, len(frame)))


def by_hand(frame):
    return frame.loc[frame.index.repeat(frame["n"])].reset_index(drop=True).assign(n=1)


def study_of(data, formula, exposure, recipe=(), **parts):
    model = replace(cv.parse_formula(formula), **{"family": "logistic"} | parts)
    return cv.Study(
        as_dataset(data), cv.Analysis(recipe=recipe, model=model, exposure=exposure, settings=SETTINGS)
    )


def test_right_answers():
    fit = cv.fit(TABLE, "disease ~ smoker + agegrp", frequency="count")
    assert (fit.n, cv.exposure_effect(fit, "smoker").estimate) == (957, pytest.approx(1.240144, abs=1e-6))
    fit = cv.fit(TRIALS, "cbind(dead, alive) ~ dose + sex")
    assert fit.n == TRIALS["n"].sum()
    assert fit.coefficients.loc["dose", "estimate"] == pytest.approx(0.821196, abs=1e-6)


def test_housing():
    expected = from_r("ordinal")["housing"]
    rows = pd.DataFrame(expected["rows"])
    rows = rows.assign(**{c: pd.Categorical(rows[c], rows[c].unique()) for c in rows if c != "Freq"})
    table = cv.fit(rows, "Sat ~ Infl + Type + Cont", "ordinal", frequency="Freq").coefficients
    np.testing.assert_allclose(
        table[["estimate", "std_error"]].T, [expected["estimates"], expected["se"]], 1e-6
    )
    high = cv.fit(rows, "Sat ~ Infl", event="High", reference={"Infl": "High"}, frequency="Freq")
    assert np.exp(cv.exposure_effect(high, "Infl", level="Low").estimate) == pytest.approx(0.28, abs=0.005)


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_every_kind_of_model(kind):
    frame = counted_frame()
    found, expected = fit_kind(frame, kind, "b + x", frequency="n"), fit_kind(by_hand(frame), kind, "b + x")
    pd.testing.assert_frame_equal(found.coefficients, expected.coefficients)
    assert (found.n, found.lost) == (expected.n, expected.lost)


def said(topic, study, table_rows=None):
    """A section's findings and tables, or its refusal. `table_rows` has each person's row of the counts."""
    try:
        blocks = topic.view(study)
    except cv.CovaryError as refusal:
        return [str(refusal)]
    findings = [(block.text, block.detail) for block in blocks if isinstance(block, Finding)]
    tables = [block.cells for block in blocks if isinstance(block, Table)]
    if table_rows is not None:
        tables = [each.assign(Row=table_rows[each["Row"] - 1]) if "Row" in each else each for each in tables]
    text = repr(findings + [each.to_csv() for each in tables])
    for person, row in (("people", "rows"), ("People", "Rows"), ("person", "row"), ("their own", "its own")):
        text = text.replace(person, row)
    return text


@pytest.mark.parametrize("kind", ["logistic", "cox", "trials"])
def test_every_section_is_that_of_the_people(kind):
    frame, terms = counted_frame(), "b * s + z + thirds"
    if kind == "trials":
        people = by_hand(frame.dropna(subset="yes"))
        frame = frame.dropna(subset="yes").eval("no = n * (1 - yes)").eval("yes = n * yes")
        table = study_of(frame, f"cbind(yes, no) ~ {terms}", "b", RECIPE)
        plain = study_of(people.eval("no = 1 - yes"), f"yes ~ {terms}", "b", RECIPE)
    else:
        formula = EVERY_KIND[kind][0].format(terms)
        table = study_of(frame, formula, "b", RECIPE, family=kind, frequency="n")
        plain = study_of(by_hand(frame), formula, "b", RECIPE, family=kind)
    table, plain = (cv.Study(s.source, replace(s.analysis, mediators=("m",))) for s in (table, plain))
    assert table.total_rows == plain.total_rows
    naming_rows = {"source", "flow", "influence", "preparation", "exclusions"}
    table_rows = np.arange(1, len(frame) + 1).repeat(frame["n"])
    for name, topic in TOPICS.items():
        if topic.view and name not in naming_rows:
            assert said(topic, table) == said(topic, plain, table_rows), name
    found, expected = (TOPICS["exclusions"].view(each)[0].cells.to_numpy() for each in (table, plain))
    assert (found[1, 2], found[2:].tolist()) == (expected[0, 2], expected[1:].tolist())
    np.testing.assert_allclose(cv.influence(table.fit).dfbetas, cv.influence(plain.fit).dfbetas)


@pytest.mark.parametrize(
    ("count", "why"),
    [
        (-1, r"negative in 1 row \(2\)"),
        (2.5, "not a whole number"),
        (np.nan, r"missing in 1 row \(2\)"),
        (np.inf, "the limit is"),
        (MOST_PEOPLE, "the limit is"),
        ("many", "cannot count people"),
    ],
)
def test_bad_counts(count, why):
    frame = pd.DataFrame({"y": [0, 1, 0, 1], "x": [0, 0, 1, 1], "n": [5, count, 3, 4]})
    with pytest.raises(cv.CovaryError, match=why):
        cv.fit(frame, "y ~ x", frequency="n")


@pytest.mark.parametrize(
    ("formula", "options", "why"),
    [
        ("dead ~ dose + n", {"frequency": "n"}, "no other part"),
        ("n ~ dose", {"frequency": "n"}, "no other part"),
        ("dose ~ sex", {"frequency": "n", "weights": "prop"}, "sampling weights"),
        ("cbind(dead, dead) ~ dose", {}, "two different counts"),
        ("cbind(dead, alive) ~ dose + offset(log(n))", {"family": "poisson"}, "no exposure time"),
    ],
)
def test_a_count_has_one_part(formula, options, why):
    with pytest.raises(cv.CovaryError, match=why):
        cv.fit(TRIALS, formula, **options)


@pytest.mark.parametrize(
    ("formula", "options"), [("y ~ x + strata(pair)", {}), ("y ~ x", {"cluster": "pair"})]
)
def test_copies_of_a_set_are_not_taken_for_its_people(formula, options):
    pairs = {"pair": np.repeat(range(4), 2), "y": [1, 0] * 4, "x": [1, 1, 1, 0, 0, 1, 0, 0]}
    with pytest.raises(cv.CovaryError, match="count whole sets"):
        cv.fit(pd.DataFrame(pairs).assign(n=np.repeat([9, 20, 5, 30], 2)), formula, frequency="n", **options)


def test_a_portable_project_names_no_count_as_the_event():
    study = study_of(TRIALS.frame.head(2), "cbind(dead, alive) ~ dose", "dose")
    assert with_defaults_named(study.analysis, study.source).model.event == ("1",)


@pytest.mark.parametrize(
    ("terms", "options"), [("b", {"firth": True}), ("b", {"family": "poisson"}), ("b + strata(site)", {})]
)
def test_trials_in_other_models(terms, options):
    frame = counted_frame().dropna(subset="yes")
    table = frame.eval("no = n * (1 - yes)").eval("yes = n * yes")
    found = cv.fit(table, f"cbind(yes, no) ~ {terms}", **options).coefficients
    pd.testing.assert_frame_equal(found, cv.fit(by_hand(frame), f"yes ~ {terms}", **options).coefficients)


def test_a_step_never_summarises_the_rows_in_place_of_the_people():
    recipe = (cv.Rescale("dose", "z", "center"), cv.DropRows((1,), "spoiled"))
    with pytest.raises(cv.CovaryError, match=r"Step 1 would summarise.*below step 2"):
        _ = study_of(TRIALS, "cbind(dead, alive) ~ z", "z", recipe).data
    assert study_of(TRIALS, "cbind(dead, alive) ~ z", "z", recipe[::-1]).data["z"].mean() == pytest.approx(0)


def test_a_person_is_traced_and_left_out_with_their_row():
    study = study_of(TABLE, "disease ~ smoker + agegrp", "smoker", frequency="count")
    assert origin(study.data, 2009) == "person 9 of row 2 of the file"
    assert named_units(study.fit, [2009, 3001]) == "people 9 of row 2 and 1 of row 3"
    assert cv.refit_without(study.fit, [2009]).n == 956
    visit = Visit(TABLE, study.analysis.with_setting(ROWS, (2009,)), "influence")
    assert visit.widget("influence.leave_out").label.endswith("everyone counted there (9)")
    assert "model on 957 people" in visit.text and "957 rows" not in visit.text
    assert "Labels are person numbers. Each person whom the table counts has a number" in visit.text
    visit.widget("influence.reason").set_value("miscopied")
    after = visit.click("influence.leave_out").study
    assert (after.analysis.recipe, after.fit.n) == ((cv.DropRows((2,), "miscopied"),), 948)


def test_a_refused_count_has_a_way_out():
    visit = Visit(TRIALS, study_of(TRIALS, "sex ~ dose", "dose", frequency="prop").analysis, "explore")
    assert "not a whole number" in visit.go("data").text + str(visit.errors)
    assert visit.go("model").click("Take each row as one person").study.model.frequency is None


@pytest.mark.parametrize("ending", ["R", "py"])
def test_scripts(ending, tmp_path):
    both = TRIALS.frame.assign(times=np.arange(len(TRIALS.frame)) % 3)
    studies = {
        "frequency": study_of(counted_frame(), "yes ~ b + z + thirds", "b", RECIPE, frequency="n"),
        "trials": study_of(TRIALS, "cbind(dead, alive) ~ dose + sex", "dose", (cv.DropRows((2,), "lost"),)),
        "both": study_of(both, "cbind(dead, alive) ~ dose + sex", "dose", frequency="times"),
    }
    run = runner(tmp_path, studies, ending)
    for name, study in studies.items():
        check_model(made := run(name), study.fit)
        check_change(made, change_of(study))
