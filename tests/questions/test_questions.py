"""A model that the data cast doubt on is held by a question, whose answers lead to R's result."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.analysis import Analysis
from engine.data.dataset import as_dataset
from engine.data.read import read_table
from engine.errors import CovaryError
from engine.examples import DESIGN_EXAMPLES, EXAMPLES
from engine.families import suggested_family
from engine.fitting import fit
from engine.inference.pairwise import trend_test
from engine.model.formula import parse_formula
from engine.model.spec import ModelSpec, Variable
from engine.prepare import Compute, Confirm, Cut, FilterExpression, OrderLevels, Rescale, SetType, apply_steps
from engine.project import open_project, save_project
from engine.questions.asking import questions
from engine.study import Study
from tests.driving import Visit
from tests.support import TESTS
from ui.export.command import write_export
from ui.export.sections import TOPICS
from ui.views.data.questions import answered, open_questions
from ui.views.explore import table_one

LOG_HAZARD_RATIO = -0.624882
WORDS, CNSR, NO_TIME = (
    read_table(TESTS / "questions" / f"{name}.csv")
    for name in ("ordered-words", "cnsr-flag", "time-missing-if-censored")
)
LIPIDS = read_table(TESTS / "questions" / "units-row-with-na.xlsx")


def study_of(data, formula, *recipe, **choices):
    data = as_dataset(data)
    prepared = apply_steps(data, recipe)
    model = parse_formula(formula, prepared.columns())
    model = replace(model, family=suggested_family(prepared, model))
    return Study(data, Analysis(recipe=recipe, model=model, **choices))


def asked(study):
    return [question.text for question in open_questions(study)]


def after(study, *labels):
    for label in labels:
        answers = {answer.label: answer for answer in open_questions(study)[0].answers}
        study = replace(study, analysis=answered(study, answers[label]))
    return study


def slope(model):
    return model.coefficients["estimate"].iloc[-1]


def with_status(name, event, censored):
    return CNSR.frame.drop(columns="CNSR").assign(**{name: np.where(CNSR["CNSR"] == 0, event, censored)})


def test_ordered_words_and_bands_give_the_right_trend():
    assert WORDS["bmi"].cat.categories.tolist() == ["<25", "25-29.9", ">=30"]
    assert trend_test(fit(WORDS, "sbp ~ intake"), "intake").slope.estimate == pytest.approx(
        4.751474, abs=1e-6
    )


def test_initials_join_their_words_beside_another_answer():
    data = read_table(TESTS / "questions" / "long-units.xlsx")
    assert data["Smoker"].value_counts().to_dict() == {"Yes": 33, "No": 22, "Former": 5}
    assert fit(data, "eGFR ~ Smoker", reference={"Smoker": "yes"}).names[1:] == [
        "Smoker[No]",
        "Smoker[Former]",
    ]


@pytest.mark.parametrize(
    "status",
    [
        ("status", 1, 0),
        ("status", "Relapse", "Remission"),
        ("status", "Non-survivor", "Survivor"),
        ("status", "Checked", "Unchecked"),
        ("status", "Cases", "Controls"),
        ("status", "ja", "nein"),
        ("censoring", "dead", "alive"),
    ],
)
def test_values_that_name_the_event_need_no_question(status):
    model = fit(with_status(*status), f"Surv(AVAL, {status[0]}) ~ arm")
    assert slope(model) == pytest.approx(LOG_HAZARD_RATIO, abs=1e-6) and not model.notes


@pytest.mark.parametrize(
    ("status", "label"),
    [
        (("CNSR", 0, 1), "0"),
        (("isAlive", "no", "yes"), "“no”"),
        (("cens", 1, 0), "1"),
        (("status", 1, 2), "1"),
        (("status", "gestorben", "lebt"), "“gestorben”"),
        (("status", "A", "N"), "“A”"),
    ],
)
def test_otherwise_the_event_is_asked_once(status, label):
    name = status[0]
    study = study_of(with_status(*status), f"Surv(AVAL, {name}) ~ arm")
    assert asked(study) == [f"Which value of {name} is the event?"]
    assert study.fit.notes[0].startswith(asked(study)[0])
    study = after(study, f"{label} is the event")
    for model in (study.model, replace(study.model, event=())):
        again = replace(study, analysis=study.analysis.with_model(model))
        assert slope(again.fit) == pytest.approx(LOG_HAZARD_RATIO, abs=1e-6)
        assert not asked(again) and not again.fit.notes


def test_in_python_a_censoring_flag_is_taken_the_right_way_round_with_a_note():
    model = fit(CNSR, "Surv(AVAL, CNSR) ~ arm")
    assert slope(model) == pytest.approx(LOG_HAZARD_RATIO, abs=1e-6)
    assert "take 0 as the event" in model.notes[0]
    assert not fit(CNSR, "Surv(AVAL, CNSR) ~ arm", event=0).notes
    assert fit(CNSR, "CNSR ~ arm").response.event == ("1",)


def test_a_chosen_event_holds_when_a_time_at_risk_is_added():
    model = fit(CNSR, "CNSR ~ arm + offset(log(AVAL))", "poisson", event=0)
    assert model.response.y.tolist() == (CNSR["CNSR"] == 0).tolist()


def test_the_time_of_the_censored_rows_is_found_in_another_column():
    study = study_of(NO_TIME, "Surv(days_to_death, vital) ~ arm")
    assert asked(study) == ["Where is the follow-up time of the censored rows?"]
    assert "days_to_death is missing in all" in study.fit.notes[0]
    mended = after(study, "It is in last_contact")
    assert slope(mended.fit) == pytest.approx(LOG_HAZARD_RATIO, abs=1e-6) and not asked(mended)
    assert not asked(after(study, "Leave those rows out"))
    other_way = after(study_of(NO_TIME, "Surv(last_contact, vital) ~ arm"), "It is in days_to_death")
    assert slope(other_way.fit) == pytest.approx(slope(mended.fit))


def test_a_covariate_that_only_the_events_have_can_be_removed():
    frame = with_status("dead", 1, 0).assign(age_at_death=(CNSR["AVAL"] / 7).where(CNSR["CNSR"] == 0))
    study = after(study_of(frame, "Surv(AVAL, dead) ~ arm + age_at_death"), "Remove age_at_death")
    assert study.fit.n == 160 and not asked(study)


def test_a_start_that_only_the_events_have_is_not_offered_for_removal():
    frame = with_status("dead", 1, 0).assign(entry=(CNSR["AVAL"] / 7).where(CNSR["CNSR"] == 0))
    (question,) = open_questions(study_of(frame, "Surv(entry, AVAL, dead) ~ arm"))
    assert [answer.label for answer in question.answers] == ["Leave those rows out"]


def test_a_status_that_is_empty_without_the_event():
    study = after(study_of(with_status("dead", 1, np.nan), "Surv(AVAL, dead) ~ arm"), "Empty means no event")
    assert slope(study.fit) == pytest.approx(LOG_HAZARD_RATIO, abs=1e-6) and not asked(study)


def test_a_follow_up_time_as_a_plain_outcome():
    study = study_of(CNSR, "AVAL ~ arm")
    timed = after(study, "Yes, and CNSR says how it ended", "0 is the event")
    assert slope(timed.fit) == pytest.approx(LOG_HAZARD_RATIO, abs=1e-6) and not asked(timed)
    assert not after(study, "No, it is a plain measurement").fit.notes
    assert not asked(study_of(CNSR.frame.rename(columns={"AVAL": "reaction_time"}), "reaction_time ~ arm"))


def test_small_whole_numbers_are_categories_or_a_quantity():
    study = study_of(WORDS, "sbp ~ race")
    assert after(study, "Categories").fit.names[1:] == ["race[2]", "race[3]"]
    quantity = after(study, "A quantity")
    assert slope(quantity.fit) == slope(study.fit) and not quantity.fit.notes
    assert not asked(study_of(WORDS, "sbp ~ factor(race)"))
    assert asked(study_of(WORDS, "sbp ~ intake", exposure="intake", mediators=("race",))) == asked(study)


def test_both_999s_are_asked_about():
    study = study_of(LIPIDS, "TG ~ Age")
    assert asked(study) == [f"In {name}, does 999 mean that the value is missing?" for name in ("TG", "Age")]
    study = after(study, "It is a real value", "Treat 999 as missing")
    assert (study.fit.n, study.fit.response.y.max(), asked(study)) == (59, 999, [])
    assert any("1902-09-25 (the number 999" in note for note in LIPIDS.notes)


def test_a_doubt_and_its_fix_reach_the_columns_made_from_it():
    recipe = (Rescale("Age", "z", "standardise"), Cut("z", "half", groups=2), FilterExpression("ID > 0"))
    study = after(study_of(LIPIDS, "ID ~ half", *recipe), "Treat 999 as missing")
    assert study.fit.n == 59 and study.data["z"].max() < 2 and not asked(study)


def test_answers_are_saved_and_hold_only_for_what_was_asked():
    study = after(study_of(LIPIDS, "ID ~ Age"), "It is a real value")
    project = open_project(save_project(study.source, study.analysis))
    assert not asked(Study(project.data, project.analysis))
    other = Compute("Age", "if_else(ID == 1, -9, Age)", overwrite=True)
    assert asked(replace(study, analysis=study.analysis.with_step(other)))
    with pytest.raises(CovaryError, match="no fact named"):
        apply_steps(LIPIDS, [Confirm("Age", "anything")])


def test_saving_does_not_answer_the_question_of_the_event():
    study = study_of(CNSR, "Surv(AVAL, CNSR) ~ arm")
    project = open_project(save_project(study.source, study.analysis))
    assert asked(Study(project.data, project.analysis)) == asked(study) != []


def test_the_examples_and_hers_raise_no_question(shared):
    assert not any(open_questions(Study(each.data, each.analysis)) for each in EXAMPLES.values())
    plain = (each.data for name, each in EXAMPLES.items() if name not in DESIGN_EXAMPLES)
    for data in (*plain, read_table(shared / "hers.dta")):
        frame = data.frame.assign(y=np.sin(data.frame.index))
        model = ModelSpec(Variable("y")).adding(*data.columns("numeric", "factor"))
        assert questions(replace(data, frame=frame), model) == (), data.name


def test_ratings_coded_from_one_to_five_are_asked_about(shared):
    study = study_of(read_table(shared / "hers.csv"), "glucose ~ physact + globrat + age")
    assert asked(study) == [
        f"Is {name} a set of categories or a quantity?" for name in ("physact", "globrat")
    ]


@pytest.mark.parametrize("name", ["PFSCNSR", "oscens", "OSCENSOR"])
def test_a_censoring_flag_is_known_within_a_longer_name(name):
    study = study_of(CNSR.frame.rename(columns={"CNSR": name}), f"Surv(AVAL, {name}) ~ arm")
    assert asked(study) == [f"Which value of {name} is the event?"]


def test_simulated_measurements_and_counts_seldom_raise_one():
    random, columns = np.random.default_rng(1), {}
    for place in range(100):
        mean = 10 ** random.uniform(1, 3)
        columns[f"a{place}"] = random.normal(mean, mean / 4, 200).round(place % 2)
        columns[f"b{place}"] = random.lognormal(np.log(mean), 0.7, 200).round(place % 2)
        columns[f"c{place}"] = random.poisson(random.uniform(0.2, 6), 200)
    data = as_dataset(pd.DataFrame(columns))
    assert len(questions(data, ModelSpec(Variable("a1")).adding(*data.columns()[4:]))) <= 3


def test_a_report_without_a_browser_leads_with_the_question(tmp_path):
    study = study_of(CNSR, "Surv(AVAL, CNSR) ~ arm")
    analysis = replace(study.analysis, settings={"report.left_out": ("explore", "residuals", "influence")})
    (tmp_path / "p.covary").write_bytes(save_project(CNSR, analysis))
    for name, first in (("r.html", "<h2"), ("r.R", "read.csv")):
        said = list(write_export(str(tmp_path / "p.covary"), tmp_path / name, None))
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert said[0].startswith(asked(study)[0]) and text.index(asked(study)[0]) < text.index(first)


def test_every_page_waits_for_the_answer_and_undo_asks_again():
    study = study_of(CNSR, "Surv(AVAL, CNSR) ~ arm", exposure="arm")
    visit = Visit(CNSR, study.analysis)
    for page in ("confounding", "report", "report/scripts", "model"):
        assert asked(study)[0] in visit.go(page).text and "hazard ratio" not in visit.text.lower()
    assert "hazard ratio" in visit.click("0 is the event").text.lower() and asked(study)[0] not in visit.text
    assert "“0” is the event" in visit.go("prepare").text
    assert asked(study)[0] in visit.go("model").click("undo").text


@pytest.mark.parametrize(
    ("page", "key"),
    [("confounding/stratified", "stratified.by"), ("interactions/subgroups", "subgroups.columns")],
)
def test_a_page_asks_about_the_columns_that_it_adds(page, key):
    study = study_of(LIPIDS, "ID ~ Smoker", exposure="Smoker")
    study = replace(study, analysis=replace(study.analysis, settings={key: ("Age",)}))
    question, visit = "In Age, does 999 mean", Visit(LIPIDS, study.analysis)
    assert question not in visit.go("model").text and question in visit.go(page).text
    assert question in TOPICS[page.partition("/")[2]].view(study)[0].text
    assert question not in visit.click("Treat 999 as missing").text


def test_table_one_states_a_doubt_about_its_columns():
    study = Study(LIPIDS, Analysis(settings={"explore.table.columns": ("ID", "TG")}))
    assert table_one.report(study)[0].text.startswith("In TG, does 999 mean")


def test_leaving_a_doubt_on_the_data_page_answers_it_for_the_model():
    visit = Visit(LIPIDS, study_of(LIPIDS, "ID ~ Age", SetType("CRP", "factor")).analysis)
    warnings = len(visit.app.warning)
    while any(button.label == "It is a real value" for button in visit.app.button):
        visit.click("It is a real value")
    assert len(visit.app.warning) == warnings - 3
    assert "999" not in visit.go("model").text and "Taken together" in visit.text


def test_an_order_that_only_the_alphabet_gave_is_asked_about():
    frame = pd.DataFrame({"smoke": ["Never", "Heavy", "Occas", "Regul"] * 15, "x": np.arange(60.0) % 7 / 3})
    model = replace(parse_formula("smoke ~ x"), family="ordinal")
    study = Study(as_dataset(frame), Analysis(model=model))
    assert asked(study) == ["Is this the order of smoke?"]
    assert asked(after(study, "Yes, that is the order")) == []
    step = OrderLevels("smoke", ("Never", "Occas", "Regul", "Heavy"))
    assert asked(replace(study, analysis=study.analysis.with_step(step))) == []
    visit = Visit(study.source, study.analysis, "model").set("question.order.smoke", list(step.levels))
    assert visit.click("Use this order").study.fit.response.categories == step.levels
    grades = frame.assign(smoke=["none", "mild", "moderate", "severe"] * 15)
    assert asked(replace(study, source=as_dataset(grades))) == []
