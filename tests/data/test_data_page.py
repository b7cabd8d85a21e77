"""The Data page, driven through its controls."""

from dataclasses import replace

import pytest
import streamlit as st

from engine.analysis import Analysis
from engine.data import limits
from engine.data.steps import DropRows, SetMissing
from engine.examples import DESIGN_EXAMPLES, EXAMPLES
from engine.model.spec import ModelSpec, Variable
from engine.project import save_project
from engine.study import Study
from tests.driving import Visit
from ui import intake
from ui.views.data.dataset import report

FEV = EXAMPLES["fev"]
MESSY = "Lead study\n\nid;lead;age;sex\n" + "".join(
    f"{n};{lead};{age};{sex}\n"
    for n, (lead, age, sex) in enumerate(
        [("12,5", 31, "f"), ("<5", 44, "m"), ("8,25", 999, "F"), ("7", 52, "f"), ("9,5", 38, "m")], 1
    )
)


def upload(visit, name, content):
    visit.app.file_uploader[0].upload(name, content.encode() if isinstance(content, str) else content)
    return visit.run()


def test_the_first_screen_offers_every_way_in():
    visit = Visit()
    assert {name for name, each in EXAMPLES.items() if each.point not in visit.text} == set(DESIGN_EXAMPLES)
    assert {f"example-{name}" for name in EXAMPLES} <= {button.key for button in visit.app.button}
    visit.click("example-birthwt")
    assert visit.study.analysis == EXAMPLES["birthwt"].analysis
    assert visit.app.session_state["_page"] == "model"


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_open_example_is_credited_and_raises_no_doubt(name):
    visit = Visit(name)
    assert EXAMPLES[name].credit in visit.text
    assert not visit.app.warning


def test_types_labels_and_missing_counts(shared):
    visit = upload(Visit(), "hers.dta", (shared / "hers.dta").read_bytes())
    assert "hers.dta: 2,763 rows and 37 columns." in visit.text
    assert "drinkany any current alcohol consumption Category no and yes 2 (0.1%)" in visit.text


def test_each_doubt_is_gone_after_its_fix_and_back_after_undo():
    visit = upload(Visit(), "lead.csv", MESSY)
    assert len(visit.app.warning) == 2
    visit.click("as 2.5").click("Treat 999 as missing")
    assert not visit.app.warning
    data = visit.study.data
    assert (data["lead"][2], data["age"].count(), data["sex"].nunique()) == (2.5, 4, 2)
    assert len(visit.click("undo").app.warning) == 1
    assert visit.study.data["age"].count() == 5
    assert visit.click("Keep them apart").study.data["sex"].nunique() == 3


def test_reading_again_says_when_rows_left_out_by_number_have_moved():
    visit = upload(Visit(), "lead.csv", MESSY)
    work = visit.workspace.work
    work.change(replace(work.now, analysis=Analysis(recipe=(DropRows((2,), "a duplicate"),))))
    assert "other numbers" in visit.set("reading.header_row", 0).errors[0]


def test_the_report_carries_the_doubts_about_the_model():
    study = upload(Visit(), "lead.csv", MESSY).study
    blocks = report(Study(study.source, Analysis(model=ModelSpec(Variable("age")))))
    assert [block.text[:11] for block in blocks if getattr(block, "caution", False)] == ["age has 999"]


def test_the_row_filter():
    visit = Visit("fev").set("data.filter.typed", True)
    visit.app.text_input[-1].set_value("age >= 9")
    assert "439 of 654 rows" in visit.run().click("Add the step").text


def test_options_read_the_file_again_and_a_bad_one_changes_nothing():
    visit = upload(Visit(), "x.csv", "a,b\n1,2\n\n3,4\n")
    assert visit.set("reading.header_row", 0).study.data.columns() == ["V1", "V2"]
    assert "Row 3 is empty" in visit.set("reading.header_row", 3).errors[0]
    assert visit.study.analysis.reading.header_row == 0
    assert visit.set("reading.header_row", "").study.data.columns() == ["a", "b"]


def test_what_was_set_aside_comes_back_with_a_click_or_an_option():
    visit = upload(Visit(), "x.csv", ",a,b\n1,x,2\n2,y,4\n3,z,6\n,Total,12\n")
    assert visit.study.data.frame.shape == (3, 2)
    assert visit.click("Keep as data").study.data.frame.shape == (4, 3)
    assert visit.set("reading.last_row", "3").study.data.frame.shape == (2, 2)
    assert visit.set("reading.skip_columns", ["a"]).study.data.columns() == ["V1", "b"]
    assert visit.set("reading.first_row", "3").study.data["b"].tolist() == [4]
    assert "must come after" in visit.set("reading.header_row", 1).set("reading.first_row", "1").errors[0]


