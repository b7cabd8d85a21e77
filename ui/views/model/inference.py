"""Tests of terms, comparisons of levels, linear combinations and the bootstrap of coefficients."""

from dataclasses import astuple

import numpy as np
import pandas as pd

from engine.analysis import MOST_SEED, Setting
from engine.confounding.marginal import bootstrapped_rates
from engine.errors import CovaryError
from engine.inference.bootstrap import bootstrap_contrasts
from engine.inference.compare import association_test, nonlinearity_test
from engine.inference.comparison import Comparison
from engine.inference.contrasts import contrasts, lincom
from engine.inference.exposure_effect import is_standardised
from engine.inference.pairwise import Adjustment, pairwise, trend_test
from engine.inference.term_tests import anova_table, joint_test, overall_test, term_tests
from engine.influence.target import target_gradient
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.model.sample import MOST_RESAMPLES
from engine.model.spec import term_name
from engine.study import Study
from engine.text import listing
from ui.views import effects, numbers, sentences, wording
from ui.views.blocks import Block, Finding, Note, Table, cautions
from ui.views.comparison import comparison_if_any
from ui.views.influence.estimates import foci

TYPES = {1: "Type I", 2: "Type II", 3: "Type III"}
ADJUSTMENTS = {"holm": "Holm", "bonferroni": "Bonferroni", "none": "None"}
TEST_TYPE = Setting("model.test_type", 2, among=TYPES)
JOINT = Setting[tuple[str, ...]]("model.joint_terms", ())
FACTOR = Setting[str | None]("model.pairwise_factor", None)
ADJUST = Setting[Adjustment]("model.pairwise_adjustment", "holm", among=ADJUSTMENTS)
COMBINATION = Setting[tuple[tuple[str, float], ...]]("model.combination", ())
BOOTSTRAP = Setting("model.bootstrap", False)
REPS = Setting("model.bootstrap_reps", 1000, 100, MOST_RESAMPLES)
SEED = Setting("model.bootstrap_seed", 1, 0, MOST_SEED)

BOOTSTRAPPED = "Bootstrap intervals"
_MEANING = {
    1: "Each term is tested after those above it, so the order matters.",
    2: "Each term is tested after all others that do not contain it.",
    3: "Each term is tested after all others, with factors coded to sum to zero.",
}


def terms(fit: Fit, kind: int) -> list[Block]:
    if not fit.spec.terms:
        return [Note("The model has no terms to test.")]
    table = term_tests(fit, kind)
    cells = {
        "Term": [effects.term_label(fit.data, term) for term in fit.spec.terms],
        "df": table["df"].astype(str),
    }
    if "sum_sq" in table:
        cells["Sum of squares"] = table["sum_sq"].map(lambda value: numbers.number(value, 4))
    cells[effects.capital(table.attrs["method"])] = table["statistic"].map(numbers.number)
    cells["P"] = table["p_value"].map(numbers.p_value)
    caption = f"{_MEANING[kind]} All terms together: {effects.joint_phrase(overall_test(fit))}."
    if (table["df"].gt(0) & table["statistic"].isna()).any():
        caption += " A dash means that there are too few clusters to test so many coefficients at once."
    title = f"{TYPES[kind]} tests of terms"
    return [Table(title, pd.DataFrame(cells), table.reset_index(), caption), *_curves(fit)]


def _curves(fit: Fit) -> list[Block]:
    rows = []
    for column in fit.spec.predictors:
        try:
            bend = nonlinearity_test(fit, column)
        except CovaryError:
            continue
        whole = association_test(fit, column)
        rows.append((fit.data.label(column), effects.joint_phrase(whole), effects.joint_phrase(bend)))
    cells = pd.DataFrame(rows, columns=["Predictor", "Any association", "Non-linear part"])
    return [Table("Tests of curves", cells)] if rows else []


def anova(fit: Fit) -> list[Block]:
    table = anova_table(fit).rename_axis("Source").reset_index()
    cells = pd.DataFrame({"Source": table["Source"], "df": table["df"].map("{:,}".format)})
    for name, title in (("sum_sq", "Sum of squares"), ("mean_sq", "Mean square")):
        cells[title] = table[name].map(lambda value: numbers.number(value, 5))
    return [Table("Analysis of variance", cells, table)]


def joint(fit: Fit, names: tuple[str, ...]) -> list[Block]:
    chosen = [term for term in fit.spec.terms if term_name(term) in names]
    if not chosen:
        return []
    test, labels = joint_test(fit, chosen), listing(effects.term_label(fit.data, term) for term in chosen)
    if np.isnan(test.p_value):
        return [Finding(f"These data cannot test whether including {labels} improves the model.")]
    verdict = "improves" if wording.clear(fit, test.p_value) else "does not clearly improve"
    return [Finding(f"Including {labels} {verdict} the model ({effects.joint_phrase(test)}).")]


def factors(fit: Fit) -> list[str]:
    """The predictors with three or more levels."""
    return [column for column in fit.spec.predictors if len(fit.layout.coder(column).levels) > 2]


