import io
import json
import zipfile
from dataclasses import fields, replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import project
from engine.analysis import Analysis
from engine.data import limits
from engine.data.dataset import Dataset
from engine.data.steps import (
    CarryValues,
    Confirm,
    DropRows,
    FilterExpression,
    FollowUpStep,
    ReadNumbers,
    Step,
    ToLong,
    ToWide,
)
from engine.errors import CovaryError
from engine.examples import EXAMPLES
from engine.families import FAMILIES
from engine.model.formula import parse_formula
from engine.model.spec import ModelSpec, Variable
from engine.new_data import applied, check_new_data
from engine.project import open_project, save_project
from engine.study import Study
from tests.project import sample
from tests.support import TESTS

FEV = EXAMPLES["fev"]
SAVED = save_project(FEV.data, FEV.analysis)
TEXT = st.text(max_size=6)


def assert_same(found, wanted):
    pd.testing.assert_frame_equal(found.frame, wanted.frame, check_exact=True)
    for field in fields(Dataset)[1:]:
        assert getattr(found, field.name) == getattr(wanted, field.name)


@st.composite
def datasets(draw):
    rows = sorted(draw(st.sets(st.integers(1, 10**6), min_size=1, max_size=5)))

    def cells(values):
        return draw(st.lists(st.none() | values, min_size=len(rows), max_size=len(rows)))

    levels = draw(st.lists(TEXT, unique=True, min_size=1, max_size=4))
    names = draw(
        st.lists(st.sampled_from(["row", "row_2", "a.b"]) | TEXT, unique=True, min_size=4, max_size=4)
    )
    unit = draw(st.sampled_from(["s", "ms", "us", "ns"]))
    columns = [
        np.array(cells(st.floats()), dtype=float),
        pd.Categorical(cells(st.sampled_from(levels)), pd.Index(levels, dtype="str")),
        pd.array(cells(TEXT), dtype="str"),
        pd.to_datetime(cells(st.integers(-(10**9), 10**9)), unit="s").as_unit(unit),
    ]
    return Dataset(
        pd.DataFrame(dict(zip(names, columns, strict=True)), index=pd.Index(rows, name="row")),
        name=draw(TEXT),
        labels={names[0]: draw(TEXT)},
        units={names[0]: draw(TEXT)},
        codes={names[1]: {level: float(place) for place, level in enumerate(levels)}},
        value_labels={names[0]: {draw(st.floats(allow_nan=False)): draw(TEXT)}},
        notes=tuple(draw(st.lists(TEXT, max_size=2))),
    )


SETTING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3).map(tuple),
    max_leaves=4,
)
ANALYSES = st.builds(
    Analysis,
    recipe=st.lists(st.from_type(Step), max_size=6).map(tuple),
    model=st.none() | st.builds(replace, st.from_type(ModelSpec), family=st.sampled_from(list(FAMILIES))),
    diagram=TEXT,
    settings=st.dictionaries(TEXT, SETTING, max_size=3),
)


@given(datasets())
def test_data_come_back_as_saved(data):
    assert_same(open_project(save_project(data, Analysis())).data, data)


def test_a_kind_of_model_that_is_not_registered_is_refused():
    analysis = Analysis(model=ModelSpec(Variable("y"), family="probit"))
    with pytest.raises(CovaryError, match="a kind of model that this Covary lacks"):
        open_project(save_project(None, analysis))


@given(ANALYSES)
def test_an_analysis_comes_back_as_saved(analysis):
    reopened = open_project(save_project(None, analysis))
    assert reopened.data is None
    assert repr(reopened.analysis) == repr(analysis)  # NaN is not equal to itself


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_come_back_from_a_path(name, tmp_path):
    example, path = EXAMPLES[name], tmp_path / "study.covary"
    path.write_bytes(save_project(example.data, example.analysis))
    assert open_project(path) == project.Project(example.data, example.analysis)


