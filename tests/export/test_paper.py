"""The paper's parts, and what must hold of every report."""

import io
import re
from collections import Counter
from dataclasses import replace

import docx
import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.analysis import Analysis
from engine.data import steps
from engine.data.read import read_table
from engine.examples import EXAMPLES
from engine.prepare.recipe import prepare
from engine.project import open_project, save_project
from engine.study import Study
from tests.driving import Visit
from tests.export.studies import MODELS, VISITS
from ui.export import images, report
from ui.export.document import Prose
from ui.export.editing import Editor
from ui.export.files import report_file
from ui.export.report import document
from ui.export.sections import TOPICS
from ui.views.blocks import Figure, Finding, Note, Table
from ui.views.chart import Line, Text

PAPER = ("Summary", "Methods", "Results")
SCREEN_WORDING = re.compile(
    r"\b(and|or) [\d,]+ more\b|\b(given|shown|see|listed) (below|above)\b|\b(below|above)[.,;)]"
    r"|\b(page|button|click|download|tab|you|your)\b"
    r"|(^|[.:;,] )(remove|choose|add|read|try|merge|use|enter|ask|open|name) (the|it|a|an|them|that|one)\b",
    re.I,
)


def study(data, formula, exposure, options=None, **choices):
    data = data if isinstance(data, cv.Dataset) else cv.Dataset(cv.fit(data, formula).data.frame)
    prepared = prepare(data, choices.get("recipe", ()))
    model = cv.fit(prepared, formula, **options or {}).spec
    return Study(data, Analysis(model=model, exposure=exposure, **choices))


def parts(made, kind=object, titles=None):
    sections = (each for each in made.sections if titles is None or each.title in titles)
    return [part for each in sections for part in each.parts if isinstance(part, kind)]


def running_text(made, titles=None):
    found = parts(made, Prose | Finding | Note, titles)
    return [f"{part.text} {getattr(part, 'detail', '')}".strip() for part in found]


def drawn_text(figure):
    for chart in figure.charts:
        yield from (chart.title, chart.x.title, chart.y.title, *chart.beside.values())
        yield from (*(chart.x.ticks or {}).values(), *(chart.y.ticks or {}).values())
        yield from (getattr(mark, "text", "") or getattr(mark, "name", "") for mark in chart.marks)


def every_text(made):
    yield from (made.title, *made.notes, *running_text(made))
    for part in parts(made, Table | Figure):
        yield from (part.title, part.caption)
        yield from (
            drawn_text(part) if isinstance(part, Figure) else (*part.cells, *part.cells.to_numpy().flat)
        )


def exhibit(made, number):
    return next(part for part in parts(made, Table | Figure) if part.title.startswith(f"{number}. "))


def boxes(made):
    marks = exhibit(made, "Figure 1").charts[0].marks
    return [" ".join(mark.text.replace("\xa0", " ").split()) for mark in marks if isinstance(mark, Text)]


def _wide():
    extra = np.random.default_rng(1).normal(size=(len(MODELS.frame), 11)).round(2)
    frame = MODELS.frame.assign(**{f"lab{at}": values for at, values in enumerate(extra.T)})
    return study(cv.Dataset(frame), "y ~ b + " + " + ".join(f"lab{at}" for at in range(11)), "b")


GRID = {name: lambda each=each: Study(each.data, each.analysis) for name, each in EXAMPLES.items()} | {
    "imputed": lambda: study(
        MODELS, "yes ~ g + m + x", "g", {"impute": 3}, settings={"stratified.by": ("s",)}
    ),
    "thin_cells": lambda: study(MODELS, "y ~ s * lone + s * thin + w + twice", "s"),
    "curved": lambda: study(MODELS, "Surv(time, dead) ~ rcs(x, 3) + s", "x"),
    "wide": _wide,
}