def test_an_option_that_breaks_the_recipe_can_be_taken_back():
    visit = upload(Visit(), "lead.csv", MESSY).click("Treat 999 as missing").set("reading.header_row", 4)
    assert "age" in visit.errors[0]
    assert visit.set("reading.header_row", "").study.data["age"].count() == 4


def test_pasted_cells_and_a_question_about_them():
    visit = Visit()
    visit.app.text_area[0].set_value("id\tpay\n1\t1,250\n2\t2,125")
    assert "could mean 1250 or 1.250" in visit.click("data.read").text
    assert visit.click("It means 1250").study.data["pay"].tolist() == [1250, 2125]
    assert not visit.app.warning


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("a.csv", b"", "empty"), ("a.xlsx", b"%PDF-1.7", "PDF"), ("a.covary", b"PK\x03\x04", "damaged")],
)
def test_a_bad_file_leaves_the_analysis_open(name, content, cause):
    visit = upload(Visit("fev"), name, content)
    assert cause in visit.errors[0]
    assert (visit.study.source, visit.study.analysis) == (FEV.data, FEV.analysis)
    assert not visit.click("data.dismiss").errors


def test_a_refused_file_can_be_tried_in_another_encoding():
    visit = upload(Visit(), "a.csv", "名前,体重\n太郎,70\n".encode("cp932"))
    assert "encoding" in visit.errors[0]
    assert visit.set("retry.encoding", "cp932").study.data.columns() == ["名前", "体重"]
    assert not visit.errors


def test_a_project_opens_and_the_earlier_work_is_kept():
    visit = upload(Visit("birthwt"), "renamed.zip", save_project(FEV.data, FEV.analysis))
    assert (visit.study.source, visit.study.analysis) == (FEV.data, FEV.analysis)
    assert visit.click("Back to birthwt").study.source.name == "birthwt"


def test_a_project_without_data_runs_on_the_open_file():
    analysis = replace(FEV.analysis, recipe=(SetMissing("age", (3.0,)),))
    visit = upload(Visit(), "new.csv", FEV.path.read_bytes())
    upload(visit, "a.covary", save_project(None, analysis))
    assert (visit.study.source.name, visit.study.analysis) == ("new.csv", analysis)


def test_a_project_without_data_waits_for_a_file_that_fits():
    visit = upload(Visit("birthwt"), "a.covary", save_project(None, FEV.analysis))
    assert "does not fit" in visit.text
    assert "needs fev" in upload(visit, "other.csv", "smoke,age\n1,2\n").errors[0]
    assert visit.study.source.name == "birthwt"
    assert upload(visit, "new.csv", FEV.path.read_bytes()).study.analysis == FEV.analysis
    assert visit.workspace.waiting is None


def test_a_waiting_project_can_be_left_behind():
    visit = upload(Visit(), "a.covary", save_project(None, FEV.analysis))
    upload(visit, "other.csv", "x\n1\n").click("without the saved analysis")
    assert (visit.study.source.name, visit.study.analysis) == ("other.csv", Analysis())


def test_na_can_be_made_a_category_again():
    visit = upload(Visit(), "a.csv", "y,blood type,site\n1,rare,a\n2,NA,\n3,common,NA\n4,NA,b\n")
    assert "Make “NA” a category of site, with its 1 other missing cell" in [
        button.label.replace("\\", "").replace("\u2060", "") for button in visit.app.button
    ]
    visit.click("category of blood type")
    assert visit.study.data["blood type"].tolist() == ["rare", "NA", "common", "NA"]
    assert visit.study.data["site"].isna().sum() == 2


def test_a_click_during_a_read_does_not_lose_the_file(monkeypatch):
    calls, read = [], intake.read_file

    def interrupted(*arguments, **options):
        calls.append(options)
        return read(*arguments, **options) if calls[1:] else st.rerun()

    monkeypatch.setattr(intake, "read_file", interrupted)
    assert "lead.csv: 5 rows" in upload(Visit(), "lead.csv", MESSY).text
    assert len(calls) == 2


def test_a_project_over_the_limit_is_refused_on_the_page(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 2000)
    assert "the limit is 2,000. Save it without the data" in Visit("fev").click("save").errors[0]


def test_explore_says_which_columns_are_still_in_doubt():
    visit = upload(Visit(), "lead.csv", MESSY)
    assert visit.app.warning[0].value.startswith("lead")
    assert "Odd cells keep lead from being used. Some values look wrong in age." in visit.go("explore").text
