"""A named quantity has one figure, in every sentence and on every page."""

import re

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.analysis import Analysis
from engine.data.dataset import as_dataset
from engine.data.steps import RenameLevels
from engine.examples import EXAMPLES
from engine.inference.exposure_effect import exposure_effect
from engine.prepare.recipe import trace
from engine.prepare.renaming import with_recipe
from engine.study import Study
from ui.views.blocks import Finding
from ui.views.comparison import LEVEL, comparison_of
from ui.views.influence import influence
from ui.views.model import predictions, result

FEV, DOCTORS = (EXAMPLES[name].data for name in ("fev", "breslow"))


def study_of(data, formula, exposure, **options):
    return Study(data, Analysis(model=cv.fit(data, formula, **options).spec, exposure=exposure))


def findings(blocks):
    return [f"{each.text} {each.detail}" for each in blocks if isinstance(each, Finding)]


@pytest.mark.parametrize("se", ["classical", "HC0"])
def test_the_worst_row_moves_the_estimate_as_far_as_its_refit_does(se):
    formula = "deaths ~ smoke + age + offset(log(person_years))"
    study = study_of(DOCTORS, formula, "smoke", family="poisson", se=se)
    row, said = re.search(r"Row (\d+) .* by ([\d.]+) standard", findings(influence.report(study))[0]).groups()
    whole = exposure_effect(study.fit, "smoke")
    without = exposure_effect(cv.fit(DOCTORS.frame.drop(int(row)), formula, "poisson"), "smoke")
    assert float(said) == pytest.approx(abs(without.estimate - whole.estimate) / whole.std_error, abs=0.005)


def test_the_curve_of_a_cut_exposure_gives_the_comparison_of_the_study():
    study = study_of(FEV, "fev ~ quantiles(height, 4) + age", "height")
    said = findings(predictions.report(study))[-1]
    assert re.findall(r"([\d.]+) \(\S+ to ", said) == [
        f"{exposure_effect(study.fit, comparison_of(study)).estimate:.2f}"
    ]


def test_of_many_levels_the_sentence_gives_the_two_compared():
    study = study_of(FEV, "fev ~ factor(age)", "age")
    assert re.search(
        r"\(3[^)]*\) and .* \(19[^)]*\); the table has all 17", findings(predictions.report(study))[0]
    )


def test_the_level_compared_follows_a_renaming_and_its_removal():
    start = EXAMPLES["breslow"].analysis
    start = Analysis(model=start.model, exposure="age").with_setting(LEVEL, ("age", "55-64"))
    recipe = (RenameLevels("age", (("55-64", "about 60"),)),)
    renamed = with_recipe(start, recipe, trace(DOCTORS, ()))
    assert comparison_of(Study(DOCTORS, renamed)).high_name == "about 60"
    assert with_recipe(renamed, (), trace(DOCTORS, recipe)) == start


@pytest.mark.parametrize("terms", ["smoke * age", "smoke * old + smoke * odd"])
def test_no_figure_depends_on_how_time_at_risk_is_split_into_rows(terms):
    table = DOCTORS.frame.assign(old=[0, 0, 0, 1, 1] * 2, odd=[0, 1, 0, 1, 0] * 2)
    halves = table.iloc[[6, 6]].assign(
        deaths=table["deaths"].iloc[6] / 2, person_years=table["person_years"].iloc[6] / 2
    )
    split = pd.concat([table.drop(table.index[6]), halves], ignore_index=True)
    formula = f"deaths ~ {terms} + offset(log(person_years))"
    whole, cut = (result.report(study_of(each, formula, "smoke")) for each in map(as_dataset, (table, split)))
    assert findings(whole) == findings(cut)
    fits = [cv.fit(each, formula) for each in (table, split)]
    one, other = (cv.simple_effects(fit, "smoke", fit.spec.partners("smoke")[0]) for fit in fits)
    assert one["estimate"].to_numpy() == pytest.approx(other["estimate"].to_numpy())


def test_rates_are_averaged_by_time_and_thin_cells_are_counted_in_events():
    fit = cv.fit(DOCTORS, "deaths ~ smoke * age + offset(log(person_years))")
    deaths, years = (DOCTORS.frame[name].to_numpy().reshape(2, 5) for name in ("deaths", "person_years"))
    expected = years[1] @ (deaths[0] / years[0])
    assert exposure_effect(fit, "smoke").estimate == pytest.approx(np.log(deaths[1].sum() / expected))
    assert fit.notes == ("The interaction smoke:age has 1 cell with fewer than 5 events, of 10.",)
