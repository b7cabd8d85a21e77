import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.data.dataset import Dataset, as_dataset
from engine.data.steps import Change, Compute, Cut, FilterExpression, Rescale, Winsorise
from engine.errors import CovaryError
from engine.prepare import apply_steps
from engine.prepare.parse import parse_expression
from engine.prepare.tree import Column
from engine.text import quoted
from tests.support import from_r

R = from_r("prepare")
DATA = as_dataset(pd.DataFrame(R["data"]).astype({"start": "datetime64[s]", "end": "datetime64[ns]"}))
LABELLED = Dataset(
    as_dataset(pd.DataFrame({"diabetes": ["no", "yes", None, "no"], "score": [1, 9, 2, 3]})).frame,
    codes={"diabetes": {"no": 0.0, "yes": 1.0}},
    value_labels={"score": {9.0: "refused"}},
)


def computed(text, data=DATA):
    return apply_steps(data, [Compute("new", text)])["new"]


@pytest.mark.parametrize("text", R["expressions"])
def test_expressions_agree_with_r(text):
    np.testing.assert_allclose(computed(text), np.array(R["expressions"][text], float), rtol=1e-11)


@pytest.mark.parametrize(
    ("name", "step"),
    {
        "center": Rescale("y", "new", "center"),
        "standardise": Rescale("y", "new", "standardise"),
        "rank": Rescale("x", "new", "rank"),
        "winsorise": Winsorise("y", "new", 10, 80),
        "change": Change("x", "y", "new"),
        "percent": Change("x", "y", "new", percent=True),
        "cut": Cut("x", "new", (3.0, 0.0)),
        "quartiles": Cut("y", "new"),
    }.items(),
)
def test_derived_columns_agree_with_r(name, step):
    values = apply_steps(DATA, [step])["new"]
    if isinstance(step, Cut):
        values = (values.cat.codes + 1).where(values.notna())
    np.testing.assert_allclose(values, np.array(R["derived"][name], float), rtol=1e-11)


@pytest.mark.parametrize(
    "text",
    [
        "diabetes == 0",
        'diabetes == "no"',
        "diabetes = “no”",
        "0 == diabetes",
        "diabetes < 1",
        "not diabetes",
        "diabetes %in% c(0)",
        "!(diabetes in ('yes'))",
        "diabetes + score ≥ 1 and score != 'refused'",
    ],
)
def test_a_labelled_factor_answers_to_its_codes_and_its_labels(text):
    assert apply_steps(LABELLED, [FilterExpression(text)]).frame.index.tolist() == [1, 4]


def test_text_makes_a_factor_and_dates_stay_dates():
    values = computed("if_else(score > 2, 'yes', if_else(score > 1, NA, 'no'))", LABELLED)
    assert values.cat.categories.tolist() == ["no", "yes"]
    assert values.cat.codes.tolist() == [0, 1, -1, 1]
    assert computed("end - 30").dropna().tolist() == (DATA["end"] - pd.Timedelta(days=30)).dropna().tolist()


def test_replacing_a_factor_keeps_its_codes():
    data = apply_steps(LABELLED, [Compute("diabetes", "if_else(score == 3, NA, diabetes)", overwrite=True)])
    assert data["diabetes"].cat.codes.tolist() == [0, 1, -1, -1]
    assert data.codes == LABELLED.codes


def test_undefined_arithmetic_is_reported_but_a_guarded_branch_is_not():
    (note,) = apply_steps(LABELLED, [Compute("new", "log(score - 2)")]).notes
    assert "2 rows (1 and 3)" in note
    assert apply_steps(LABELLED, [Compute("new", "if_else(score > 2, log(score - 2), 0)")]).notes == ()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x +", "ends where"),
        ("(x", "closing bracket"),
        ("x y", "Found y at character 3"),
        ("g == 'a", "never closed"),
        ("1 < x < 3", "cannot be chained"),
        ("X + 1", "Did you mean x"),
        ("g + 1", "g is a category"),
        ("g == 'A'", "no level “A”"),
        ("g > 'a'", "needs numbers or dates"),
        ("x == NA", "is_missing"),
        ("x & y", "true or false"),
        ("log(x, 2)", "takes 1 value"),
        ("if_else(x > 1, 1, 'b')", "“b” is text"),
        ("start > '03/04/2020'", "year-month-day"),
        ("start + end", "end is a date"),
        ("start > 2020", "needs a date"),
        ("log(-y - 1)", "missing in every row"),
        ("__import__('os')", "no function named __import__"),
        ("x[0]", r"Found \["),
        ("(" * 2000 + "x", "chained parts"),
        ("x" + "+x" * 2000, "chained parts"),
        ("x" * 6000, "characters"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(CovaryError, match=message):
        computed(text)


@given(st.text(min_size=1).filter(lambda name: name not in ("NA", "and", "or", "not", "in")))
def test_any_column_name_can_be_spelled(name):
    assert parse_expression(quoted(name)) == Column(name)


ATOMS = st.sampled_from(["x", "g", "start", "0", "1e308", "'a'", "'2020-01-01'", "NA", "(x > 1)"])
OPERATORS = st.sampled_from(["+", "-", "*", "/", "^", "==", "<", "&", "|", "in"])
NAMES = st.sampled_from(
    ["log", "round", "if_else", "is_missing", "date", "year", "mean", "sd", "days_between", "-"]
)
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: (
        st.builds("({}) {} ({})".format, inner, OPERATORS, inner)
        | st.builds(
            lambda name, args: f"{name}({', '.join(args)})", NAMES, st.lists(inner, min_size=1, max_size=3)
        )
    ),
    max_leaves=4,
)


@settings(max_examples=400)
@given(EXPRESSIONS | st.text(max_size=8))
def test_any_text_gives_a_column_or_a_refusal(text):
    try:
        values = computed(text)
    except CovaryError as error:
        assert str(error).startswith("Step 1")
    else:
        assert values.index.equals(DATA.frame.index)
        assert values.dtype != float or not np.isinf(values).any()