@pytest.mark.parametrize("name", GRID)
def test_every_report_is_a_short_paper_and_a_supplement(name):
    made = document(GRID[name]())
    assert [each.title for each in made.sections[:5]] == [*PAPER, "References", "Supplement"]
    assert {"The model", "Checks of the model", "Influential rows"} <= {s.title for s in made.sections[5:]}
    assert not [text for text in running_text(made) if "has no result" in text]
    paper = " ".join(running_text(made, PAPER))
    assert 350 < len(paper.split()) < 1100

    assert [text for text in every_text(made) if SCREEN_WORDING.search(text)] == []

    said = [each for text in (*made.notes, *running_text(made)) for each in re.split(r"(?<=[a-z)]\.) ", text)]
    assert [text for text, times in Counter(said).items() if times > 1 and len(text) > 50] == []
    shown = [
        (each.cells.to_csv(),) if isinstance(each, Table) else (each.title.split(". ")[1], *drawn_text(each))
        for each in parts(made, Table | Figure)
    ]
    assert len(set(shown)) == len(shown)
    tabled = {cell for each in parts(made, Table) for cell in each.cells.to_numpy().flat}
    for figure in (each for each in parts(made, Figure) if each.title.startswith("Figure S")):
        assert not tabled >= (set(figure.charts[0].beside.values()) or {None}), figure.title

    for kind in (Table, Figure):
        numbers = [part.title.split(". ")[0] for part in parts(made, kind)]
        own = [f"{kind.__name__} {at + 1}" for at in range(len(parts(made, kind, PAPER)))]
        assert numbers == own + [f"{kind.__name__} S{at + 1}" for at in range(len(numbers) - len(own))]
        assert list(dict.fromkeys(re.findall(rf"{kind.__name__} \d+", paper))) == own
    cited = list(dict.fromkeys(re.findall(r"\[(\d+)\]", " ".join(running_text(made)))))
    assert cited == [each.text.split(".")[0] for each in parts(made, Prose) if each.reference]


def test_table_two_is_as_journals_print_it():
    made = document(GRID["wcgs"](), draft=True)
    table = exhibit(made, "Table 2")
    assert table.cells.to_numpy().tolist() == [
        ["Type B", "79/1,558 (5.1)", *["1 (reference)"] * 3],
        ["Type A", "178/1,584 (11.2)", "2.37 (1.80 to 3.12)", "2.22 (1.68 to 2.93)", "1.96 (1.47 to 2.60)"],
        ["P value", "", *["< 0.001"] * 3],
    ]
    assert "Model 2: adjusted for age. Model 3: adjusted for age, cholesterol, systolic" in table.caption
    (summary,) = running_text(made, ["Summary"])
    assert (
        "3,142 people, with 257 events; 12 of the 3,154" in summary and "1.96, 95% CI 1.47 to 2.60" in summary
    )
    assert "178/1,584\t79/1,558\t1.96 (1.47 to 2.60)" in drawn_text(exhibit(made, "Figure 3"))


def test_crude_curves_that_point_against_the_estimate_are_followed_by_adjusted_ones():
    made = document(GRID["rotterdam"](), draft=True)
    (chart,) = exhibit(made, "Figure 3").charts
    last = {mark.name: mark.y[-1] for mark in chart.marks if isinstance(mark, Line)}
    assert last["yes"] > last["no"]
    said = " ".join(running_text(made, PAPER))
    assert "Figure 3 shows the curves after adjustment." in said and "Adjusted predictions were" in said


def test_a_subgroups_counts_are_those_of_its_rows():
    made = study(MODELS, "yes ~ b + g", "b")
    cells = made.fit.frame.groupby(["g", "b"])["yes"].agg(["sum", "size"]).astype(int)
    drawn = "\n".join(drawn_text(exhibit(document(made, draft=True), "Figure 3")))
    for level in "abc":
        assert "{}/{}\t{}/{}\t".format(*cells.loc[level, 1], *cells.loc[level, 0]) in drawn


def _trial(*moments):
    frame = MODELS.frame[["y", "s", "x", "site"]].copy()
    frame.loc[[1, 2], "s"] = None
    recipe = (steps.DropRows((5, 6, 7), "Withdrew consent"), steps.FilterRows("site", "<", (39.0,)))
    said = {
        "report.excluded": tuple((step.describe(), at) for step, at in zip(recipe, moments, strict=False))
    }
    return frame, study(
        cv.Dataset(frame), "y ~ s + x", "s", design="randomised", recipe=recipe, settings=said
    )