def test_numpy_numbers_in_settings_are_saved():
    saved = save_project(None, Analysis(settings={"rows": (np.int64(3),), "on": np.True_}))
    assert open_project(io.BytesIO(saved)).analysis.settings == {"rows": (3,), "on": True}


def test_without_the_data_the_file_holds_only_the_analysis():
    with zipfile.ZipFile(io.BytesIO(save_project(None, FEV.analysis))) as archive:
        assert archive.namelist() == ["project.json"]
        assert json.loads(archive.read("project.json"))["data"] is None


def test_new_data_are_checked_against_the_analysis():
    assert applied(project.Project(None, FEV.analysis), FEV.data, None) == (FEV.analysis, ())
    dropping = project.Project(None, FEV.analysis.with_step(DropRows((3,), "Typo")))
    assert "same records" in applied(dropping, FEV.data, None)[1][0]
    with pytest.raises(CovaryError, match="needs smoke"):
        check_new_data(FEV.analysis, replace(FEV.data, frame=FEV.data.frame.drop(columns="smoke")))
    with pytest.raises(CovaryError, match=r"Step \d.*no column named weight"):
        check_new_data(FEV.analysis.with_step(FilterExpression("weight > 1")), FEV.data)


def rebuilt(parts=(), **changes):
    """The saved example with some keys of its JSON, or whole parts, replaced."""
    with zipfile.ZipFile(io.BytesIO(SAVED)) as archive:
        found = {name: archive.read(name) for name in archive.namelist()}
    found["project.json"] = json.dumps(json.loads(found["project.json"]) | changes)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in (found | dict(parts)).items():
            if part is not None:
                archive.writestr(name, part)
    return buffer.getvalue()


