"""An analysis of format 1 keeps the events, references and answers that its defaults gave it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from engine.analysis import Analysis
from engine.data.dataset import as_dataset
from engine.data.steps import Compute
from engine.former_meanings import with_former_meanings
from engine.model.spec import ModelSpec, Variable
from engine.study import Study
from ui.views.data.questions import open_questions

_RANDOM = np.random.default_rng(1)
DATA = as_dataset(
    pd.DataFrame(
        {
            "state": _RANDOM.choice(["Relapse", "Remission"], 80),
            "intake": _RANDOM.choice(["Low", "Medium", "High"], 80),
            "age": [999, *_RANDOM.integers(30, 70, 79)],
        }
    )
)
ANALYSIS = Analysis(
    recipe=(Compute("band", "if_else(age < 50, 'low', 'high')"),),
    model=ModelSpec(Variable("state"), family="logistic").adding("intake", "band"),
)


def test_todays_defaults_differ():
    fit = Study(DATA, ANALYSIS).fit
    assert (fit.response.event, fit.names[1:]) == (
        ("Relapse",),
        ["intake[Medium]", "intake[High]", "band[high]"],
    )


def test_the_former_event_and_orders_are_written_out():
    fit = Study(DATA, with_former_meanings(ANALYSIS, DATA, sorted_anew=True)).fit
    assert (fit.response.event, fit.names[1:]) == (
        ("Remission",),
        ["intake[Low]", "intake[Medium]", "band[low]"],
    )


def test_data_that_came_with_the_project_keep_their_own_order():
    assert Study(DATA, with_former_meanings(ANALYSIS, DATA)).fit.names[1] == "intake[Medium]"


def test_a_doubt_that_was_left_as_it_is_stays_answered():
    assert open_questions(Study(DATA, with_former_meanings(ANALYSIS, DATA)))
    accepted = replace(ANALYSIS, settings={"data.accepted": ["cad12ab88b71"]})
    assert not open_questions(Study(DATA, with_former_meanings(accepted, DATA)))
