"""Scripts read the data and prepare them exactly as the app does, missing values included."""

import numpy as np
import pandas as pd
import pytest

from engine.analysis import Analysis
from engine.data import steps
from engine.data.dataset import Dataset, as_dataset
from engine.data.read import read_file
from engine.prepare.evaluate import days
from engine.prepare.resolve import FUNCTIONS
from engine.study import Study
from tests.data.making import FILES
from tests.export.running import runner
from ui.export.scripts.datafile import copy_of, own_file

_FRAME = pd.DataFrame(
    {
        "a": [1.5, -2, 0, np.nan, 2.5, 0.15, 100000, 3],
        "b": [0, 1, 0, 1, np.nan, 0, 1, 1],
        "n": [100000, 200000, 3, 4, 5, 6, 7, 8],
        "g": ["u", "v", None, "u", "NA", "v", "u", "v"],
        "h": ["u", "u", "w", None, "w", "v", "u", "w"],
        "t": pd.to_datetime(["2020-01-31", None, "1950-06-01", *["2021-03-04"] * 4, "2000-02-29"]),
        "clock": pd.Timestamp("2020-01-31") + pd.to_timedelta([0, 5, 30, None, 7, 8, 9, 900], "h"),
        "packed": [3042021, 25122020, np.nan, 1011999, 3042021, 11112011, 1102001, 3042021],
        "named": ["3 Feb 2020", "14 Dec 1999", None, *["1 May 2001"] * 5],
        "mixed": ["3/2/50", "2020-01-05", "4 March 2001", None, *["1.2.2003"] * 4],
    },
    index=pd.Index([1, 2, 3, 5, 8, 9, 12, 100000], name="row"),
)
DATA = Dataset(as_dataset(_FRAME).frame, codes={"h": {"u": 1.0, "v": 2.0, "w": 5.0}})
EXPRESSIONS = (
    "n * n", "-a ^ 2", "(-a) ^ 2", "2 ^ -b", "a ^ 0.5", "a - (b - n)", "a / (b * n)", "1 / 3 + a", "2 ^ 3",
    "7", "log(a) + log2(n) + log10(n) + log(2)", "exp(a)", "sqrt(a)", "abs(a) + floor(a) + ceiling(a)",
    "round(a)", "round(a, 1)", "round(n, -2)", "round(a, b)", "min(a, b) + max(1, a)",
    "(a - mean(a)) / sd(a) + median(b)", "mean(a > 0)", "mean(a) > 1", "!(1 > 2)", "a > 0 & b == 1",
    "a > 0 | b", "!(a > 0) & !b", "(a > 0) + (b > 0)", "(a > 0) == (b > 0)", "-(a > 0)",
    "is_missing(log(a))", "is_missing(g) | is_missing(t)", "1 / a > 5", "g != 'u'", "g == h", "g == 'NA'",
    "h * 2", "h == 5", "g in ('u', 'NA')", "!(a in (0, 3))", "a in (b, n)",
    "t in ('2020-01-31', '2000-02-29')", "if_else(a > 0, 'high', g)", "if_else(b, a, NA)",
    "if_else(b, a > 0, NA)", "if_else(b, a > 0, 5)", "if_else(a > 0, 'x', NA)", "if_else(1 > 0, a, b)",
    "if_else(b, t, '2001-01-01')", "if_else(b, NA, t)", "'same'", "t + 30", "t - b", "clock - t",
    "t >= '2020-01-31'", "clock < '2020-01-31 06:00'", "date('2020-01-01') + 1",
    "days_between(t, '2022-01-01')", "years_between(t, clock)", "year(t) + month(clock + 1)",
    "year(date('2020-05-01'))", "row_number()", "if_else(row_number() > 2, a, row_number() / 3)",
)  # fmt: skip
RECIPES = {
    "expressions": tuple(steps.Compute(f"x{place}", text) for place, text in enumerate(EXPRESSIONS)),
    "dates": (
        *(steps.ReadDates(name, "dmy") for name in ("packed", "named", "mixed")),
        steps.SetMissing("t", ("2020-01-31",)),
        steps.SetType("t", "factor"),
        steps.SetType("clock", "text"),
    ),
    "types": (
        steps.SetMissing("h", (5.0,)),
        steps.SetType("h", "numeric"),
        steps.SetType("h", "factor"),
        steps.SetType("a", "text"),
        steps.SetType("n", "factor"),
        steps.SetType("n", "numeric"),
        steps.RenameLevels("g", (("u", "v"), ("v", "u"))),
    ),
    "ranks": (
        steps.Rescale("a", "r", "rank"),
        steps.Winsorise("a", "w", 20, 80),
        steps.Cut("a", "c", (0.0, 2.5)),
    ),
    "filters": (
        steps.FilterRows("g", "not in", ("NA",)),
        steps.FilterRows("a", "present"),
        steps.FilterExpression("1 < 2"),
        steps.FilterRows("a", "<", (np.inf,)),
        steps.DropRows((100000,), "Withdrew"),
    ),
}
STUDIES = {name: Study(DATA, Analysis(recipe=recipe)) for name, recipe in RECIPES.items()}


