"""Events out of trials whose groups are not independent. The data are lme4's cbpp (Lesnoff et al., 2004), and
the right values are from `glm` and `sandwich::vcovCL` on a row for each animal."""

from dataclasses import replace

import pandas as pd
import pytest

from engine.designs import by_person
from engine.diagnostics.independence import check_independence
from engine.diagnostics.remedies import remedies, try_remedy
from engine.influence.units import unit_noun
from engine.study import Study
from tests.designs.test_design_questions import TRIALS, agreeing, row, study_of
from tests.driving import Visit
from tests.export.running import runner
from tests.export.test_scripts import check_model
from ui.views.model.repeated import likeness

HERDS = pd.DataFrame({
    "herd": [
        1, 1, 1, 1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 5, 5, 5, 5, 6, 6, 6, 6, 7, 7, 7, 7, 8, 9, 9, 9, 9, 10,
        10, 10, 10, 11, 11, 11, 11, 12, 12, 12, 12, 13, 13, 13, 13, 14, 14, 14, 14, 15, 15, 15, 15,
    ],
    "incidence": [
        2, 3, 4, 0, 3, 1, 1, 8, 2, 0, 2, 2, 0, 2, 0, 5, 0, 0, 1, 3, 0, 0, 1, 8, 1, 3, 0, 12, 2, 0, 0, 0, 1,
        1, 0, 2, 0, 5, 3, 1, 2, 1, 0, 0, 1, 2, 0, 0, 11, 0, 0, 0, 1, 1, 1, 0,
    ],
    "size": [
        14, 12, 9, 5, 22, 18, 21, 22, 16, 16, 20, 10, 10, 9, 6, 18, 25, 24, 4, 17, 17, 18, 20, 16, 10, 9, 5,
        34, 9, 6, 8, 6, 22, 22, 18, 22, 25, 27, 22, 22, 10, 8, 6, 5, 21, 24, 19, 23, 19, 2, 3, 2, 19, 15,
        15, 15,
    ],
    "period": [
        1, 2, 3, 4, 1, 2, 3, 1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 3, 4, 1, 1, 2, 3, 4, 1,
        2, 3, 4, 1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 3, 4,
    ],
})  # fmt: skip
FORMULA = "incidence ~ factor(period)"


@pytest.mark.parametrize("name", ["herd", "troupeau"])
def test_a_unit_with_several_rows(name):
    study = study_of(HERDS.rename(columns={"herd": name}), FORMULA)
    study = agreeing(study, "Does incidence count", f"Do the table's rows with the same {name}")
    assert row(study, study.fit.names[1])[1] == pytest.approx(0.454998, abs=1e-6)
    assert check_independence(study.fit).verdict == "fine"


@pytest.mark.parametrize("ending", ["R", "py"])
def test_extra_binomial_variation_and_its_remedy(ending, tmp_path):
    study = agreeing(study_of(HERDS.drop(columns="herd"), FORMULA), "Does incidence count")
    check = check_independence(study.fit)
    assert check.flagged and "vary 2.19 times as much" in check.finding
    remedy = remedies(study.fit, "independence", check.columns[0])["Cluster errors"]
    adopted = Study(study.source, remedy.adopted(study.analysis))
    for fit in (adopted.fit, try_remedy(study.fit, remedy)[1]):
        assert fit.coefficients["std_error"].iloc[1] == pytest.approx(0.402839, abs=1e-6)
        assert check_independence(fit).verdict == "fine"
    check_model(runner(tmp_path, {"rows": adopted}, ending)("rows"), adopted.fit)


def test_binomial_variation_is_fine():
    check = check_independence(study_of(TRIALS, "cbind(dead, alive) ~ dose + sex").fit)
    assert check.verdict == "fine" and "under the limit of 1.5" in check.finding


@pytest.mark.parametrize("family", ["linear", "poisson"])
def test_a_person_who_turns_out_to_be_a_group(family):
    study = study_of(HERDS, FORMULA)
    model = by_person(replace(study.model, family=family), "herd")
    study = agreeing(Study(study.source, study.analysis.with_model(model)), "Does incidence count")
    assert "Two people of one group" in likeness(study.fit)[0].text
    assert unit_noun(study.fit) == "cluster"
    visit = Visit(study.source, study.analysis, "model")
    assert (visit.widget("person").value, visit.widget("method").value) == ("herd", "gee")
    assert visit.set("method", "cluster").study.fit.family.correlated is False
