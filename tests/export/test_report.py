import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import docx
import numpy as np
import pytest
from PIL import Image
from scipy import stats

from engine import progress
from engine.analysis import Analysis, NamedModel
from engine.data import steps
from engine.errors import CovaryError
from engine.examples import EXAMPLES
from engine.fitting import fit
from engine.study import Study
from tests.export.studies import AWKWARD_STUDY, MODELS, VARIED
from ui.export import images
from ui.export.choices import TITLE
from ui.export.document import Prose
from ui.export.files import report_file
from ui.export.images import figure_image
from ui.export.report import document
from ui.export.sections import TOPICS
from ui.export.table_two import table_of
from ui.views import chart as c
from ui.views.blocks import Figure, Finding, Note, Table
from ui.views.confounding.choices import RESAMPLES

MARKUP = '<script>alert(1)</script> $\\bad{$ & "x" \x07'


def study_of(name, settings=None, only=None, **changes):
    example = EXAMPLES[name]
    left_out = {} if only is None else {"report.left_out": tuple(set(TOPICS) - {"supplement", *only})}
    settings = {**example.analysis.settings, **left_out, **(settings or {})}
    return Study(example.data, replace(example.analysis, settings=settings, **changes))


def parts(report, kind, title=None):
    sections = (section for section in report.sections if title in (None, section.title))
    return [part for section in sections for part in section.parts if isinstance(part, kind)]


def prose(report):
    """The paper's methods, and whatever the Supplement says, each section's methods among it."""
    further = (part for each in report.sections if each.supplementary for part in each.parts)
    said = [*parts(report, Prose, "Methods"), *(part for part in further if isinstance(part, Finding))]
    return " ".join(part.text for part in said)


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        (
            "splines",
            [
                "restricted cubic spline [",
                "polynomial of degree 2",
                "(HC1)",
                "100 bootstrap resamples of rows",
            ],
        ),
        ("categories", ["log(y)", "cut at 45 and 55", "90% confidence", "ratios of geometric means"]),
        (
            "modified",
            [
                "interactions s × center(x) and s × g",
                "clustering by site",
                "resamples of whole clusters of site",
            ],
        ),
        ("risk_ratio", ["Poisson regression for a binary outcome", "risk ratios", "(HC0)"]),
        ("negative_binomial", ["logarithm of pt was an offset", "dispersion was estimated"]),
        (
            "cox_strata",
            ["Breslow's method", "stratified by long", "standardised survival", "proportional hazards ["],
        ),
        ("case_control", ["case-control study"]),
    ],
)
def test_methods_say_what_was_done(name, phrases):
    study = VARIED[name]
    said = prose(document(Study(study.source, study.analysis.with_setting(RESAMPLES, RESAMPLES.low))))
    assert [phrase for phrase in phrases if phrase not in said] == []


def test_methods_leave_out_what_the_report_does():
    said = prose(document(study_of("wcgs", only=["methods", "model"])))
    assert "complete-case analysis" in said and f"NumPy {np.__version__}" in said
    assert "E-value" not in said and "DFBETA" not in said


def test_methods_say_how_the_model_was_chosen():
    model = EXAMPLES["fev"].analysis.model
    chosen = study_of("fev", only=["methods"], selected=NamedModel("Chosen by a search.", model))
    changed = Study(chosen.source, chosen.analysis.with_model(model.adding("sex")))
    assert "Chosen by a search." in prose(document(chosen)) and "changed after" not in prose(document(chosen))
    assert "changed after a search" in prose(document(changed))


def test_every_exclusion_has_its_reason():
    recipe = (steps.DropRows(tuple(range(1, 31)), "Pilot phase."), steps.FilterRows("age", ">=", (9.0,)))
    study = study_of("fev", only=["exclusions"], recipe=recipe)
    (table,) = parts(document(study), Table)
    older = int((study.source["age"].iloc[30:] >= 9).sum())
    assert table.cells["Remaining"].tolist() == ["654", "624", str(older)]
    assert re.findall(r"\d+", table.cells["Reason"][1]) == [str(row) for row in range(1, 31)]
    assert (
        table.cells["Reason"][1].startswith("Pilot phase") and "age is at least 9" in table.cells["Reason"][2]
    )


