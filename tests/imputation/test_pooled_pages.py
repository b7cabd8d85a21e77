"""Under imputation every page has pooled results, or says which data it shows."""

from dataclasses import replace

import numpy as np

import engine as cv
from engine.diagnostics.remedies import remedies
from engine.memo import Memo
from engine.model.spec import Imputation
from tests.driving import Visit
from tests.imputation.completing import imputations
from ui.export.report import document
from ui.views import unpooled
from ui.views.blocks import Note
from ui.views.chart import Points
from ui.views.diagnostics.residuals import residual_plots
from ui.views.influence.influence import row_table
from ui.views.interaction import lines
from ui.views.interaction.question import question_of

DATA = imputations().data
SAID = {
    **dict.fromkeys(("predictions", "compare", "interactions", "confounding", "mediation"), "pooled over 2"),
    **dict.fromkeys(("residuals", "influence"), "from the first of the 2 completed datasets"),
    **dict.fromkeys(("confounding/stratified", "selection"), "from complete cases"),
    "model": "pooled over 2",
    "explore": f"The model's {DATA['yes'].count()} rows, of {len(DATA.frame)} after preparation",
}


def study_of(formula):
    model = replace(cv.fit(DATA, formula).spec, imputation=Imputation(2))
    return cv.Study(DATA, cv.Analysis(model=model, exposure="b", mediators=("w",)))


def test_every_page_says_which_data_it_shows():
    visit = Visit(DATA, study_of("yes ~ b * x + g").analysis)
    for page, said in SAID.items():
        assert said in visit.go(page).text and not visit.errors and " nan" not in visit.text, page
    visit.go("interactions/effects")
    for part in ("means", "centring", "range", "scale"):
        assert not visit.set("interactions.part", part).errors, part
    for part in ("signs", "steps", "overlap", "unmeasured"):
        assert not visit.go(f"confounding/{part}").errors, part


def test_the_report_says_so_too():
    sections = {
        each.title: each.parts for each in document(study_of("Surv(time, dead) ~ b + x + g")).sections
    }
    notes = {title: [p.text for p in parts if isinstance(p, Note)] for title, parts in sections.items()}
    assert not [text for each in notes.values() for text in each if "no result" in text]
    for title in ("Checks of the model", "Influential rows"):
        assert notes[title][0].startswith("Not pooled")
    assert "checks used one completed dataset" in " ".join(part.text for part in sections["Methods"])
    assert "leave out 30 people without b" in " ".join(getattr(p, "caption", "") for p in sections["Results"])


def test_imputed_rows_are_ringed_in_residual_plots_and_left_out_of_others():
    study = study_of("y ~ b * x")
    used = DATA.frame.dropna(subset="y")
    gaps = used.index[used[["b", "x"]].isna().any(axis=1)]
    one = unpooled.for_page(study, "residuals")
    figure = unpooled.marked(residual_plots(one.fit, "residuals", (), 0.8)[0], one)
    assert set(figure.charts[0].marks[-2].rows) == set(gaps)
    cells = unpooled.marked(row_table(cv.influence(one.fit), (1, 36), None)[0], one).cells
    assert dict(zip(cells["Row"], cells["Imputed here"], strict=True)) == {1: "", 36: "b, x"}
    marks = lines.lines(question_of(study), lines.Look()).charts[0].marks
    drawn = np.concatenate(
        [mark.rows for mark in marks if isinstance(mark, Points) and mark.rows is not None]
    )
    assert set(drawn) == set(used.index) - set(gaps)


def test_adopting_a_remedy_keeps_the_imputation():
    study = study_of("y ~ b + x")
    remedy = remedies(unpooled.for_page(study, "residuals").fit, "linearity", "x")["Log"]
    assert remedy.adopted(study.analysis).model.imputation == study.model.imputation


def test_a_pooled_fit_outlasts_a_small_cache():
    study = replace(study_of("y ~ b + x"), cached=Memo(budget=1000))
    fit = study.fit
    for size in range(1000, 1010):
        study.cached(np.zeros, size)
    assert study.fit is fit
