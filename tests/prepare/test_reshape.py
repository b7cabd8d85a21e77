"""Wide to long, long to wide and carrying, against R's reshape and by their refusals."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.analysis import Analysis
from engine.data import limits
from engine.data.dataset import as_dataset
from engine.data.numbering import file_rows, origin
from engine.data.steps import CarryValues, DropRows, FilterRows, SetMissing, ToLong, ToWide
from engine.diagnostics.independence import check_independence
from engine.model.formula import parse_formula
from engine.portable import source_columns
from engine.prepare import stubs, suggestions
from engine.prepare.lineage import origins, with_fix
from engine.study import Study
from tests.driving import Visit
from tests.export.running import runner
from tests.prepare.test_prepare_page import add, fill
from tests.support import TESTS
from ui.export.sections import TOPICS

R = json.loads((TESTS / "r" / "reshape.json").read_text())
R = {name: as_dataset(pd.DataFrame(table)) for name, table in R.items()}
TIMES = (0.0, 4.0, 12.0)
LONG = ToLong("id", "time", TIMES, tuple((x, (f"{x}_0", f"{x}_4", f"{x}_12")) for x in ("sbp", "pain")))
WIDE = ToWide("id", "time", TIMES, ("sbp", "pain"))


def plainly(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def same_table(found, wanted):
    keys = [name for name in ("id", "time") if name in wanted]
    assert plainly(found.sort_values(keys)) == plainly(wanted.sort_values(keys))


def test_both_directions_equal_r():
    same_table(cv.apply_steps(R["wide"], [LONG]).frame, R["long"].frame)
    same_table(cv.apply_steps(R["ragged"], [WIDE]).frame, R["again"].frame)


def test_what_describes_a_column_survives_both_directions():
    order = ("severe", "mild", "moderate")
    recipe = [cv.OrderLevels(f"pain_{t}", order) for t in (0, 4, 12)]
    recipe += [cv.SetLabel(f"sbp_{t}", f"Systolic pressure at week {t}", "mmHg") for t in (0, 4, 12)]
    wide = cv.apply_steps(R["wide"], [*recipe, cv.SetLabel("age", "Age", "years")])
    wide = replace(
        wide, codes={f"pain_{t}": dict(zip(order, (3.0, 1.0, 2.0), strict=True)) for t in (0, 4, 12)}
    )
    long = cv.apply_steps(wide, [LONG])
    assert [long.title(x) for x in ("sbp", "age")] == ["Systolic pressure (mmHg)", "Age (years)"]
    assert (tuple(long["pain"].cat.categories), long.codes) == (order, {"pain": wide.codes["pain_0"]})
    back = cv.apply_steps(long, [WIDE])
    pd.testing.assert_frame_equal(back.frame.set_axis(wide.frame.index), wide.frame)
    assert (back.title("sbp_4"), back.codes) == ("Systolic pressure, time 4 (mmHg)", wide.codes)


def test_a_label_loses_only_its_time():
    wide = as_dataset(pd.DataFrame({"a": [1], "b": [2]}))
    wide = replace(wide, labels={"a": "LDL (mg/dl)", "b": "year 1 LDL (mg/dl)"})
    step = ToLong("id", "t", (0, 1), (("x", ("a", "b")),), numbered=True)
    assert cv.apply_steps(wide, [step]).labels == {"x": "LDL (mg/dl)"}


def test_levels_that_only_some_times_have_keep_their_natural_order():
    wide = pd.DataFrame({"a": ["mild", "severe"], "b": ["mild", "moderate"], "c": np.nan})
    long = cv.apply_steps(wide, [ToLong("id", "t", (1, 2, 3), (("x", ("a", "b", "c")),), numbered=True)])
    assert list(long["x"].cat.categories) == ["mild", "moderate", "severe"]


@pytest.mark.parametrize(
    ("names", "time", "times", "measures"),
    [
        ("Week 12 SBP|Baseline SBP|Week 4 SBP|Week 4 HR|Week 12 HR", "week", (0, 4, 12), ["SBP", "HR"]),
        ("sbp_10|sbp_1|sbp_2|hba1c_1|hba1c_2|hba1c_10", "time", (1, 2, 10), ["sbp", "hba1c"]),
        ("LDL|LDL1|BMI|BMI1", "time", (0, 1), ["LDL", "BMI"]),
        ("q1_t1|q1_t2|q2_t1|q2_t2|item1|item2|item3", "time", (1, 2), ["q1", "q2"]),
        ("pain_post|pain_pre", "time", ("pre", "post"), ["pain"]),
        ("wt_6m (kg)|wt_12m (kg)", "month", (6, 12), ["wt"]),
        ("crpDay1|crpDay3", "day", (1, 3), ["crp"]),
        ("Month 3 FEV1|Week 2 FEV1|Baseline FEV1", "time", ("baseline", "week 2", "month 3"), ["FEV1"]),
        ("vit_d_1|vit_d_2", "time", (1, 2), ["vit_d"]),
        ("Visit 1|Visit 2", "visit", (1, 2), ["value"]),
    ],
)
def test_measurements_and_times_are_found_in_names(names, time, times, measures):
    data = as_dataset(pd.DataFrame(1.0, [0], ["age", *names.split("|")]))
    found = stubs.find_stubs(data)
    step = stubs.long_step(data, found, stubs.likeliest(found), None)
    assert (step.time, step.times, list(dict(step.measures))) == (time, times, measures)
    assert len(cv.apply_steps(data, [step]).frame) == len(times)


def test_a_row_keeps_its_number_when_other_people_are_filtered_out():
    whole = cv.apply_steps(R["wide"], [LONG])
    part = cv.apply_steps(R["wide"], [FilterRows("arm", "in", ("drug",)), LONG])
    assert plainly(whole.frame.loc[part.frame.index]) == plainly(part.frame)
    assert origin(whole, 123) == "row 12 of the file, time 12"
    assert R["wide"]["id"][file_rows(part, part.frame.index.to_numpy())].tolist() == part["id"].tolist()
    wide = cv.apply_steps(R["ragged"], [WIDE])
    assert R["ragged"]["id"][wide.frame.index].tolist() == wide["id"].tolist()


def changed(name, column, row, value):
    frame = R[name].frame.copy()
    frame.loc[row, column] = value
    return frame


@pytest.mark.parametrize(
    ("data", "step", "message"),
    [
        (changed("wide", "id", 5, R["wide"]["id"][2]), LONG, r"is in 2 rows \(2 and 5\)"),
        (changed("long", "time", 13, 0), WIDE, r"has time 0 in 2 rows \(1 and 13\)"),
        (changed("long", "age", [1, 13], [1, 2]), WIDE, "age differs .* 1 in row 1.* 2 in row 13"),
        (changed("long", "time", 3, np.nan), WIDE, r"time is missing in 1 row \(3\)"),
        (changed("long", "time", 3, 5), WIDE, "time 5 is not among"),
        (R["long"], CarryValues("id", ("sbp",)), "sbp differs within a person"),
        (R["wide"], replace(LONG, time="age"), "would be named age"),
        (R["wide"], replace(LONG, times=(0, 4, 4)), "hold 4 more than once"),
        (R["wide"], replace(LONG, measures=(("x", ("sbp_0", "pain_4", "")),)), "pain_4 holds categories"),
        (R["wide"], replace(LONG, measures=(("x", ("sbp_0", "sbp_0", "")),)), "used more than once"),
        (replace(R["wide"], units={"sbp_0": "mmHg", "sbp_4": "kPa"}), LONG, "sbp_4 is in kPa"),
    ],
)
def test_refusals_name_their_cause(data, step, message):
    with pytest.raises(cv.CovaryError, match=message):
        cv.apply_steps(data, [step])


def test_a_result_past_the_limits_is_refused_before_it_is_made():
    data = as_dataset(pd.DataFrame({"id": np.arange(60_000), "t": np.arange(60_000) % 4500, "x": 1.0}))
    steps = {
        "6,000,000 rows": ToLong("id", "at", tuple(range(100)), (("y", ("x", *[""] * 99)),)),
        "cells": ToWide("id", "t", tuple(range(4500)), ("x",)),
        "columns": ToWide("id", "t", tuple(range(limits.MAX_COLUMNS)), ("x",)),
    }
    tracemalloc.start()
    for message, step in steps.items():
        with pytest.raises(cv.CovaryError, match=f"{message}, and the limit"):
            cv.apply_steps(data, [step])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


def test_fixes_and_other_files_know_what_a_reshaping_reads_and_makes():
    recipe = (LONG, cv.Cut("sbp", "high", (140.0,)))
    model = parse_formula("high ~ time + arm")
    assert set(source_columns(Analysis(recipe=recipe, model=model))) == {"id", "arm", *LONG.stacked}
    assert set(origins(["high"], recipe)) == {"high", "sbp", "sbp_0", "sbp_4", "sbp_12"}
    for fix in (SetMissing("sbp", (999.0,)), DropRows((123,), "Mistyped")):
        assert with_fix(recipe, [fix]) == (LONG, fix, recipe[1])


def test_the_flow_the_report_and_influence_trace_rows_to_the_file():
    recipe = (DropRows((1,), "Withdrew"), LONG, DropRows((123,), "Mistyped"))
    flow = cv.row_flow(R["wide"], recipe)
    assert flow[["removed", "remaining"]].to_numpy().tolist() == [[0, 12], [1, 11], [0, 33], [1, 32]]
    analysis = Analysis(recipe=recipe, model=parse_formula("sbp ~ time + arm"), exposure="arm")
    (table,) = TOPICS["exclusions"].view(Study(R["wide"], analysis))
    assert table.cells["Reason"].tolist()[1:4] == [
        "Withdrew (row 1)",
        "Reshaped to a row for each id and time",
        "Mistyped (row 123 = row 12 of the file, time 12)",
    ]
    text = Visit(R["wide"], analysis, page="influence").click("No, they are independent").text
    assert "of 33 rows" in text and "of the file, time" in text


def test_row_numbers_in_a_step_never_pass_to_other_rows():
    recipe = (LONG, DropRows((11,), "Mistyped"))
    visit = Visit(R["wide"], Analysis(recipe=recipe), page="prepare")
    buttons = ("prepare.remove.0", "prepare.up.1", "prepare.remove.1")
    assert [visit.widget(key).disabled for key in buttons] == [True, True, False]
    fill(visit.click("prepare.edit.0"), by_hand=True, typed="4, 12").click("Save the change")
    assert visit.study.analysis.recipe == recipe and "would then mean other rows" in visit.text


def test_the_person_of_a_reshaping_is_known_to_repeat_whatever_its_name():
    wide = pd.DataFrame({"bird": np.arange(60), "y_0": np.arange(60) % 7, "y_1": np.arange(60) % 11})
    long = cv.apply_steps(wide, [ToLong("bird", "week", (0, 1), (("y", ("y_0", "y_1")),))])
    assert "bird repeats" in check_independence(cv.fit(long, "y ~ week")).finding
    assert suggestions.person_columns(as_dataset(long.frame)) == ["bird"]


def test_the_suggestions_give_each_step_and_its_editor_gives_it_back():
    visit = add(add(Visit(R["wide"], Analysis(), page="prepare"), "to_long"), "to_wide")
    assert visit.study.analysis.recipe == (LONG, WIDE)
    visit = Visit(R["wide"], Analysis(), page="prepare").set("prepare.action", "to_long")
    fill(visit, person="", by_hand=True, typed="before, during, after", measure0_1="").click("Add the step")
    (step,) = recipe = visit.study.analysis.recipe
    assert (step.person, step.times[0], step.measures[0][1]) == ("id_2", "before", ("sbp_0", "", "sbp_12"))
    assert visit.click("prepare.edit.0").click("Save the change").study.analysis.recipe == recipe


def test_a_redcap_export_is_offered_the_carrying_of_its_predictors_only():
    data = cv.read_table(TESTS / "prepare" / "redcap-events.csv")
    visit = Visit(data, Analysis(model=parse_formula("sbp ~ arm + age")), page="model")
    visit.click("Carry the values")
    assert visit.study.analysis.recipe == (CarryValues("record_id", ("arm", "age")),)
    people = data.frame.groupby("record_id")[["sbp", "arm", "age"]].max()
    wanted = cv.fit(people, "sbp ~ arm + age").coefficients
    pd.testing.assert_frame_equal(visit.study.fit.coefficients, wanted)
    with pytest.raises(cv.CovaryError, match="same record_id hold the predictors, carry"):
        cv.fit(data, "sbp ~ arm + age")
    early = Visit(data, Analysis(model=parse_formula("sbp ~ arm")), page="model").click("Carry age too")
    assert early.study.analysis.recipe == visit.study.analysis.recipe
    suggested = add(Visit(data, Analysis(), page="prepare"), "carry_values")
    assert suggested.study.analysis.recipe == visit.study.analysis.recipe


@pytest.mark.parametrize("ending", ["R", "py"])
def test_the_scripts_repeat_the_steps(ending, tmp_path):
    names = {"sbp_0": "Week 0 SBP", "sbp_4": "Week_0_SBP", "id": 'the "id"'}
    awkward = as_dataset(R["wide"].frame.rename(columns=names))
    measures = (("S B P", ("Week 0 SBP", "Week_0_SBP", "")), ("pain", ("", "pain_4", "pain_12")))
    times = ("pre", "mid way", "NA")
    sparse = changed("long", "arm", list(range(13, 37)), None)
    sparse.loc[20, "id"] = np.nan
    studies = {
        "long": (R["wide"], [LONG]),
        "again": (R["ragged"], [WIDE]),
        "carried": (as_dataset(sparse), [CarryValues("id", ("arm", "age"))]),
        "awkward": (
            awkward,
            [
                DropRows((2,), "Withdrew"),
                ToLong("no.", "the time", times, measures, numbered=True),
                DropRows((11, 123), "Mistyped"),
                ToWide("no.", "the time", times, ("S B P", "pain")),
                cv.Compute("fall", "`S B P_pre` - `S B P_mid way`"),
            ],
        ),
    }
    studies = {name: Study(data, Analysis(recipe=tuple(recipe))) for name, (data, recipe) in studies.items()}
    run = runner(tmp_path, studies, ending)
    for name, study in studies.items():
        found, wanted = run(name)["d"], study.data.frame
        wanted = wanted[["fall", "pain_NA", "age"]] if name == "awkward" else wanted
        assert list(map(int, found.index)) == wanted.index.tolist()
        assert plainly(found[wanted.columns]) == plainly(wanted)
        if name in R:
            same_table(found, R[name].frame)