def test_a_trial_is_followed_by_arm_from_everyone_randomised():
    frame, trial = _trial("after", "after")
    made = document(trial, draft=True)
    said = boxes(made)
    assert said[:3] == [
        "People in the data (n = 300)",
        "Excluded (n = 2) • In none of these arms (n = 2)",
        "Randomised (n = 298)",
    ]
    for at, (name, arm) in enumerate(frame.groupby("s")):
        stayed = arm.drop([5, 6, 7], errors="ignore")
        used = len(stayed[stayed["site"] < 39].dropna())
        assert (
            said[3 + at].endswith(f"Allocated (n = {len(arm)})") and said[7 + at] == f"Analysed (n = {used})"
        )
        assert said[5 + at].startswith(f"Excluded (n = {len(arm) - used})")
        assert f"site is below 39 (n = {(stayed['site'] >= 39).sum()})" in said[5 + at]
        assert f"{name} (n\xa0=\xa0{len(arm)})" in exhibit(made, "Table 1").cells


def test_those_excluded_before_randomisation_are_in_no_arm():
    frame, trial = _trial("after", "before")
    made, eligible = document(trial, draft=True), frame[frame["site"] < 39].dropna(subset="s")
    _, early, randomised, *by_arm = boxes(made)
    assert f"site is below 39 (n = {(frame['site'] >= 39).sum()})" in early
    assert randomised == f"Randomised (n = {len(eligible)})" and "site" not in " ".join(by_arm)
    assert f"of the {len(eligible)} people randomised" in running_text(made, ["Summary"])[0]
    assert f"All (n\xa0=\xa0{len(eligible)})" in exhibit(made, "Table 1").cells


def test_nobody_is_called_randomised_until_the_exclusions_are_timed():
    trial = _trial("after")[1]
    said = " ".join(every_text(document(trial, draft=True)))
    assert not re.search("(?i)randomised(?! trial)|allocated", said) and "298 people with an arm" in said
    visit = Visit(trial.source, trial.analysis, "report")
    assert "The number randomised: say when" in visit.text
    visit.set(f"report.excluded-{trial.analysis.recipe[1].describe()}", "after")
    assert "Of 298 people randomised" in visit.text and "say when" not in visit.text


@pytest.mark.parametrize(
    ("design", "whom"), [("randomised", "Of 300 people randomised"), ("observational", "Of 600 records")]
)
def test_a_filter_that_picks_one_row_of_each_person_excludes_nobody(design, whom):
    once = MODELS.frame[["y", "s", "x"]].assign(id=np.arange(300.0))
    frame = pd.concat([once.assign(end="relapse", x=0.0), once.assign(end="death")], ignore_index=True)
    frame["end"] = frame["end"].astype("category")
    recipe = (steps.FilterRows("end", "in", ("death",)),)
    made = document(study(cv.Dataset(frame), "y ~ s + x", "s", design=design, recipe=recipe), draft=True)
    assert whom in " ".join(running_text(made)) and "600 people" not in " ".join(every_text(made))
    described = once if design == "randomised" else once.dropna()
    assert float(exhibit(made, "Table 1").cells.iloc[0, 1].split()[0]) == pytest.approx(
        described["x"].mean(), rel=0.01
    )


def test_table_one_holds_neither_the_outcome_nor_what_changes_during_a_trial():
    visits = VISITS.assign(later=np.arange(len(VISITS)) % 7.5, born=VISITS["id"] % 9 + 0.5)
    trial = study(visits, "y ~ arm + later + born + (1 | id)", "arm", design="randomised")
    assert exhibit(document(trial, draft=True), "Table 1").cells.iloc[:, 0].tolist() == ["Born, mean (SD)"]
    bare = study(MODELS, "y ~ b", "b")
    assert [each.title for each in parts(document(bare, draft=True), Table)] == ["Table 1. Y by b"]
    assert any("A table of characteristics" in line for line in report.left_out(bare))


def test_the_summary_gives_each_of_a_few_groups_without_an_order():
    made = document(study(MODELS, "yes ~ g + x", "g"), draft=True)
    estimates = exhibit(made, "Table 2").cells.iloc[1:3, -1]
    said = [each.replace("(", "(95% CI ") + f" with g = {g}" for each, g in zip(estimates, "bc", strict=True)]
    assert " and ".join(said) in running_text(made, ["Summary"])[0]


