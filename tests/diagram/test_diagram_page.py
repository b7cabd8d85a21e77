"""The diagram beside an analysis: its start, its edits, its drawing and its cautions."""

import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import engine as cv
from engine.diagram.notation import parse_diagram
from engine.diagram.study import diagram_of, not_confounders, with_adjustment
from engine.examples import EXAMPLES
from tests.driving import Visit
from tests.support import ROOT, from_r
from ui.views.chart import Arrow, Text
from ui.views.diagram import verdict as views
from ui.views.diagram.drawing import Box, drawing, narrowest

FEV = EXAMPLES["fev"]


def test_the_first_diagram_restates_the_roles():
    analysis = replace(FEV.analysis, precision=("sex",), mediators=("height",))
    analysis = analysis.with_model(analysis.model.adding("sex"))
    expected = parse_diagram("smoke -> fev; age -> {smoke fev}; sex -> fev; smoke -> height -> fev")
    assert diagram_of(analysis) == expected
    assert cv.adjustment_sets(diagram_of(replace(analysis, design="randomised")), "smoke", "fev") == [set()]
    assert not_confounders(analysis) == {}
    assert not_confounders(replace(analysis, diagram="age -> {smoke fev}; smoke -> height -> fev")) == {
        "height": "a mediator"
    }


def test_applying_a_set_keeps_only_the_harmless_extras():
    model = cv.parse_formula("Surv(t, d) ~ x * m + old + p + k + strata(c)", list("tdxmpkcn"))
    text = "{c n} -> {x d}; x -> d; {m p old} -> d; x <-> k <-> d"
    applied = with_adjustment(
        cv.Analysis(model=model, exposure="x", precision=("p", "k"), diagram=text), {"c", "n"}
    )
    assert (applied.confounders, applied.precision, applied.modifiers) == (("m", "n"), ("p",), ("m",))
    assert (applied.model.strata, applied.diagram) == (("c",), text)


def test_boxes_keep_apart_and_arrows_run_downwards():
    for text, *_ in from_r("diagram")["cases"][:40]:
        diagram = parse_diagram(text)
        box = Box("a long name\n(adjusted)", "#000000")
        chart = drawing(diagram, dict.fromkeys(diagram.nodes, box), {}, None, {})
        marks, scale = chart.marks, min(1, narrowest(chart) / (2 * chart.x.range[1]))
        for one, other in combinations([mark for mark in marks if isinstance(mark, Text)], 2):
            assert scale * abs(one.x - other.x) >= box.width or abs(one.y - other.y) >= box.height
        arrows = [mark for mark in marks if isinstance(mark, Arrow)]
        assert len(arrows) == sum(1 + edge.both_ways for edge in diagram.edges)
        assert all(arrow.start[1] > arrow.end[1] for arrow in arrows)


def test_drawing_a_mediator_warns_on_both_pages_until_a_set_is_applied():
    visit = Visit(
        "fev", FEV.analysis.with_model(FEV.analysis.model.adding("height")), page="confounding/diagram"
    )
    assert "It is enough to adjust for age and height" in visit.text
    assert views.report(visit.study) == []
    visit.set("diagram.from", "smoke").set("diagram.to", "height").click("diagram.add")
    assert "cycle: smoke → height → smoke" in visit.errors[0]
    visit.set(
        "diagram.remove",
        [str(edge) for edge in diagram_of(visit.study.analysis).edges].index("height → smoke"),
    )
    assert "adjusts for height, a mediator" in visit.text
    assert "adjusts for height, a mediator" in visit.go("model").text
    visit.go("confounding/diagram").click("diagram.apply-0")
    assert visit.study.analysis.covariates == ("age",)
    assert views.warnings(visit.study) == []
    assert len(views.report(visit.study)) == 4


def test_unmeasured_causes_text_and_names_from_elsewhere():
    visit = Visit("fev", page="confounding/diagram").set("diagram.editor", "variables")
    visit.set("diagram.hidden-name", "parents' *income*").set("diagram.hidden-effects", ["smoke", "fev"])
    assert "No set of measured variables suffices" in visit.click("diagram.add-hidden").text
    before = visit.study.analysis.diagram
    assert "Line 1" in visit.set("diagram.editor", "text").set("diagram.text", "a => b").errors[0]
    assert visit.study.analysis.diagram == before
    assert (
        "exposure smoke is not in the diagram"
        in visit.set("diagram.text", "dag { E -> fev; Z -> fev }").errors[0]
    )
    visit.set("diagram.editor", "variables").set("diagram.old-name", "E").set("diagram.new-name", "smoke")
    text = visit.click("diagram.rename").text
    for words in ("No adjustment is needed", "not judged: age", "taken as unmeasured: Z"):
        assert words in text
    assert visit.click("diagram.restart").study.analysis.diagram == ""


def test_a_model_that_adjusts_for_too_much_is_not_told_that_nothing_is_needed():
    study = cv.Study(FEV.data, replace(FEV.analysis, diagram="smoke -> {age fev}; fev -> age"))
    assert views.verdict(views.case_of(study))[0].detail == "Adjusting for nothing avoids the bias."


def test_a_variable_cannot_quietly_be_both_unmeasured_and_adjusted_for():
    study = cv.Study(
        FEV.data, replace(FEV.analysis, diagram="age -> {smoke fev}; smoke -> fev; age [latent]")
    )
    assert "Marked as unmeasured, yet in the model: age" in views.verdict(views.case_of(study))[1].text


def test_a_stored_diagram_that_cannot_be_read_can_be_mended():
    visit = Visit("fev", replace(FEV.analysis, diagram="smoke ->"), page="confounding/diagram")
    assert "could not be checked" in views.warnings(visit.study)[0].text
    assert not visit.set("diagram.text", "smoke -> fev").errors


def test_without_a_diagram_the_graph_library_is_not_loaded():
    code = (
        "import sys, engine as cv; from ui.views.diagram.verdict import warnings;"
        "example = cv.EXAMPLES['fev'];"
        "print(warnings(cv.Study(example.data, example.analysis)), 'networkx' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "[] False"
