"""A missing code reaches a column that was made from it, even once reshaping has taken its own away."""

import numpy as np
import pandas as pd
import pytest

from engine.analysis import Analysis
from engine.data.dataset import as_dataset
from engine.data.steps import Compute, ToLong
from engine.model.formula import parse_formula
from tests.driving import Visit


@pytest.mark.parametrize(("answer", "rows"), [("Treat 999 as missing", 39), ("It is a real value", 40)])
def test_the_doubt_is_asked_and_its_answer_holds(answer, rows):
    frame = pd.DataFrame(np.random.default_rng(1).normal(130, 9, (20, 4)).round(1), columns=list("abcd"))
    frame.loc[3, "b"] = 999
    measures = (("sbp", ("a", "b")), ("dbp", ("c", "d")))
    long = ToLong(person="id", time="visit", times=(1.0, 2.0), measures=measures, numbered=True)
    analysis = Analysis(recipe=(Compute("rise", "b - a"), long), model=parse_formula("dbp ~ rise"))
    visit = Visit(as_dataset(frame), analysis, "model")
    assert "In b, does 999 mean" in visit.text
    assert "In b, does 999 mean" not in visit.click(answer).text
    assert (visit.study.data["sbp"].count(), visit.study.data["rise"].count()) == (rows, 2 * rows - 40)
