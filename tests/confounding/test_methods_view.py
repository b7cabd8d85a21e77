"""What the page and the report say about the ways to adjust."""

import numpy as np
import pytest

import engine as cv
from engine.examples import EXAMPLES
from tests.confounding.test_methods import FRAME, adjusted, simulated
from tests.driving import Visit
from ui.export import further_methods as paragraphs
from ui.export.references import Citations
from ui.views.blocks import Figure, Finding, Note, Table
from ui.views.confounding import methods

PLAIN = simulated(False, False, 3000)


def said(blocks):
    return " ".join(block.text for block in blocks if isinstance(block, Finding | Note))


def study_of(name):
    return cv.Study(EXAMPLES[name].data, EXAMPLES[name].analysis)


def steep(seed, n=600):
    """A few of the exposed are very unlike the rest, but the groups cover the same range."""
    random = np.random.default_rng(seed)
    x = random.choice([0, 1, 2], n)
    a = random.random(n) < np.array([0.015, 0.5, 0.985])[x]
    return PLAIN[:n].assign(x=x, a=a * 1, y=x + random.normal(size=n))


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (PLAIN, "The adjusted methods agree"),
        (PLAIN.assign(y=PLAIN["y"] + PLAIN["a"] * PLAIN["x"]), "interaction that the outcome's model lacks"),
        (simulated(False, True, 3000), "weighting for everyone leaves the groups unlike in x"),
        (PLAIN.assign(a=PLAIN["x"] + np.sin(PLAIN.index) / 5 > 0), "The likely reason is poor overlap"),
        (steep(3), "A few large weights leave one group an effective size of"),
    ],
)
def test_the_sentence_gives_the_cause_that_was_built_in(frame, words):
    assert words in said(methods.summary(adjusted("y ~ a + x", frame=frame)))


def test_an_effect_that_varies_is_told_from_a_wrong_model():
    text = said(
        methods.summary(adjusted("y ~ a * x", frame=PLAIN.assign(y=PLAIN["y"] + PLAIN["a"] * PLAIN["x"])))
    )
    assert "they are about different people" in text and "Regression here is averaged over everyone" in text


def test_a_spline_mends_the_propensity_model_that_the_sentence_blames():
    """Whickham's smokers are middle-aged, which no straight line in age describes."""
    study = study_of("whickham")
    assert "that the propensity's model lacks" in said(methods.report(study))
    curved = study.model.reshaping(study.model.variable("age").then("rcs", 4))
    assert "methods agree" in said(methods.report(cv.Study(study.source, study.analysis.with_model(curved))))


def test_a_level_in_one_group_is_named():
    frame = FRAME.assign(ward=np.where((FRAME["b"] == 1) & (FRAME.index < 20), "east", "west"))
    blocks = methods.summary(adjusted("y ~ b + ward", frame=frame))
    assert (
        f"b is always 1 where ward is east ({sum(frame.dropna(subset='y')['ward'] == 'east')} rows)"
        in said(blocks)
    )
    cells = next(block.cells for block in blocks if isinstance(block, Table))
    assert (cells.iloc[:, 2] == "no estimate").tolist() == [False, False, True, True, False, True]


def test_survival_curves_are_from_a_weighting_that_can_be_trusted():
    titles = [block.title for block in methods.report(study_of("rotterdam")) if isinstance(block, Figure)]
    assert titles[-1] == "Survival after overlap weighting"


def test_imputed_figures_say_which_data_they_show():
    blocks = methods.summary(adjusted("Surv(time, dead) ~ b + x", None, {"impute": 2}))
    captions = " ".join(block.caption for block in blocks if isinstance(block, Figure | Table))
    assert "In the first of 2 imputed" in captions and "Averaged over the 2 imputed" in captions


def test_the_report_has_the_methods_only_where_they_apply():
    study, cite = study_of("wcgs"), Citations()
    text = " ".join(paragraphs.of_section(study, "propensity", methods.report(study), cite))
    assert "risk difference was also estimated with propensity scores [1]" in text and len(cite.entries) == 3
    assert methods.report(study_of("breslow")) == []


def test_the_page_gives_a_difference_and_on_request_a_ratio():
    visit = Visit("wcgs", page="confounding").set("confounding.part", "methods")
    assert "between 4.47 and 4.81 percentage points" in visit.text
    assert "they put the risk ratio" in visit.set("confounding.scale", "ratio").text
    assert (
        "not available for rates"
        in Visit("breslow", page="confounding").set("confounding.part", "methods").text
    )