@pytest.fixture(scope="module", params=["R", "py"])
def run(request, tmp_path_factory):
    return runner(tmp_path_factory.mktemp("data"), STUDIES, request.param)


def comparable(values):
    """R's dates arrive as days since 1970."""
    values = pd.Series(days(values)) if values.dtype.kind == "M" else values
    return [None if pd.isna(v) else v if isinstance(v, str) else pytest.approx(v, rel=1e-12) for v in values]


def check(found, study):
    expected = study.data.frame
    assert found.index.astype(int).tolist() == expected.index.tolist()
    for step in study.analysis.recipe:
        if name := getattr(step, "name", getattr(step, "column", None)):
            assert comparable(found[name]) == comparable(expected[name]), step.describe()


@pytest.mark.parametrize("name", STUDIES)
def test_prepared_data_are_the_apps(name, run):
    check(run(name)["d"], STUDIES[name])


def test_every_function_is_tried():
    assert [name for name in FUNCTIONS if not any(f"{name}(" in text for text in EXPRESSIONS)] == []


@pytest.mark.parametrize("ending", ["R", "py"])
def test_a_plain_upload_is_read_as_it_is(ending, tmp_path):
    (tmp_path / "my data.csv").write_text(
        'dose;größe;arm\n1,5;2;"a;b"\n2,25;NA;None\n;7;\n3;8;None\n', "utf-8"
    )
    reading = read_file(tmp_path / "my data.csv")
    file = own_file("my data.csv", reading.decided)
    study = Study(reading.data, Analysis(recipe=(steps.Compute("x", "if_else(arm == 'None', dose, größe)"),)))
    assert not file.copy
    check(runner(tmp_path, {"own": study}, ending, file)("own")["d"], study)


_UPLOADS = {
    "quote": (FILES / "bare-quote.csv").read_bytes(),
    "single": (FILES / "stata-float.dta").read_bytes(),
    "printed": b"x,y\n5.6999998,1\n6.4000001,2\n5.5,3\n",
    "spellings": b"x,y\nYes,1\nyes,2\nY,3\nNo,4\n",
    "closed": b'x,y\n"a"b,1\nc,2\nc,3\n',
    "returns": b"x,y\r\r\na,1\r\r\nb,2\r\r\na,3",
    "lines": b'x,y\r\n"a\r\nb",1\r\nc,2\r\nc,3\r\n',
    "guarded": b"x,y\n'+ve,1\n'-ve,2\n+,3\n",
    "hours": b"x,y\n1:30:00,1\n0:06:00,2\n",
    "regular": b'\xef\xbb\xbfx,y\r\n"2"" \\",1\r\n"a,b",2\r\nit\'s #1,3\r\n',
}


@pytest.mark.parametrize("ending", ["R", "py"])
def test_scripts_see_what_the_reader_made_of_a_file(ending, tmp_path):
    readings, studies = {name: read_file(content) for name, content in _UPLOADS.items()}, {}
    for name, reading in readings.items():
        columns = reading.data.columns("numeric", "factor")
        recipe = tuple(steps.Compute(f"{column}_seen", column) for column in columns)
        studies[name] = Study(reading.data, Analysis(recipe=recipe))
    own = {name: own_file(f"{name}.txt", reading.decided) for name, reading in readings.items()}
    assert [name for name, file in own.items() if file] == ["regular"]
    (tmp_path / "regular.txt").write_bytes(_UPLOADS["regular"])
    regular = studies.pop("regular")
    check(runner(tmp_path, {"regular": regular}, ending, own["regular"])("regular")["d"], regular)
    run = runner(tmp_path, studies, ending)
    for name, study in studies.items():
        check(run(name)["d"], study)
    assert len(run("quote")["d"]) == 60
    assert run("single")["d"]["hba1c_seen"].between(5.7, 6.4).sum() == 136


def test_a_file_that_needed_repair_is_not_read_as_it_is():
    assert own_file("a.csv", read_file(b"Results of 2020\n\nx,y\n1,2\n3,4\n5,6\n").decided) is None


def test_the_copy_holds_no_formula():
    (copy,) = copy_of(as_dataset(pd.DataFrame({"=x": ["=1+1", "@a", "-5"], "y": [-1.0, 2, 3]})))
    assert copy.decode().splitlines() == ['"\'=x","y"', '"\'=1+1",-1', '"\'@a",2', '"-5",3']


@pytest.mark.parametrize("ending", ["R", "py"])
def test_a_value_on_a_cut_point_stays_on_its_side(ending, tmp_path):
    values = np.random.default_rng(1).lognormal(0, 6, 60)
    recipe = (steps.Cut("x", "group", tuple(values.tolist())),)
    study = Study(as_dataset(pd.DataFrame({"x": values})), Analysis(recipe=recipe))
    check(runner(tmp_path, {"cut": study}, ending)("cut")["d"], study)
