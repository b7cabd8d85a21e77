"""The lessons and case studies as a teacher meets them."""

import socket
from dataclasses import replace

import pytest

from engine.examples import EXAMPLES
from engine.study import Study
from tests.driving import Visit
from ui.markdown import literal
from ui.panels.lessons import handed_out
from ui.views.classroom.cases import CASES
from ui.views.classroom.lesson import Choice, Slider
from ui.views.classroom.lessons import LESSONS
from ui.views.classroom.walk import WALK
from ui.views.plotly_chart import plotly_figure


def address(visit):
    return {
        key: value[0] if isinstance(value, list) else value for key, value in visit.app.query_params.items()
    }


@pytest.mark.parametrize("lesson", LESSONS.values(), ids=list(LESSONS))
def test_a_lesson_draws_at_both_ends_of_its_sliders_and_its_sample_can_be_fitted(lesson):
    assert 2 <= sum(isinstance(knob, Slider) for knob in lesson.knobs) <= 3
    for end, revealed in ((0, False), (-1, True)):
        ends = {
            k.key: list(k.options)[end] if isinstance(k, Choice) else str((k.low, k.high)[end])
            for k in lesson.knobs
        }
        shown = lesson.view(revealed, **lesson.read(ends))
        assert all(plotly_figure(chart)["data"] or chart.marks for chart in shown.figure.charts)
        assert "nan" not in shown.answer.split() and all("–" not in each.estimate for each in shown.estimates)
        assert Study(shown.data, shown.analysis).fit.n == len(shown.data.frame)


def test_the_address_holds_the_settings():
    visit = Visit(page="lessons")
    assert "1. Confounding" in visit.text and "Complete confounding" not in visit.text
    visit.set("lesson.confounding.effect", -4).click("lesson.draw").click("lesson.reveal")
    assert address(visit) == {"lesson": "confounding", "effect": "-4", "seed": "2", "answer": "1"}
    assert "The sign reverses" in visit.text and "True value −4.0" in visit.text
    assert Visit(page="lessons", query=address(visit)).text == visit.text
    assert address(visit.click("lesson.next")) == {"lesson": "covariate"}


def test_the_address_to_hand_out_hides_the_answer_and_is_one_that_students_can_reach():
    visit = Visit("fev", page="lessons", query={"lesson": "collinearity", "rows": "100", "answer": "1"})
    assert visit.app.code[0].value.endswith("?lesson=collinearity&rows=100")
    local, named = "http://localhost:8501/lessons", "https://stats.example.org/lessons"
    assert "Only this computer" in handed_out(local, "127.0.0.1", True)[1]
    assert handed_out(local, "0.0.0.0", True) == (f"http://{socket.gethostname()}:8501/lessons", "")
    assert handed_out(local, "0.0.0.0", False) == (local, "")
    assert handed_out(named, "127.0.0.1", True) == (named, "")


def test_the_command_to_let_a_room_in_can_be_copied(monkeypatch):
    monkeypatch.setattr("ui.panels.lessons.handed_out", lambda url, *_: (url, "Only this computer."))
    assert Visit(page="lessons").app.code[1].value == "covary --host 0.0.0.0"
    assert literal("covary --host a@b.c x >= 1 a -> b :x: http://h").isascii()


def test_a_damaged_address_gives_a_lesson():
    damaged = {"rows": "1e99", "correlation": "nan", "seed": "-3"}
    assert LESSONS["collinearity"].read(damaged) == {"rows": 500, "correlation": 0.95, "seed": 0}
    assert LESSONS["dummies"].read({"model": "other", "centre": "7.4", "ratio": "x"})["centre"] == 7
    assert "1. Confounding" in Visit(page="lessons", query={"lesson": "none", "gap": ""}).text


def test_analysing_a_sample_keeps_the_users_work():
    visit = Visit("birthwt", page="lessons").click("lesson.analyse")
    assert visit.study.source.name == "confounding lesson" and "Crude" in visit.text
    assert visit.click("Back to birthwt").study.analysis == EXAMPLES["birthwt"].analysis


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        (
            "fev",
            {
                0: "0.711",
                2: "to −0.209",
                4: "439 children",
                5: "0.0344 to 0.0242",
                6: "5.2% lower (0.6% to 9.6%)",
            },
        ),
        ("whickham", {0: "24% of the smokers had died, and 31%", 2: "1.52", 3: "gives 1.52 too"}),
        ("framing", {0: "0.418", 2: "55.8%"}),
    ],
)
def test_the_steps_quote_the_known_figures(name, figures):
    texts = [step.text(CASES[name].study(place)) for place, step in enumerate(CASES[name].steps)]
    assert all(figure in texts[place] for place, figure in figures.items())


def test_a_walk_goes_from_page_to_page_and_keeps_the_users_work():
    visit, steps = Visit("birthwt", page="lessons/cases").click("case.whickham"), CASES["whickham"].steps
    for place, step in enumerate(steps):
        assert visit.app.session_state["_page"] == step.page.partition("/")[0] and not visit.errors
        assert f"Step {place + 1} of {len(steps)}: {step.title}" in visit.text
        visit.go(step.page).click("guide.next")
    assert visit.study[WALK] is None and "Case studies" in visit.text
    assert [work.now.source.name for work in visit.workspace.works[1:]] == ["birthwt"]


def test_edits_during_a_walk_can_be_had_back_and_leaving_keeps_the_step():
    visit = Visit(page="lessons/cases").click("case.fev").go("model").set("confounders", ["sex"])
    visit.click("guide.next").go("explore").click("guide.leave")
    assert "Step 2" not in visit.text and visit.study.model == CASES["fev"].study(1).model
    assert visit.click("undo").study.model.predictors == ("smoke", "sex")


def test_a_walk_does_not_follow_an_analysis_to_other_data():
    study = CASES["fev"].study(0)
    other = replace(study.source, frame=study.source.frame.head(300))
    assert "Step 1" not in Visit(other, study.analysis).text


def test_a_step_opens_its_own_part_after_the_user_has_changed_something():
    visit = Visit(page="lessons/cases").click("case.whickham.2").go("confounding")
    assert "Pooled over strata" in visit.set("stratified.weights", "size").text
    assert "Pooled over strata" not in visit.click("guide.next").go("confounding").text