def test_the_summary_names_the_one_comparison_that_the_sensitivity_analyses_repeat():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"arm": ["a", "b", "c"] * 200, "x": random.normal(size=600)})
    frame["y"] = (frame["arm"] == "b") + frame["x"] + random.normal(size=600)
    said = " ".join(running_text(document(study(frame, "y ~ arm + x", "arm"), draft=True), ["Summary"]))
    assert "For arm (c vs a), the result held in the sensitivity analyses" in said


def test_table_two_counts_every_ordered_category():
    made = GRID["housing"]()
    written, frame = document(made), made.fit.frame
    counts = pd.crosstab(frame[made.analysis.exposure], frame[made.model.outcome.column])
    cells = exhibit(written, "Table 2").cells.iloc[:3, 2:5]
    assert cells.map(lambda cell: int(cell.split()[0])).to_numpy().tolist() == counts.to_numpy().tolist()
    assert " ".join(running_text(written)).count(" < ".join(counts.columns)) == 1


def test_the_methods_claim_only_what_was_done():
    def said(made):
        return " ".join(running_text(document(made, draft=True), ["Methods"]))

    assert " linearity" not in said(study(MODELS, "yes ~ b + g", "b"))
    assert " linearity" in said(study(MODELS, "yes ~ b + x", "b"))
    frame = MODELS.frame[["yes", "b", "x"]].dropna(subset=["yes", "b"]).assign(weight=1.5)
    surveys = (study(frame, each, "b", {"weights": "weight"}) for each in ("yes ~ b", "yes ~ b + x"))
    assert ["a domain" in said(each) for each in surveys] == [False, True]
    imputed = study(MODELS, "y ~ b + x", "b", {"impute": 3}, mediators=("w",))
    lacking = MODELS.frame.dropna(subset="y")[["b", "x", "w"]].isna().any(axis=1).sum()
    assert f"{lacking} lacked a value of a variable in the model or of a mediator (w)." in said(imputed)


def test_names_and_units_are_given_on_the_report_page():
    made = study(MODELS, "Surv(time, dead) ~ s + x", "s")
    visit = Visit(made.source, made.analysis, "report").unfold("report.names")
    assert "The unit of follow-up time" in visit.text and "(in units of time)" in visit.text
    visit.set("label-time", "follow-up").set("unit-time", "days").set("label-dead", "death")
    assert visit.study.analysis.recipe == (
        steps.SetLabel("time", "follow-up", "days"),
        steps.SetLabel("dead", "death"),
    )
    assert re.search(r"restricted mean time free of death was [\d.]+ days .* and [\d.]+ days ", visit.text)
    assert "The unit of follow-up time" not in visit.text


def test_a_trial_with_visits_counts_people():
    visits = VISITS.assign(y=VISITS["y"].mask(VISITS["id"].isin([1, 2])))
    made = study(visits, "y ~ arm + (1 | id)", "arm", design="randomised")
    said = " ".join(boxes(document(made, draft=True)))
    counted = {
        word: sum(map(int, re.findall(rf"{word} \(n = (\d+)", said))) for word in ("Allocated", "Analysed")
    }
    assert counted == {
        "Allocated": visits["id"].nunique(),
        "Analysed": visits.dropna(subset="y")["id"].nunique(),
    }


def test_the_flow_and_the_summary_count_what_was_lost_and_imputed():
    made = study(MODELS, "y ~ b + x + w", "b", {"impute": 3}, recipe=(steps.FilterRows("site", ">", (2.0,)),))
    kept = MODELS.frame[MODELS.frame["site"] > 2]
    used = kept.dropna(subset="y")
    filled, written = used[["x", "w"]].isna().any(axis=1).sum(), document(made, draft=True)
    lost, analysed = boxes(written)[1:3]
    assert f"above 2 (n = {300 - len(kept)}) • No value for y (n = {len(kept) - len(used)})" in lost
    assert analysed == f"Analysed (n = {len(used)}) {filled} people with an imputed value"
    assert f"imputed for {filled} people" in running_text(written, ["Summary"])[0]