def test_rows_appear_only_as_asked():
    def report(**settings):
        return document(study_of("fev", {"influence.rows": (624,), **settings}, ["influence"]))

    usual, none, every = report(), report(**{"report.rows": "none"}), report(**{"report.rows": "tables"})
    assert not any(table.individual for table in parts(usual, Table) + parts(none, Table))
    assert any(table.individual for table in parts(every, Table))
    showing = [figure for figure in parts(usual, Figure) if figure.shows_rows]
    assert showing and all("individual rows" in figure.caption for figure in showing)
    assert not any(figure.shows_rows for figure in parts(none, Figure))


def test_a_wide_table_is_continued_with_its_row_headings():
    model = EXAMPLES["fev"].analysis.model.adding("sex", "height")
    study = study_of("fev", {"influence.rows": (624,), "report.rows": "tables"}, ["influence"], model=model)
    first, second = (table for table in parts(document(study), Table) if table.individual)
    assert first.cells.iloc[0, 0] == second.cells.iloc[0, 0] == "624" and "continued" in second.title
    assert sum("DFBETA" in name for name in (*first.cells, *second.cells)) == 5


def test_the_summary_says_nothing_twice():
    model = EXAMPLES["fev"].analysis.model.crossing("smoke", "age")
    report = document(study_of("fev", only=["summary", "model", "confounding"], model=model))
    (said,) = parts(report, Prose, "Summary")
    assert said.text.count("differed by age") == 1 and "On average" in said.text


def test_a_section_that_refuses_gives_its_reason():
    study = study_of("fev", only=["methods", "confounding", "flow"])
    only_in_product = study.analysis.with_model(fit(study.data, "fev ~ age + age:smoke").spec)
    report = document(Study(study.source, only_in_product))
    (note,) = parts(report, Note, "Adjustment")
    assert (
        note.caution and note.text.endswith("has no unadjusted estimate.") and "E-value" not in prose(report)
    )


def test_the_methods_cite_a_bootstrap_only_if_its_intervals_are_there():
    only = ["methods", "model"]
    assert "bootstrap" not in prose(document(study_of("fev", only=only))).lower()
    study = study_of("fev", {"model.bootstrap": True, "model.bootstrap_reps": 100}, only)
    assert "100 bootstrap resamples of rows (seed 1)" in prose(document(study))
    failing = study.analysis.with_model(fit(study.data, "fev ~ smoke * factor(age)").spec)
    report = document(Study(study.source, failing))
    assert "bootstrap" not in prose(report).lower() and parts(report, Table, "The model")
    assert any(note.text.startswith("There are no bootstrap intervals") for note in parts(report, Note))


def test_data_without_a_model_are_described_and_a_refused_model_is_not():
    assert "no model was fitted" in prose(document(Study(EXAMPLES["fev"].data, Analysis())))
    with pytest.raises(CovaryError, match="one level"):
        document(study_of("fev", recipe=(steps.FilterRows("smoke", "in", ("no",)),)))


@pytest.fixture(scope="module")
def marked_up():
    settings = {"report.title": MARKUP, "report.notes": f"{MARKUP}\nSecond", "report.authors": MARKUP}
    recipe = (steps.SetLabel("smoke", MARKUP),)
    return study_of("birthwt", settings, ["methods", "model"], recipe=recipe)


def test_html_is_self_contained_and_text_stays_text(marked_up):
    page = report_file(marked_up, "html").decode()
    assert "<script" not in page and "&lt;script&gt;alert(1)" in page and "−429" in page
    assert all(link.startswith(("#", "data:image/png")) for link in re.findall('(?:src|href)="([^"]*)', page))


def test_word_has_real_tables_and_sharp_figures(marked_up):
    file = docx.Document(io.BytesIO(report_file(marked_up, "docx")))
    assert file.paragraphs[0].text == MARKUP.replace("\x07", "")
    for written, table in zip(file.tables, parts(document(marked_up), Table), strict=True):
        cells = [[cell.text for cell in row.cells] for row in written.rows[1:]]
        assert cells == table.cells.map(lambda text: text.replace("\x07", "").strip()).to_numpy().tolist()
    for shape, image in zip(file.inline_shapes, file.part.package.image_parts, strict=True):
        assert Image.open(io.BytesIO(image.blob)).width / shape.width.inches == pytest.approx(300)
    assert len(file.inline_shapes) == 2


