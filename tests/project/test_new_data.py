"""A project saved without its data, opened on a file that differs as files do."""

import io
from dataclasses import replace

import pandas as pd
import pytest

from engine.analysis import Analysis
from engine.data.options import ReadOptions
from engine.data.read import read_table
from engine.data.steps import FilterRows
from engine.examples import EXAMPLES
from engine.model.formula import parse_formula
from engine.project import open_project, save_project
from engine.study import Study
from tests.driving import Visit

FEV = EXAMPLES["fev"]
TABLE = pd.read_csv(FEV.path)


def opened(data, analysis, name, content):
    return Visit().upload("a.covary", save_project(data, analysis, rows=False)).upload(name, content)


def assert_same_fit(visit, data, analysis):
    pd.testing.assert_frame_equal(
        visit.study.fit.coefficients, Study(data, analysis).fit.coefficients, rtol=1e-5
    )


def test_another_sheet_name():
    analysis, book = replace(FEV.analysis, reading=ReadOptions(sheet="2023")), io.BytesIO()
    TABLE.to_excel(book, sheet_name="2024", index=False)
    assert_same_fit(opened(FEV.data, analysis, "new.xlsx", book.getvalue()), FEV.data, FEV.analysis)


def test_a_new_odd_cell_marks_a_step_that_can_be_edited():
    table = TABLE.astype({"age": str})
    table.loc[3, "age"] = ">200"
    visit = opened(FEV.data, FEV.analysis, "new.csv", table.to_csv(index=False))
    assert "“>200”" in visit.errors[0]
    assert "This step cannot be done" in visit.go("prepare").text
    assert visit.click("prepare.edit.0").click("Save the change").study.fit.n == len(table) - 1


def test_codes_in_place_of_labels_keep_the_levels_the_references_and_the_event(shared):
    labelled = read_table(shared / "hers.dta")
    model = replace(parse_formula("diabetes ~ raceth + physact + age"), family="logistic")
    analysis = Analysis(recipe=(FilterRows("smoking", "in", ("no",)),), model=model, exposure="raceth")
    visit = opened(labelled, analysis, "hers.csv", (shared / "hers.csv").read_bytes())
    assert_same_fit(visit, labelled, analysis)
    assert visit.study.fit.response.event == ("yes",) and not visit.errors


def test_codes_that_the_project_cannot_know_are_named_and_not_guessed():
    table = TABLE.assign(smoke=TABLE["smoke"].map({"no": 1, "yes": 2}))
    visit = opened(FEV.data, FEV.analysis, "new.csv", table.to_csv(index=False))
    assert "smoke has 1 and 2, where the analysis had no and yes" in visit.text
    assert "reference level no" in visit.go("model").errors[0]


def test_an_order_of_levels_that_a_text_file_cannot_hold_is_kept():
    births = EXAMPLES["birthwt"]
    race = births.data["race"].cat.reorder_categories(["other", "white", "black"])
    data = replace(births.data, frame=births.data.frame.assign(race=race))
    assert_same_fit(opened(data, births.analysis, "new.csv", births.path.read_bytes()), data, births.analysis)


def test_a_reference_that_the_new_file_lacks_is_not_replaced_unseen():
    births = EXAMPLES["birthwt"]
    table = pd.read_csv(births.path)
    rest = table[table["race"] != births.data["race"].cat.categories[0]].to_csv(index=False)
    assert "reference level" in opened(births.data, births.analysis, "new.csv", rest).go("model").errors[0]


@pytest.mark.parametrize("rows", [True, False])
def test_a_question_left_open_is_still_asked(rows):
    content = TABLE.assign(smoke=TABLE["smoke"].map({"yes": "left", "no": "right"})).to_csv(index=False)
    first = Visit().upload("a.csv", content).go("model").set("formula", "smoke ~ age")
    visit = Visit().upload("a.covary", save_project(first.study.source, first.study.analysis, rows))
    visit = visit if rows else visit.upload("b.csv", content)
    assert visit.go("model").click("“left” is the event").study.fit.response.event == ("left",)


def test_only_the_columns_in_use_are_described():
    project = open_project(save_project(FEV.data, FEV.analysis, rows=False))
    assert project.data is None and {each.name for each in project.columns} == set(FEV.analysis.model.columns)
