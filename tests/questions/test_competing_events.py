"""A status with more than two endings, in one column or in two, is asked about before any risk is given."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.data.steps import RenameLevels
from engine.model.formula import parse_formula
from engine.prepare.renaming import with_recipe
from engine.roles import in_family, with_status
from tests.questions.test_questions import after, asked, study_of
from ui.views.data.prepare import traced
from ui.views.data.questions import open_questions
from ui.views.model.crude_curves import by_group

MGUS = cv.example("mgus").frame
ENDING = MGUS["first_event"].astype(str)
# As R's mgus2 has them. Everyone who progressed is here taken to die a year later.
TWO_COLUMNS = pd.DataFrame(
    {
        "sex": MGUS["sex"],
        "ptime": MGUS["months"],
        "pstat": 1 * (ENDING == "progression"),
        "futime": MGUS["months"] + 12 * (ENDING == "progression"),
        "death": 1 * (ENDING != "censored"),
    }
)


def coded(censored, event, competing, name="status"):
    codes = ENDING.map({"censored": censored, "progression": event, "death": competing})
    return study_of(MGUS[["sex", "months"]].assign(**{name: codes}), f"Surv(months, {name}) ~ sex")


def labels(study):
    return [answer.label for answer in open_questions(study)[0].answers]


def women_by_360_months(study):
    assert not asked(study)
    return 100 * by_group(replace(study, analysis=replace(study.analysis, exposure="sex"))).curves[0].risk_by(
        360
    )


@pytest.mark.parametrize(
    ("codes", "answers"),
    [
        ((0, 1, 2), ["1 is the event", "0 is censored; 2 competes"]),
        ((2, 1, 3), ["1 is the event", "2 is censored; 3 competes"]),
        (
            ("Alive", "Cancer", "Non-cancer"),
            ["“Cancer” is the event", "“Alive” is censored; “Non-cancer” competes"],
        ),
    ],
)
def test_three_values_ask_for_the_event_and_then_the_censoring(codes, answers):
    study = coded(*codes)
    assert asked(study) == ["Which value of status is the event?"]
    assert women_by_360_months(after(study, *answers)) == pytest.approx(15.7, abs=0.05)


def test_any_code_can_be_the_event_and_nothing_need_compete():
    study = after(coded(1, 0, 2, "CNSR"), "0 is the event")
    assert labels(study)[0] == "1 or 2 is censored; nothing competes"
    assert "Nobody is censored; 1 or 2 competes" in labels(study)
    assert after(study, labels(study)[0]).fit.response.competing is None
    assert not asked(after(coded(0, 1, 2), "1 or 2 is the event"))


def test_two_named_events_leave_nobody_censored():
    frame = MGUS[ENDING != "censored"].assign(end=ENDING.map({"progression": "died", "death": "discharged"}))
    study = study_of(frame, "Surv(months, end) ~ sex")
    assert labels(study) == [
        "Nobody is censored; “discharged” competes",
        "“discharged” is censored; nothing competes",
    ]
    assert study.fit.response.competing_events == ("discharged",)
    assert not asked(after(study, labels(study)[0])) and not asked(after(study, labels(study)[1]))
    for other in ("no relapse", "progression-free", "Ongoing", "None"):
        assert not asked(study_of(frame.replace({"end": {"discharged": other}}), "Surv(months, end) ~ sex"))


def test_many_causes_are_not_guessed_in_silence():
    status = np.where(ENDING == "death", 2 + np.arange(len(MGUS)) % 20, ENDING == "progression")
    fit = cv.fit(MGUS.assign(cause=status), "Surv(months, cause) ~ sex", event=1)
    assert fit.notes[0].startswith("Which value of cause means censored")


def test_deaths_in_another_column_are_noticed():
    study = after(study_of(TWO_COLUMNS, "ptime ~ sex"), "Yes, and pstat says how it ended")
    assert study.fit.notes[0].startswith("Does death compete with pstat? In 860 of the 1,269 rows")
    competing = after(study, "Yes, death competes")
    assert competing.fit.response.competing.sum() == 860
    assert competing.fit.estimates == pytest.approx(study.fit.estimates)
    assert women_by_360_months(competing) == pytest.approx(15.7, abs=0.05)
    assert not asked(after(study, "No, take them as censored"))
    assert not asked(study_of(TWO_COLUMNS, "Surv(futime, death) ~ sex"))


def test_a_later_or_unknown_death_leaves_a_row_censored():
    dead = np.flatnonzero(ENDING == "death")
    frame = TWO_COLUMNS.assign(death=TWO_COLUMNS["death"].map({0: "no", 1: "yes"}))
    frame.iloc[dead[:40], 3] += 5
    frame.iloc[dead[40:45], 4] = None
    fit = after(study_of(frame, "Surv(ptime, pstat) ~ sex"), "Yes, death competes").fit
    assert (fit.n, fit.response.competing.sum()) == (1384, 815)


def test_a_fuller_status_is_offered():
    study = study_of(MGUS.assign(pcm=TWO_COLUMNS["pstat"]), "Surv(months, pcm) ~ sex")
    study = after(study, "Yes, use first_event", "“censored” is censored; “death” competes")
    assert study.model.event == ("progression",) and study.fit.response.competing_events == ("death",)


def test_the_answer_follows_the_model_and_goes_with_its_status():
    study = cv.Study(cv.example("mgus"), cv.EXAMPLES["mgus"].analysis)
    analysis, data = study.analysis, study.data
    assert in_family(data, in_family(data, analysis, "fine_gray"), "cox") == analysis
    assert with_status(analysis, "sex").model.censored is None

    def typed(left):
        return parse_formula(f"{left} ~ age", data.columns(), analysis.model).censored

    assert typed('Surv(months, first_event == "death")') == ("censored",)
    assert typed('Surv(months, first_event == "censored")') is typed("Surv(months, sex)") is None
    renamed = with_recipe(analysis, (RenameLevels("first_event", (("censored", "well"),)),), traced(study))
    assert replace(study, analysis=renamed).fit.response.competing_events == ("death",)
