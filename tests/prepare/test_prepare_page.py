import datetime
from dataclasses import replace

import pandas as pd
import pytest

from engine.analysis import Analysis, NamedModel
from engine.data.read import read_table
from engine.data.steps import Compute, FilterRows, RenameLevels, Rescale
from engine.examples import EXAMPLES
from engine.fitting import fit
from engine.model.spec import ModelSpec, Variable
from engine.prepare.recipe import trace
from engine.prepare.renaming import with_recipe
from engine.project import open_project
from tests.driving import Visit
from tests.support import TESTS

FEV = EXAMPLES["fev"]
SAMPLE = TESTS / "project" / "version-1.covary"


def fill(visit, **fields):
    """Set the editor's widgets, each found by the last part of its key."""
    app = visit.app
    for field, value in fields.items():
        widgets = [
            *app.selectbox,
            *app.multiselect,
            *app.text_input,
            *app.number_input,
            *app.toggle,
            *app.date_input,
        ]
        (key,) = [widget.key for widget in widgets if widget.key and widget.key.endswith(f".{field}")]
        visit.set(key, value)
    return visit


def add(visit, action, **fields):
    return fill(visit.set("prepare.action", action), **fields).click("Add the step")


@pytest.mark.parametrize(
    ("percent", "printed"),
    [
        (False, [[-15.47703, 1.196246], [-0.0786871, 0.0316365]]),
        (True, [[-10.79035, 0.8514335], [0.0218767, 0.0225175]]),
    ],
    ids=["Table 4.14", "Table 4.15"],
)
def test_the_books_change_in_ldl_is_reached_with_the_controls(shared, percent, printed):
    visit = Visit(read_table(shared / "hers.dta"), Analysis(), page="prepare")
    add(visit, "change", before="LDL", after="LDL1", percent=percent, name="change")
    add(visit, "rescale", column="LDL")
    visit.go("model").set("outcome", "change").set("exposure", "HT").set("modifiers", ["LDL_c"])
    model = visit.study.fit
    assert model.n == 2597
    found = model.coefficients[["estimate", "std_error"]].filter(like="HT", axis=0)
    assert found.to_numpy().tolist() == [pytest.approx(row, rel=5e-5) for row in printed]


def test_every_editor_gives_back_the_step_that_it_was_opened_on():
    project = open_project(SAMPLE)
    visit = Visit(project.data, project.analysis, page="prepare")
    for place in range(len(project.analysis.recipe)):
        visit.click(f"prepare.edit.{place}").click("Save the change")
        assert visit.study.analysis == project.analysis
        assert "Edit step" not in visit.text


def test_steps_are_added_edited_moved_removed_and_undone():
    visit = Visit("fev", replace(FEV.analysis, recipe=()), page="prepare")
    fill(visit, column="age", limit0=9.0)
    assert "Keeps 439 of 654 rows" in visit.text and "would use 439 rows, not 654" in visit.text
    assert visit.study.analysis.recipe == ()
    add(visit.click("Add the step"), "rescale", column="age")
    fill(visit.click("prepare.edit.0"), limit0=10.0).click("Save the change").click("prepare.up.1")
    centring, older = Rescale("age", "age_c", "center"), FilterRows("age", ">=", (10.0,))
    assert visit.study.analysis.recipe == (centring, older)
    assert visit.click("prepare.remove.0").study.analysis.recipe == (older,)
    assert visit.click("undo").study.analysis.recipe == (centring, older)
    assert visit.study.source == FEV.data


def test_a_step_that_cannot_be_done_is_not_added():
    visit = add(Visit("fev", page="prepare"), "compute", name="tall", expression="heigth > 60")
    assert "Did you mean height" in visit.errors[0]
    assert visit.study.analysis == FEV.analysis


def test_a_step_that_breaks_the_model_says_so_and_loses_nothing():
    visit = fill(Visit("fev", page="prepare"), column="smoke", picked=["no"])
    assert "After this the model cannot be fitted" in visit.text
    assert "The model cannot be fitted after step 1" in visit.click("Add the step").text
    assert visit.study.analysis.model == FEV.analysis.model
    assert visit.click("prepare.mend").study.analysis == FEV.analysis


def test_removing_a_step_that_another_needs_keeps_the_other():
    recipe = (Compute("double", "2 * age"), Compute("more", "double + 1"), Compute("last", "age"))
    visit = Visit("fev", replace(FEV.analysis, recipe=recipe), page="prepare").click("prepare.remove.0")
    assert "no column named double" in visit.errors[0] and "Waits for" in visit.text
    fill(visit.click("prepare.edit.0"), expression="age + 1").click("Save the change")
    assert not visit.errors and "last" in visit.study.data.kinds


def test_the_reference_and_the_event_follow_a_renaming():
    spec = fit(FEV.data, "smoke ~ sex + age", event="no", reference={"sex": "male"}).spec
    visit = Visit(FEV.data, Analysis(model=spec), page="prepare")
    before = visit.study.fit.coefficients["estimate"].tolist()
    add(visit, "rename_levels", column="sex", male="boy")
    add(visit, "rename_levels", column="smoke", no="never")
    assert visit.study.analysis.recipe[0] == RenameLevels("sex", (("male", "boy"),))
    assert visit.study.fit.coefficients["estimate"].tolist() == pytest.approx(before)


def test_a_date_range_includes_the_whole_of_its_last_day():
    seen = pd.to_datetime(["2020-01-01 08:00", "2020-01-02 17:30", "2020-01-03 00:00"])
    visit = Visit(read_table(pd.DataFrame({"seen": seen}).to_parquet(), name="t.parquet"), Analysis())
    days = {"day0": datetime.date(2020, 1, 1), "day1": datetime.date(2020, 1, 2)}
    fill(visit, column="seen", comparison="between", **days).click("Add the step")
    assert visit.study.data.frame.index.tolist() == [1, 2]


def test_every_model_follows_a_renaming_that_is_edited_or_removed():
    spec = fit(FEV.data, "smoke ~ sex + age", event="no", reference={"sex": "male"}).spec
    start = Analysis(model=spec, kept=(NamedModel("first", spec),), selected=NamedModel("search", spec))
    visit = Visit(FEV.data, start, page="prepare")
    add(visit, "rename_levels", column="sex", male="female", female="male")
    add(visit, "rename_levels", column="smoke", no="never")
    now = visit.study.analysis
    assert (now.model.event, now.model.reference) == (("never",), (("sex", "female"),))
    assert now.kept[0].model == now.selected.model == now.model
    edited = (now.recipe[0], RenameLevels("smoke", (("no", "not now"),)))
    assert with_recipe(now, edited, trace(FEV.data, now.recipe)).model.event == ("not now",)
    assert visit.click("prepare.remove.0").click("prepare.remove.0").study.analysis == start


def test_the_parts_of_a_merged_event_stay_events():
    data = read_table(b"y\ndied\nrelapsed\nwell\nwell\n")
    recipe = (RenameLevels("y", (("relapsed", "died"),)), RenameLevels("y", (("died", "ill"),)))
    merged = Analysis(recipe=recipe, model=ModelSpec(Variable("y"), family="logistic", event=("ill",)))
    assert with_recipe(merged, (), trace(data, recipe)).model.event == ("died", "relapsed")
