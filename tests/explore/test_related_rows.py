"""Table 1 for a person's several rows, and for matched sets."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import engine as cv
from engine.data.dataset import as_dataset
from tests.support import TESTS
from ui.views.blocks import Table
from ui.views.explore import table_one as view

VISITS = pd.read_csv(TESTS / "r" / "repeated.csv")


def _table(data, formula, exposure, **options):
    analysis = cv.Analysis(model=cv.fit(data, formula, **options).spec, exposure=exposure)
    return next(b for b in view.report(cv.Study(as_dataset(data), analysis)) if isinstance(b, Table))


@pytest.mark.parametrize("weight", [None, "weeks"])
def test_a_person_counts_once_in_each_group_whatever_the_order_of_the_rows(weight):
    visits = VISITS.dropna().assign(late=lambda d: d["time"] > 1, one=1.0)
    table = cv.table_one(visits.sample(frac=1, random_state=1), ["x", "place"], "late", weight, person="id")
    parts = [visits, visits[~visits["late"]], visits[visits["late"]]]
    assert table.sizes == tuple(part["id"].nunique() for part in parts)
    for place, part in enumerate(parts):
        size = part[weight or "one"]
        values = pd.get_dummies(part["place"]).assign(x=part["x"]).mul(size, axis=0)
        means = values.groupby(part["id"]).sum().div(size.groupby(part["id"]).sum(), axis=0)
        number, category = (each.summary.iloc[:, place] for each in table.characteristics)
        assert number[["mean", "sd"]].tolist() == approx([means["x"].mean(), means["x"].std()])
        assert category.to_numpy() == approx(means[category.index].sum().to_numpy(), abs=1e-5)


def test_what_never_changes_is_described_as_with_a_row_each():
    found = cv.table_one(VISITS, ["age", "arm"], person="id")
    expected = cv.table_one(VISITS.groupby("id").first(), ["age", "arm"])
    for one, other in zip(found.characteristics, expected.characteristics, strict=True):
        assert one.summary.to_numpy() == approx(other.summary.to_numpy(), rel=1e-12)
        assert one.missing == other.missing and not one.varies


def test_a_schedule_that_everyone_shares_is_balanced():
    hours = np.random.default_rng(1).permuted(np.tile([0.1, 0.2, 0.7], (40, 1)), axis=1).ravel()
    visits = pd.DataFrame({"id": np.arange(120) // 3, "arm": np.arange(120) // 60, "hour": hours})
    assert cv.table_one(visits, ["hour"], "arm", person="id").differences["hour"] == 0


def test_the_table_says_what_it_shows_of_what_changes():
    table = _table(VISITS, "y ~ arm + x + age + (1 | id)", "arm")
    assert table.cells["Characteristic"].tolist() == ["X, each person's average, mean (SD)", "Age, mean (SD)"]
    assert "For x, which can change between rows, the figures are of each person's average" in table.caption


def test_differences_within_sets_are_those_of_a_model_with_a_term_for_each():
    random = np.random.default_rng(1)
    sizes = random.integers(2, 7, 40)
    sets = pd.DataFrame({"set": np.repeat(range(40), sizes), "age": np.repeat(sizes * 10.0, sizes)})
    sets = sets.assign(case=~sets["set"].duplicated(), x=random.normal(size=len(sets)) + sets["age"] / 10)
    assert abs(cv.table_one(sets, ["age"], "case").differences["age"]) > 0.2
    found = cv.table_one(sets, ["age", "x"], "case", sets="set").differences
    size = sets.groupby("set")["x"].transform("size")
    spread = [
        np.cov(sets["x"][rows], aweights=w[rows])
        for rows, w in ((sets["case"], 1 - 1 / size), (~sets["case"], 1 / size))
    ]
    gap = cv.fit(sets, "x ~ case + factor(set)").estimates[1]
    assert found.tolist() == approx([0, gap / np.sqrt(np.mean(spread))], abs=1e-9)
    table = _table(sets, "case ~ x + strata(set)", "x")
    assert table.title == "Table 1. Characteristics by case" and "within matched sets (set)" in table.caption
    with pytest.raises(cv.CovaryError, match="one design"):
        cv.table_one(sets, sets="set", person="set")


def test_intervals_count_by_their_length():
    rows = pd.DataFrame({"id": np.arange(40) // 2, "start": [0, 9] * 20, "x": [0, 10] * 20})
    rows = rows.assign(stop=[9, 10] * 20, dead=[0, 1, 0, 0] * 10, z=np.arange(40) // 2 % 3 * 1.5)
    spec = cv.fit(rows, "Surv(start, stop, dead) ~ z", person="id").spec
    analysis = cv.Analysis(model=spec).with_setting(view.COLUMNS, ("x",))
    table = next(b for b in view.report(cv.Study(as_dataset(rows), analysis)) if isinstance(b, Table))
    assert "% of a person's time" in table.cells.iat[0, 0] and table.cells.iat[-1, 1] == "10.0%"


def test_groups_that_share_their_people_are_not_called_alike():
    people = np.arange(40.0).repeat(2)
    visits = as_dataset(pd.DataFrame({"id": people, "late": [False, True] * 40, "born": people % 7 / 3}))
    finding = view.table_one_view(visits, ("born",), "late", "auto", None, None, person="id")[0]
    assert "share people" in finding.text and "are alike" not in finding.text