def test_with_no_individual_rows_no_cell_is_quoted():
    random, size = np.random.default_rng(3), 120
    frame = pd.DataFrame(
        {
            "id": [f"ZZ{at // 3}" for at in range(size)],
            "arm": np.repeat(random.choice(["new", "old"], size // 3), 3),
            "age": random.integers(40, 70, size).astype(float),
            "y": random.normal(10, 2, size).round(1),
            "crp": random.integers(1, 90, size).astype(str).astype(object),
        }
    )
    frame.loc[[4, 50, 70], "age"], frame.loc[7, "y"], frame.loc[9, "crp"] = 9999, 7777.7, "ZZrefused"
    frame.loc[11, "crp"] = "ZZ<5"
    data = read_table(frame.to_csv(index=False).encode() + b"ZZ note on the patients\n", name="marked.csv")
    recipe = (
        steps.RecodeCells("crp", (("ZZrefused", None), ("ZZ<5", 2.0))),
        steps.FilterExpression('id != "ZZ11"'),
        steps.DropRows((2,), "Withdrew"),
    )
    settings = {"report.left_out": (), "influence.rows": (7,), "influence.identifier": "id"}
    made = study(data, "y ~ arm + age + crp", "arm", {"cluster": "id"}, recipe=recipe, row="repeated")

    def marks(rows):
        analysis = replace(made.analysis, settings=settings | {"report.rows": rows})
        texts = every_text(document(replace(made, analysis=analysis)))
        return {
            mark for text in texts for mark in re.findall(r"ZZ\w*|\b9,?999\b|7,?777\b|[Rr]ows? \d+", text)
        }

    assert {"ZZ2", "ZZ11", "ZZrefused", "9999"} <= marks("tables")
    assert marks("none") == set()


def test_a_curve_keeps_its_place_without_the_rug_of_its_rows():
    def curve(rows):
        made = study(MODELS, "y ~ log(x)", "x", settings={"report.rows": rows})
        return exhibit(document(made, draft=True), "Figure 2")

    assert curve("points").shows_rows and not curve("none").shows_rows


def test_the_users_words_are_never_edited():
    labels = {"smoke": "use of your page", "age": "age is what counts"}
    editor = Editor(replace(GRID["fev"](), source=replace(EXAMPLES["fev"].data, labels=labels)))
    note = Note("Use of your page is rare. Remove the interaction. It is thin: choose another.")
    assert editor.edited(note).text == "Use of your page is rare. It is thin."
    assert editor.past("The mean of age is what counts is 3.") == "The mean of age is what counts was 3."


def test_the_paper_words_a_doubt_as_a_journal_would():
    def paper(name):
        return " ".join(every_text(document(Study(EXAMPLES[name].data, EXAMPLES[name].analysis), draft=True)))

    assert "For linearity, the departure was large, but within chance." in paper("wcgs")
    doubted = paper("rotterdam")
    assert "The result needs caution: proportional hazards" in doubted
    assert "The people keep their own age" in doubted


def test_a_saved_project_keeps_its_report():
    made = GRID["wcgs"]()
    settings = {
        "report.left_out": ("flow", "influence"),
        "report.rows": "none",
        "report.minimal": ("systolic",),
    }
    saved = open_project(io.BytesIO(save_project(made.source, replace(made.analysis, settings=settings))))
    written = document(Study(saved.data, saved.analysis), draft=True)
    assert "Model 2: adjusted for systolic blood pressure." in exhibit(written, "Table 2").caption
    assert exhibit(written, "Figure 1").title.startswith("Figure 1. Adjusted risk")


def test_the_page_says_what_is_left_out_and_works_out_no_supplement(monkeypatch):
    monkeypatch.setattr(report, "_view", None)
    monkeypatch.setattr(images, "png", None)
    visit = Visit("housing", page="report").set("report.left_out", ["residuals"])
    assert "Checks of the model." in visit.text and "Mediation: it needs a mediator" in visit.text
    assert "P for trend" in visit.text and "P for trend" not in visit.set("report.ordered", False).text
    assert "Model 2: adjusted for kind of housing. Model 3" in visit.set("report.minimal", ["housing"]).text


def test_word_numbers_the_supplement_apart_on_a_new_page():
    made = GRID["birthwt"]()
    left_out = tuple(set(TOPICS) - {"table_one", "supplement", "compare"})
    made = replace(made, analysis=replace(made.analysis, settings={"report.left_out": left_out}))
    file = docx.Document(io.BytesIO(report_file(made, "docx")))
    (heading,) = (each for each in file.paragraphs if each.text == "Supplement")
    assert heading.style.name == "Heading 1" and heading.paragraph_format.page_break_before
    assert re.findall(r"SEQ (\w+)", file.element.xml) == ["Table", "TableS"]
