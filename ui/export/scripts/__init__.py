"""An analysis as a script in plain R or plain Python. `templates/README.md` describes the templates."""

import re
import textwrap
from dataclasses import replace
from math import e
from typing import Literal

from engine.model.fit import Fit
from engine.model.pooled_fit import PooledFit
from engine.prepare.rounding import DIGITS, TOLERANCE
from engine.study import Study
from engine.text import listing
from ui.export.scripts.data import Data
from ui.export.scripts.datafile import DataFile
from ui.export.scripts.formula import Formula
from ui.export.scripts.imputation import Chained
from ui.export.scripts.matrix import Matrix
from ui.export.scripts.model import Model
from ui.export.scripts.names import Names
from ui.export.scripts.plan import Plan, plan_of
from ui.export.scripts.rendering import calls_in, environment, language, tidied

Ending = Literal["R", "py"]
_LANGUAGES = {"R": "R", "py": "Python"}
_GLOBALS = {"Formula": Formula, "Matrix": Matrix, "listing": listing}
_CONSTANTS = {"E": e, "DIGITS": DIGITS, "TOLERANCE": TOLERANCE}
_ANALYSE = re.compile(r"(?s)(?<=\nanalyse <- function\(d\) \{\n)(.*)\n\} # analyse(?=\n)")
_NOT_POOLED = (
    "With imputation, the script pools no joint test, survival curve, DFBETA, bootstrap interval or change "
    "by covariate."
)


def _template(fit: Fit, ending: Ending) -> str:
    return f"families/{fit.family.name}.{ending}.jinja"


def _obstacle(fit: Fit, ending: Ending) -> str:
    """The model that there is no code for, if this is one."""
    whole = fit.data.unfiltered
    if fit.spec.weights and whole is not None and whole.reshaped != fit.data.reshaped:
        return "no code for a survey that is reshaped after rows are left out"
    if _template(fit, ending) not in environment(ending).list_templates():
        return f"no {_LANGUAGES[ending]} code for {fit.family.a_model}"
    return ""


def script(study: Study, ending: Ending, file: DataFile) -> str:
    pooled = study.fit if study.analysis.model and study.model.imputation else None
    chained = Chained(pooled) if isinstance(pooled, PooledFit) and pooled.imputed.cells else None
    imputes = chained and ending == "R"
    if pooled:
        study = replace(study, basis="one_dataset" if imputes else "complete_cases")
    jinja, plan = environment(ending), plan_of(study)
    if imputes:
        mediated = plan.mediated and replace(plan.mediated, reps=0)
        plan = replace(plan, curves=None, mediated=mediated, left_out=(*plan.left_out, _NOT_POOLED))
    if plan.fit and (obstacle := _obstacle(plan.fit, ending)):
        plan = Plan(plan.trace, left_out=(f"The model: Covary has {obstacle}.",))
    template = _template(plan.fit, ending) if plan.fit else f"script.{ending}.jinja"
    names = Names(plan, language(ending).reserved)
    values = {"plan": plan, "file": file, "data": Data(plan, file), "names": names, "fit": plan.fit}
    if plan.fit:
        values |= {"spec": plan.fit.spec, "model": Model(plan, plan.fit, names)}
    values |= _GLOBALS | _CONSTANTS | {"chained": chained if plan.fit else None}
    body = jinja.get_template(template).render(values)
    used, packages = calls_in(body)
    head = jinja.get_template(f"head.{ending}.jinja").render(values, body=body, used=used, packages=packages)
    # A block's variables must be set at a template's top level, so no filter can indent this.
    return _ANALYSE.sub(lambda found: textwrap.indent(found[1].strip(), "  ") + "\n}", tidied(head + body))
