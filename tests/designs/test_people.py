"""The person is the unit wherever only the errors allow for their several rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.data.dataset import as_dataset
from engine.designs import with_row
from tests.support import TESTS
from ui.export.sections import TOPICS
from ui.views.blocks import Finding, Note, Table

VISITS = as_dataset(
    pd.read_csv(TESTS / "r" / "repeated.csv").eval("grade = 1 * (falls > 0) + 1 * (falls > 2)")
)
MODELS = {"ordinal": "grade", "cox": "Surv(weeks, ill)", "negative_binomial": "falls", "linear": "y"}


def study_of(family, row="repeated"):
    model = cv.fit(VISITS, f"{MODELS[family]} ~ arm * place + rcs(age, 3)", family, cluster="id").spec
    settings = {"adjustment.resamples": 100, "subgroups.columns": ("place",)}
    recipe = (cv.FilterExpression("id != 7"),)
    return cv.Study(
        VISITS,
        cv.Analysis(recipe=recipe, model=model, exposure="arm", mediators=("x",), settings=settings, row=row),
    )


@pytest.mark.parametrize("family", MODELS)
def test_every_section_goes_by_person(family):
    study, said = study_of(family), {}
    for name in ("table_one", "model", "compare", "subgroups", "confounding", "residuals", "influence"):
        blocks = TOPICS[name].view(study)
        parts = [block.text for block in blocks if isinstance(block, Finding | Note)]
        parts += [block.caption + block.cells.to_csv() for block in blocks if isinstance(block, Table)]
        said[name] = " ".join(parts)
    people = study.fit.frame["id"].nunique()
    assert all(
        f"from {people} people" in said[name] for name in ("table_one", "model", "compare", "confounding")
    )
    assert said["influence"].startswith("Person ") and "Rows (people)" in said["subgroups"]
    for word in ("AIC", "BIC", "Deviance", "ikelihood", "classical"):
        assert word not in " ".join(said.values())
    with pytest.raises(cv.CovaryError, match="each of a person's rows as another person"):
        cv.best_subsets(study.fit)


def test_a_site_is_no_person_and_the_question_can_be_taken_back():
    site = study_of("ordinal", "person")
    assert site.fit.deleted_unit == "row" and "aic" in site.fit.stats
    repeated = with_row(site.analysis, "repeated")
    assert repeated.model == replace(site.model, person="id")
    assert with_row(repeated, "person") == site.analysis


def test_copies_of_each_row_make_calibration_no_surer():
    once = VISITS.frame.dropna().drop_duplicates("id")
    widths = []
    for copies in (2, 20):
        table = cv.calibration(
            cv.fit(pd.concat([once] * copies, ignore_index=True), "ill ~ age + x", person="id"), 3
        )
        widths.append(table["margin"].mean())
    assert widths[1] == pytest.approx(widths[0], rel=0.1) and np.isfinite(widths).all()