REFUSED = {
    "empty": (b"", "not a Covary project"),
    "a table": (b"age,sex\n1,2\n", "not a Covary project"),
    "cut short": (SAVED[:-40], "cut short"),
    "no such file": ("absent.covary", "no file at"),
    "another zip": (rebuilt({"project.json": None}), "has no project.json"),
    "data gone": (rebuilt({"data.parquet": None}), "has no data.parquet"),
    "bad data": (rebuilt({"data.parquet": b"PAR1"}), "damaged"),
    "bad JSON": (rebuilt({"project.json": "[" * 100_000}), "damaged"),
    "other columns": (rebuilt(columns=[]), "columns"),
    "unknown step": (rebuilt(analysis={"recipe": [{"kind": "run"}]}), "not valid at analysis.recipe.0"),
    "unknown field": (rebuilt(analysis={"recipes": []}), "not valid at analysis.recipes"),
    "newer": (rebuilt(version=project.VERSION + 1, analysis="anything"), "newer Covary"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_files_are_refused_clearly(name):
    source, message = REFUSED[name]
    with pytest.raises(CovaryError, match=message):
        open_project(source)


def test_a_changed_byte_is_refused_or_harmless():
    places = [*range(0, len(SAVED), 97), *range(len(SAVED) - 140, len(SAVED))]
    for place in places:
        damaged = bytearray(SAVED)
        damaged[place] ^= 0x55
        try:
            reopened = open_project(bytes(damaged))
        except CovaryError:
            continue
        assert reopened == project.Project(FEV.data, FEV.analysis)


@pytest.mark.parametrize(
    "limit", ["MAX_BYTES", "MAX_JSON_BYTES", "MAX_TABLE_BYTES", "MAX_ROWS", "MAX_COLUMNS"]
)
def test_limits_hold_for_opening_and_for_saving(limit, monkeypatch):
    monkeypatch.setattr(limits if hasattr(limits, limit) else project, limit, 3)
    with pytest.raises(CovaryError, match=r"the limit (is 3|of 0 MB)"):
        open_project(SAVED)
    with pytest.raises(CovaryError, match=r"the limit (is 3|of 0 MB)"):
        save_project(FEV.data, FEV.analysis)


def test_a_version_1_file_opens_whole():
    project = open_project(TESTS / "project" / "version-1.covary")
    assert_same(project.data, sample.DATA)
    assert [note.fixes for note in project.data.notes] == [note.fixes for note in sample.DATA.notes]
    (rates,) = sample.ANALYSIS.kept  # its event was a default, and is now written out
    assert project.analysis == replace(
        sample.ANALYSIS, kept=(replace(rates, model=replace(rates.model, event=("yes",))),)
    )
    assert {type(step) for step in project.analysis.recipe} == set(get_args(Step)) - {
        Confirm,
        ReadNumbers,
        ToLong,
        ToWide,
        CarryValues,
        *get_args(FollowUpStep),
    }
    assert Study(project.data, project.analysis).fit.n == Study(sample.DATA, sample.ANALYSIS).fit.n > 30


def test_version_2_files_open_whole():
    project = open_project(TESTS / "project" / "version-2.covary")
    assert_same(project.data, sample.DATA)
    assert (project.analysis, project.analysis.trials) == (sample.ANALYSIS_2, sample.ANALYSIS_2.trials)
    assert {type(step) for step in project.analysis.recipe} == set(get_args(Step)) - {*get_args(FollowUpStep)}
    fit = Study(project.data, project.analysis).fit
    alone = open_project(TESTS / "project" / "version-2-without-data.covary")
    again = Study(sample.DATA, applied(alone, sample.DATA, None)[0]).fit
    pd.testing.assert_frame_equal(again.coefficients, fit.coefficients)
    assert dict(next(each.codes for each in alone.columns if each.name == "died")) == {"no": 0, "yes": 1}


def test_a_version_3_file_opens_whole():
    project = open_project(TESTS / "project" / "version-3.covary")
    assert_same(project.data, sample.DATA)
    assert project.analysis == sample.ANALYSIS_3
    assert {type(step) for step in project.analysis.recipe} >= {*get_args(FollowUpStep)}
    assert Study(project.data, project.analysis).fit.response.start is not None


@pytest.mark.parametrize("rows", [True, False])
def test_a_version_2_survey_keeps_its_unweighted_quantile_groups(rows, monkeypatch):
    plain = Study(FEV.data, Analysis(model=parse_formula("fev ~ quantiles(age, 3)"))).fit
    second = list(plain.groups("age"))[1]
    model = replace(plain.spec, weights="height", reference=(("age", second),))
    with monkeypatch.context() as earlier:
        earlier.setattr(project, "VERSION", 2)
        saved = save_project(FEV.data, Analysis(model=model), rows)
    opened = open_project(saved)
    analysis = opened.analysis if rows else applied(opened, FEV.data, None)[0]
    groups = Study(FEV.data, analysis).fit.groups("age")
    assert next(iter(groups)) == second and groups.keys() == plain.groups("age").keys()
    assert "cut(age, " in Study(FEV.data, analysis).fit.formula


def test_a_version_1_file_with_empty_choices_opens_and_works():
    """Its controls could come back empty, and that was saved."""
    analysis = json.loads(project.analysis_to_json(FEV.analysis))["analysis"]
    analysis["model"] |= {"event": [None], "reference": [["smoke", None]], "se": None, "ties": None}
    analysis |= {"design": None, "settings": {"adjustment.seed": None, "stratified.level": "yes"}}
    opened = open_project(rebuilt(version=1, analysis=analysis))
    assert opened.analysis.model == FEV.analysis.model and opened.analysis.design == "observational"
    assert opened.analysis.settings["comparison.level"] == ("smoke", "yes")


def test_a_project_is_known_by_its_contents_or_its_name():
    assert project.is_project("renamed.zip", SAVED[:100])
    assert project.is_project("Study.COVARY", b"PK and then damage")
    assert not project.is_project("sheet.xlsx", b"PK\x03\x04[Content_Types].xml")
