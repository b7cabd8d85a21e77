"""Users' text stays text in tables, charts and spreadsheets."""

import io
import json

import openpyxl
import pandas as pd
import plotly.graph_objects as go
import pytest

from engine.examples import EXAMPLES
from engine.study import Study
from ui.export.sheets import csv_bytes, excel_bytes
from ui.views import chart as c
from ui.views.blocks import Figure, Table
from ui.views.confounding import change_in_estimate
from ui.views.diagnostics import residuals
from ui.views.html_table import table_html
from ui.views.influence import influence
from ui.views.model import predictions
from ui.views.model import result as model
from ui.views.plotly_chart import plotly_figure

FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =1", "{=A1}", "http://example.org"]
MARKUP = "<a href=x>%{y}</a> $z$"


def test_spreadsheets_hold_no_formula():
    frame = pd.DataFrame({"=name": pd.Categorical([*FORMULAS, None]), "n": -1.5})
    sheet = openpyxl.load_workbook(io.BytesIO(excel_bytes(frame))).active
    assert [cell.value for cell in sheet["A"]] == ["=name", *FORMULAS, None]
    assert {cell.data_type for cell in sheet["A"][:-1]} == {"s"} and sheet["B2"].value == -1.5
    read = pd.read_csv(io.BytesIO(csv_bytes(frame)))
    assert read["'=name"].dropna().tolist() == [*(f"'{text}" for text in FORMULAS[:5]), *FORMULAS[5:]]
    assert (read["n"] == -1.5).all()


def test_tables_hold_no_markup():
    assert "<a" not in table_html(Table(MARKUP, pd.DataFrame({MARKUP: [MARKUP], "b": [MARKUP]})))


def test_every_mark_is_valid_plotly_without_markup():
    marks = [
        c.Points([1], [1], name=MARKUP, rows=[7], hover=[MARKUP]),
        c.Line([1, 2], [1, 2], name=MARKUP, step=True),
        c.Band([1, 2], [1, 1], [2, 2], name=MARKUP, step=True),
        c.Bars([1], [1], name=MARKUP, hover=[MARKUP], horizontal=True),
        c.Surface([1, 2], [1, 2], [[1, 2], [3, 4]], MARKUP),
        c.Rule("x", 1, MARKUP),
        c.Rule("y", 1, MARKUP, until=2),
        c.Text(1, 1, MARKUP, "above", box=c.BLUE),
        c.Arrow((1, 1), (2, 2)),
    ]
    chart = c.Chart(c.Axis(MARKUP, log=True), c.Axis(MARKUP, ticks={1: MARKUP}), marks, beside={1: MARKUP})
    text = json.dumps(json.loads(go.Figure(plotly_figure(chart)).to_json()))
    assert "href" in text and not any(active in text for active in ("<a", "%{y}", "$"))


@pytest.mark.parametrize("name", ["fev", "rotterdam"])
def test_real_charts_are_valid_plotly(name):
    study = Study(EXAMPLES[name].data, EXAMPLES[name].analysis)
    blocks = [
        block
        for view in (model, predictions, residuals, influence, change_in_estimate)
        for block in view.report(study)
    ]
    charts = [chart for block in blocks if isinstance(block, Figure) for chart in block.charts]
    assert len(charts) > 5 and all(go.Figure(plotly_figure(chart)).data for chart in charts)