def test_awkward_names_reach_every_section():
    report = document(AWKWARD_STUDY)
    assert {"Mediation", "Preparation of the data"} <= {section.title for section in report.sections}
    assert not [note for note in parts(report, Note) if "has no result" in note.text]


def test_every_mark_is_drawn():
    x, axis = np.arange(1.0, 5), c.Axis(MARKUP, ticks={1: MARKUP, 2: "b"})
    marks = [
        c.Points(x, [1, np.inf, np.nan, 2], c.BLUE, MARKUP, 20),
        c.Line(x, x, c.ORANGE, "_line", 6, step=True),
        c.Band(x, x + 4, x + 6, c.GREEN, "band", 1.0),
        c.Bars([5], [2], c.PINK, base=1, opacity=1.0),
        c.Rule("y", 11, MARKUP, c.SKY),
        c.Text(3, 12, MARKUP, box=c.GREY),
        c.Arrow((1, 3), (2, 4), c.GOLD, 4),
    ]
    surface = c.Surface(x, x, np.outer(x, x), MARKUP)
    charts = (c.Chart(axis, c.Axis(log=True), marks, MARKUP), c.Chart(c.Axis(percent=True), axis, [surface]))
    image = Image.open(io.BytesIO(figure_image(Figure("", charts), "png")))
    colours = {"#{:02X}{:02X}{:02X}".format(*rgb) for _, rgb in image.convert("RGB").getcolors(1 << 24)}
    assert {mark.colour for mark in marks if mark.colour} <= colours
    assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    tags = {
        element.tag.rpartition("}")[2]
        for element in ElementTree.fromstring(figure_image(Figure("", charts), "svg")).iter()
    }
    assert "path" in tags and "script" not in tags


def test_each_section_has_its_share_of_the_progress():
    heard = []
    with progress.listening(heard.append):
        document(study_of("framing", only=["model", "mediation"]))
    later = heard[heard.index(0.5) :]
    assert heard[0] == 0 and len(later) > 2 and 0.5 <= min(later) <= max(later) <= 1


def test_figures_are_drawn_once_until_the_analysis_changes(monkeypatch):
    drawn = []
    monkeypatch.setattr(images, "png", lambda charts, columns: drawn.append(charts) or b"")
    study = study_of("fev", only=["model"])
    retitled = replace(study, analysis=study.analysis.with_setting(TITLE, "Draft"))
    adjusted = replace(study, analysis=study.analysis.with_model(study.model.adding("sex")))
    pages = [report_file(each, "html").decode() for each in (study, retitled, adjusted)]
    assert len(drawn) == 2 * len(parts(document(study), Figure))
    assert [("Draft" in page, "male" in page) for page in pages] == [(0, 0), (1, 0), (0, 1)]


def test_the_supplement_keeps_the_findings_that_follow_from_a_users_choice():
    kept = {"supplement", "selection", "confounding"}
    settings = {
        "selection.aim": "prediction",
        "selection.size": 2,
        "report.left_out": tuple(set(TOPICS) - kept),
    }
    diagram = "b -> m; m -> y; x -> b; x -> y; b -> y"
    analysis = Analysis(
        model=fit(MODELS, "y ~ b + m + x").spec, exposure="b", diagram=diagram, settings=settings
    )
    said = " ".join(
        f"{each.text} {each.detail}" for each in parts(document(Study(MODELS, analysis)), Finding)
    )
    assert "BIC prefers 3 terms, but the size is set to 2: b and m." in said
    assert "M shifts the estimate, but by the diagram is no confounder." in said


def test_without_an_intercept_p_overall_still_compares_the_levels():
    def overall(formula):
        made = Study(MODELS, Analysis(model=fit(MODELS, formula).spec, exposure="g"))
        return table_of(made).tests["overall"]

    years = [each for _, each in MODELS.frame.groupby("g", observed=True)["year"]]
    assert overall("year ~ g - 1") == pytest.approx([stats.f_oneway(*years).pvalue])
    assert overall("year ~ g + w - 1") == pytest.approx(overall("year ~ g + w"))