def levels(fit: Fit, factor: str, adjust: Adjustment) -> list[Block]:
    table, label = pairwise(fit, factor, adjust), fit.data.label(factor)
    cells, _ = effects.effect_cells(fit, effects.estimates(table), "Comparison")
    caption = "Intervals are not adjusted for the number of comparisons."
    if modifiers := listing(map(fit.data.label, fit.spec.partners(factor))):
        caption += f" Each is averaged over {modifiers}, in the rows of the level named first."
    if adjust != "none":
        cells[f"{ADJUSTMENTS[adjust]}'s P"] = table["p_adjusted"].map(numbers.p_value).to_numpy()
    blocks: list[Block] = [Table(f"Levels of {label}, pair by pair", cells, table.reset_index(), caption)]
    try:
        trend = trend_test(fit, factor)
    except CovaryError as refusal:
        return [*blocks, Note(str(refusal))]
    order = listing(fit.layout.coder(factor).levels, word="then")
    return [
        *blocks,
        Finding(
            f"Trend per level of {label}: {effects.effect_phrase(fit, trend.slope)}.",
            f"Departure from a straight trend: {effects.joint_phrase(trend.departure)}. "
            "This takes the levels as "
            f"equally spaced and in order ({order}), and means nothing if they have no order.",
        ),
    ]


def combination(fit: Fit, weights: tuple[tuple[str, float], ...]) -> list[Block]:
    known = {name: weight for name, weight in weights if name in fit.names}
    if not known:
        return []
    estimate = lincom(fit, known)
    written = " + ".join(name if weight == 1 else f"{weight:g} × {name}" for name, weight in known.items())
    value, low, high = numbers.matched(*estimate.with_limits, digits=4)
    error, p_value = numbers.number(estimate.std_error, 4), numbers.p_phrase(estimate.p_value)
    text = f"{written} = {value} (SE {error}; {effects.ci_level(fit)} CI {low} to {high}; {p_value})."
    if len(known) == 1 and sentences.is_basis(fit, fit.layout.named[next(iter(known))]):
        return [Finding(text, "This is one piece of a curve, and no effect by itself.")]
    return [Finding(text, f"Exponentiated: {effects.effect_text(fit, estimate)}." if fit.scale.ratio else "")]


def bootstrapped(fit: Fit, compared: Comparison | None, reps: int, seed: int) -> list[Block]:
    listed = [
        each for each in foci(fit, compared).values() if not (fit.scale.ratio and each.name == "Intercept")
    ]
    if not listed:
        return [Note("The model has no effect to resample.")]
    gradients = np.array([target_gradient(fit, each.target) for each in listed])
    names = [each.name for each in listed]
    level = effects.ci_level(fit)
    drawn, usual = bootstrap_contrasts(fit, gradients, names, reps, seed), contrasts(fit, gradients, names)
    if compared and compared == listed[0].target and is_standardised(fit, compared.column):
        usual.iloc[0], drawn.iloc[0] = map(astuple, bootstrapped_rates(fit, compared, reps, seed))
    rows = []
    for each in listed:
        model, redrawn = Estimate.of(usual.loc[each.name]), Estimate.of(drawn.loc[each.name])
        value, *limits = numbers.matched(*effects.shown(fit, model), fit.scale.ratio)
        decimals = len(value.partition(".")[2]) if "e" not in value else 8
        drawn_limits = [numbers.fixed(limit, decimals) for limit in effects.shown(fit, redrawn)[1:]]
        errors = [numbers.number(estimate.std_error) for estimate in (model, redrawn)]
        rows.append((each.label, value, " to ".join(limits), " to ".join(drawn_limits), *errors))
    shown = "Ratio" if fit.scale.ratio else "Estimate"
    heads = ["Term", shown, f"Usual {level} CI", f"Bootstrap {level} CI", "Usual SE", "Bootstrap SE"]
    units = wording.resampled_units(fit)
    caption = f"Percentile intervals from {reps:,} resamples of {units}, seed {seed}."
    if fit.scale.ratio:
        caption += " Standard errors are those of the log ratios."
    values = usual.join(drawn[["std_error", "conf_low", "conf_high"]].add_prefix("bootstrap_"))
    values.insert(0, "term", [each.label for each in listed])
    table = Table(BOOTSTRAPPED, pd.DataFrame(rows, columns=heads), values, caption)
    return [table, *cautions(drawn.attrs["notes"])]


def bootstrap_of(study: Study) -> list[Block]:
    return study.cached(bootstrapped, study.fit, comparison_if_any(study), study[REPS], study[SEED])


def report(study: Study) -> list[Block]:
    """The tests that say more than the coefficient table, and those that the user asked for."""
    fit, blocks = study.fit, []
    if len(fit.names) > len(fit.layout.terms) or study[TEST_TYPE] != TEST_TYPE.default:
        blocks += study.cached(terms, fit, study[TEST_TYPE])
    if (factor := study[FACTOR]) in factors(fit):
        blocks += levels(fit, str(factor), study[ADJUST])
    blocks += [*joint(fit, study[JOINT]), *combination(fit, study[COMBINATION])]
    try:
        return blocks + (bootstrap_of(study) if study[BOOTSTRAP] else [])
    except CovaryError as refusal:
        return blocks + cautions([f"There are no bootstrap intervals. {refusal}"])
