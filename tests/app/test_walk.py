"""A seeded random walk over every page's controls meets no unexpected error and no stale result.

`COVARY_WALK_SEED`, `COVARY_WALK_STEPS` and `COVARY_WALK_PAGES` choose other and longer walks.
"""

import os
import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.analysis import Analysis
from engine.data.dataset import as_dataset
from engine.examples import EXAMPLES
from engine.model.formula import parse_formula
from tests.driving import PLACES, Visit

SLOW = ("nhanes", "housing")
SEED, STEPS = int(os.environ.get("COVARY_WALK_SEED", "0")), int(os.environ.get("COVARY_WALK_STEPS", "2"))
PAGES = os.environ["COVARY_WALK_PAGES"].split(",") if "COVARY_WALK_PAGES" in os.environ else PLACES
TEXTS = [
    "",
    "2",
    "10 15",
    "-1",
    "age",
    "age > 9",
    "fev ~ age * sex",
    "a -> b",
    "<b>`x`</b> ![](x) $",
    "1e309",
]
# These leave the page or the data, which the walk does for itself.
LEAVING = ("example-", "earlier-", "start-")


def awkward(name):
    rng = np.random.default_rng(1)
    rows = {"tiny": 6}.get(name, 60)
    frame = pd.DataFrame({"y": rng.normal(size=rows), "e": np.arange(rows) % 2, "x": rng.normal(size=rows)})
    frame["g *<i>`"], frame["k"] = rng.choice(["a", "$b$", "[c](d)"], rows), rng.poisson(2, rows)
    if name == "constant":
        frame = frame.assign(x=1.0, k="same")
    if name == "mostly missing":
        frame = frame.mask(rng.random(frame.shape) < [0.2, 0.2, 0.7, 0.9, 1.0])
    return as_dataset(frame), Analysis(model=parse_formula("y ~ e + x"), exposure="e")


def start(name):
    if name in EXAMPLES:
        return EXAMPLES[name].data, EXAMPLES[name].analysis
    if name in ("negative_binomial", "poisson"):
        data, analysis = start("rotterdam" if name == "negative_binomial" else "birthwt")
        formula = (
            "nodes ~ hormone * size + age"
            if name == "negative_binomial"
            else "low_weight ~ smoke + race + age"
        )
        model = replace(parse_formula(formula), family=name)
        return replace(
            data, frame=data.frame.iloc[::5] if len(data.frame) > 500 else data.frame
        ), analysis.with_model(model)
    return awkward(name)


def move(visit, rng):
    """Change one control at random, and return what was done."""
    app = visit.app
    kinds = (app.selectbox, app.multiselect, app.segmented_control, app.pills, app.slider, app.select_slider)
    kinds += (app.number_input, app.toggle, app.checkbox, app.text_input, app.text_area, app.button)
    widgets = [w for kind in kinds for w in kind if not w.disabled and not (w.key or "").startswith(LEAVING)]
    widgets += list(app.segmented_control) * 2  # these lead to other parts of a page
    folds = [fold.key for fold in app.expander if fold.key]
    chosen = rng.choice([*widgets, *folds, None])
    if chosen is None or isinstance(chosen, str):
        return visit.unfold(chosen) and f"unfold {chosen}" if chosen else "nothing"
    if chosen.type == "button":
        chosen.click()
    elif chosen.type in ("toggle", "checkbox"):
        chosen.set_value(not chosen.value)
    elif chosen.type in ("text_input", "text_area"):
        chosen.set_value(rng.choice(TEXTS))
    elif chosen.type in ("slider", "number_input"):
        low = -5 if chosen.min is None else max(chosen.min, -5)
        high = 2000 if chosen.max is None else min(chosen.max, 2000)
        value = rng.choice([low, high, rng.uniform(low, high)]) if low < high else chosen.min
        whole = isinstance(chosen.value, int)
        chosen.set_value(
            chosen.value if isinstance(chosen.value, tuple) else int(value) if whole else float(value)
        )
    elif chosen.options:
        picks = rng.sample(chosen.options, rng.randint(0, min(2, len(chosen.options))))
        several = isinstance(chosen.value, list)
        chosen.set_value(_behind(visit, chosen, picks if several else [rng.choice(chosen.options)]))
    return f"{chosen.type} {chosen.key or chosen.label}: {chosen.value!r}"


def _behind(visit, widget, labels):
    """The value that these labels stand for, as the server would read them from a browser."""
    read = visit.app._session_state._state._new_widget_state.widget_metadata[widget.id].deserializer
    return read(labels[0] if widget.type == "selectbox" else labels)


@pytest.mark.parametrize(
    "name",
    [
        *(name for name in EXAMPLES if name not in SLOW),
        "negative_binomial",
        "poisson",
        "tiny",
        "constant",
        "mostly missing",
    ],
)
def test_walk(name):
    rng = random.Random(f"{name} {SEED}")
    for page in PAGES:
        # Half of the pages inherit the last one's changes; the rest start from a model that works.
        if page == PAGES[0] or rng.random() < 0.5:
            visit = Visit(*start(name))
        visit.go(page)
        for _ in range(STEPS):
            print(page, move(visit, rng))
            visit.run()
        shown = visit.run().text
        visit.work.memo.clear()
        assert visit.run().text == shown, page
