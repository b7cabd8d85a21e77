"""Users' text stays text in a script, and a part without a template is left out."""

import ast
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from jinja2 import FileSystemLoader, UndefinedError

from engine.analysis import Analysis
from engine.data import steps
from engine.data.dataset import as_dataset
from engine.families import FAMILIES
from engine.model.spec import ModelSpec, Variable
from engine.study import Study
from tests.export.running import runner
from tests.export.studies import VARIED
from tests.export.test_survey_scripts import STUDIES as SURVEYS
from ui.export.scripts import script
from ui.export.scripts.datafile import DataFile
from ui.export.scripts.rendering import TEMPLATES, environment

pytestmark = pytest.mark.parametrize("ending", ["R", "py"])

TEXTS = {
    "value": "a {{ 111 * 111 }}",
    "statement": "a {% for x in 1 %} {# b",
    "statement_line": "a\n#% include 'nothing'\nstop(111 * 111)",
    "heading": "a\n\n\n\n# Left out " + "-" * 30 + "\n\ndef b \nc",
    "format": "a {0.atom} {frame} %s \\",
    "package": 'a" absent::f() \u2028 raise',
}


def study_with(text):
    """The text is the data's name, the outcome's, the exposure's, a label, a unit, a level and a reason."""
    random, outcome = np.random.default_rng(1), f"y {text}"
    frame = pd.DataFrame(
        {text: ["a", text] * 10, outcome: random.normal(size=20), "x": random.normal(size=20)}
    )
    recipe = (steps.SetLabel("x", text, text), steps.DropRows((3,), text))
    model = ModelSpec(Variable(outcome)).adding(text, "x")
    return Study(replace(as_dataset(frame), name=text), Analysis(recipe=recipe, model=model, exposure=text))


def test_users_text_is_neither_a_template_nor_code(ending, tmp_path):
    studies = {name: study_with(text) for name, text in TEXTS.items()}
    run = runner(tmp_path, studies, ending)
    for name, study in studies.items():
        made, text = run(name), script(study, ending, DataFile("data.csv"))
        assert made["coefficient_table"]["estimate"].tolist() == pytest.approx(study.fit.estimates)
        assert TEXTS[name] in made["d"].iloc[:, 0].tolist()
        assert "12321" not in text and "library" not in text
        if ending == "py":
            assert TEXTS[name] in [n.value for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Constant)]


@pytest.mark.parametrize(
    "source",
    [
        "{{ text }}",
        "{{ (text | string) ~ text }}",
        "{{ text | indent(2) }}",
        "{{ [text] | join }}",
        "{{ 1 }}",
    ],
)
def test_a_template_cannot_print_without_a_filter(source, ending):
    with pytest.raises(TypeError, match="without an escaping filter"):
        environment(ending).from_string(source).render(text="a")


def test_an_unknown_name_is_an_error(ending):
    with pytest.raises(UndefinedError):
        environment(ending).from_string("#% if unknown\n#% endif\n").render()


def test_every_family_has_a_template_that_is_run(ending):
    written = {path.name.partition(".")[0] for path in (TEMPLATES / ending / "families").iterdir()}
    run = {study.fit.family.name for study in (*VARIED.values(), *SURVEYS.values())}
    assert set(FAMILIES) <= written == run


@pytest.fixture
def logistic_template(ending, tmp_path, monkeypatch):
    """Its path, in a copy of the templates that scripts are then made from."""
    folder = shutil.copytree(TEMPLATES / ending, tmp_path / "templates")
    monkeypatch.setattr(environment(ending), "loader", FileSystemLoader(folder))
    return folder / "families" / f"logistic.{ending}.jinja"


def test_a_family_without_a_template_is_left_out(ending, logistic_template, tmp_path):
    logistic_template.unlink()
    study = VARIED["logistic"]
    assert "code for a logistic model." in script(study, ending, DataFile("data.csv")).splitlines()[-1]
    assert list(runner(tmp_path, {"bare": study}, ending)("bare")) == ["d"]


_BARE = {
    "R": """
fit_model <- function(formula, data) glm(formula, binomial, data)
covariance <- function(model, data) vcov(model)
test_df <- function(model, data) Inf
""",
    "py": """
def fit_model(x, d):
    model = sm.Logit(outcome(d), x).fit(disp=False)
    return model, model.params.to_numpy(), model.cov_params().to_numpy(), np.inf
""",
}


def test_a_section_without_a_block_is_left_out(ending, logistic_template, tmp_path):
    logistic_template.write_text(
        f'#% extends "script.{ending}.jinja"\n#% block fit{_BARE[ending]}#% endblock\n'
    )
    study = VARIED["per_ten"]
    text, made = (
        script(study, ending, DataFile("data.csv")),
        runner(tmp_path, {"bare": study}, ending)("bare"),
    )
    assert text.count("# Left out: ") == 2 and "DFBETAs of this kind" in text and "marginal estimates" in text
    assert set(made) == {"d", "coefficient_table", "exposure_table"}
    assert made["coefficient_table"]["estimate"].tolist() == pytest.approx(study.fit.estimates)
