"""An effect as one would say it: what changes, by how much, between whom, and adjusted for what."""

import re
from collections.abc import Collection

from engine.confounding.covariates import covariates_of
from engine.inference.comparison import Comparison, amount
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.text import count, listing
from ui.views import numbers
from ui.views.effects import capital, ci_level, differing, inner_label, outcome_label, shown

# Who is compared with whom, as in ("with smoking", "without"). A slope has one side: ("per year of age", "").
Sides = tuple[str, str]
_YES, _NO = ("yes", "y", "true", "present"), ("no", "n", "false", "absent")
_PARTS = {2: "half", 3: "third", 4: "quarter", 5: "fifth", 10: "tenth"}
_ORDINALS = ("second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
_SHORT = 2  # words
# The bare names of columns that read well after a level. Most do not: placebo treat, none medication.
_NOUN = re.compile(r"(?i)sex|gender|race|ethnicity|arm|group|type|stage|grade|diet")
_ROMAN = re.compile(r"[IVX]+[A-Ca-c]?")


WALD_FALLBACK = (
    "With Firth's method, odds ratios and single predicted risks have profile limits. Averaged risks "
    "use Wald's approximation, which is poor for a group with only events or none."
)


def clear(fit: Fit, p_value: float) -> bool:
    """Whether a test falls below the level that goes with the model's intervals."""
    return p_value < 1 - fit.spec.confidence


def related(fit: Fit, p_value: float) -> str:
    return "related" if clear(fit, p_value) else "not clearly related"


def value_label(fit: Fit, column: str, name: str) -> str:
    """A level as it is, and a number with its unit."""
    labelled = name in fit.data.value_labels.get(column, {}).values()
    unit = fit.data.units.get(column, "") if fit.data.kinds[column] == "numeric" and not labelled else ""
    return amount(1, unit) if unit and name == "1" else f"{name} {unit}".strip()


def _part(fit: Fit, column: str, name: str) -> str:
    """`top quarter`, if the level is a quantile group and ties have cost no group."""
    coder = fit.layout.coder(column)
    if coder.expansion is None or coder.expansion.name != "quantiles" or name not in coder.levels:
        return ""
    size = len(coder.levels)
    if size != coder.expansion.args[0] or size not in _PARTS:
        return ""
    ranks = ("bottom", *_ORDINALS[: size - 2], "top")
    rising = all(shape.name not in ("per", "power") or shape.args[0] > 0 for shape in coder.transforms)
    return f"{ranks[coder.levels.index(name)]} {_PARTS[size]}" if rising else ""


def _subject_of(fit: Fit, column: str) -> str:
    """What a level's name is a value of: the column or, if it was transformed and then cut, that."""
    return inner_label(fit, column) if fit.layout.coder(column).levels else fit.data.label(column)


def _value_of(fit: Fit, column: str, name: str) -> str:
    coder = fit.layout.coder(column)
    return name if coder.levels and coder.transforms else value_label(fit, column, name)


def _is_word(name: str) -> bool:
    """As against a number, a range, or a code such as B or IIIa."""
    if _ROMAN.fullmatch(name):
        return False
    return len(name) > 1 and name[0].isalpha() and not any(letter.isdigit() for letter in name)


def _is_answer(name: str) -> bool:
    return name.casefold() in (*_YES, *_NO)


def _are_answers(fit: Fit, column: str, *names: str) -> bool:
    """Whether these levels can be said as `with` and `without`."""
    levels = {name.casefold() for name in fit.groups(column)}
    paired = len(levels.intersection(_YES)) == len(levels.intersection(_NO)) == 1
    asked = fit.data.label(column).endswith("?")
    return paired and not asked and all(map(_is_answer, names))


def _noun(fit: Fit, column: str) -> str:
    """A label that can follow the levels' names, as in `male sex`, less any word that they all hold."""
    names, words = fit.groups(column), fit.data.label(column).split()
    adjectives = all(
        _is_word(name) and len(name.split()) <= _SHORT and not _is_answer(name) for name in names
    )
    is_noun = column in fit.data.labels or (words and _NOUN.fullmatch(words[-1]))
    if not (adjectives and is_noun) or len(words) > _SHORT:
        return ""
    return " ".join(word for word in words if not all(word in name.split() for name in names))


def _quoted(name: str) -> str:
    return f"“{name}”" if len(name.split()) > _SHORT else name


def _aside(fit: Fit, column: str) -> str:
    """The label in brackets, unless a level's name is part of it and so says as much."""
    label = fit.data.label(column)
    return "" if any(len(name) > 3 and name in label for name in fit.groups(column)) else f" ({label})"


def where(fit: Fit, column: str, name: str) -> str:
    """One value of a predictor: `with statins`, `for male sex`, `at age 10 years`."""
    label, value = _subject_of(fit, column), _value_of(fit, column, name)
    if not fit.groups(column):
        return f"with {label} at {value}" if " " in label else f"at {label} {value}"
    if _are_answers(fit, column, name):
        return f"{'with' if name.casefold() in _YES else 'without'} {label}"
    if part := _part(fit, column, name):
        return f"in the {part} of {label} ({value})"
    if noun := _noun(fit, column):
        return f"for {name} {noun}"
    if all(map(_is_word, fit.groups(column))) and not _is_answer(name):  # beside a code, it is said as one
        return f"for {_quoted(name)}{_aside(fit, column)}"
    bare = name[:1].isalpha() or value.replace(".", "").lstrip("-").isalnum()
    return f"with {label} {'= ' if bare else ''}{value}"


def versus(fit: Fit, column: str, high: str, low: str) -> Sides:
    """Two values of a predictor, by their names."""
    first, other = where(fit, column, high), _value_of(fit, column, low)
    if not fit.groups(column):
        return first, f"at {other}"
    if _are_answers(fit, column, high, low):
        return first, "without" if low.casefold() in _NO else "with it"
    if part := _part(fit, column, low):
        return first, f"in the {part} ({other})"
    second = where(fit, column, low)
    if first.startswith("for ") and second.startswith("for "):
        return f"for {_quoted(high)}", second
    return first, second if first.startswith("for ") or " = " in first else f"with {other}"


def per(fit: Fit, column: str, step: float) -> Sides:
    size = amount(step, fit.data.units.get(column, "")).removeprefix("1 ")
    return f"per {size} of {fit.data.label(column)}", ""


def sides(fit: Fit, compared: Comparison) -> Sides:
    if compared.per is not None:
        return per(fit, compared.column, compared.per)
    return versus(fit, compared.column, compared.high_name, compared.low_name)


def _held_fixed(fit: Fit) -> list[str]:
    return [name for name in fit.held_fixed if name not in fit.spec.strata]


def adjusted_for(fit: Fit, besides: Collection[str]) -> str:
    """`adjusted for age and sex`: the model's other predictors and strata. Empty if it has none."""
    others = covariates_of(fit, *besides, *_held_fixed(fit))
    most = 6 if len(others) > 8 else 8
    return f"adjusted for {listing(map(fit.data.label, others), most)}" if others else ""


def adjustment(fit: Fit, exposure: str) -> str:
    adjusted, held = adjusted_for(fit, [exposure]), listing(map(fit.data.label, _held_fixed(fit)))
    if fit.sample.matched_by:
        within = f"within matched sets (which hold {held} fixed)" if held else "within matched sets"
        return f"{within} and {adjusted}" if adjusted else within
    if held:
        return f"{adjusted}, with {held} held fixed by the strata"
    return adjusted or "with no adjustment"


def method_clause(fit: Fit) -> str:
    """A sentence on the matching or the penalty, if the model has either."""
    if sets := fit.sample.matched_by:
        return (
            f"Cases are compared with their own controls in {count(fit.sample.units, 'matched set')} "
            f"({listing(map(fit.data.label, sets))}), by conditional logistic regression."
        )
    return "The estimate is by Firth's method, with profile limits and P." if fit.profile else ""


def survey_design(fit: Fit) -> str:
    """`31 sampling units (psu) in 15 strata (region)`."""
    spec, survey = fit.spec, fit.sample.survey
    assert survey is not None
    said = f"{len(survey.strata):,} sampling units ({spec.cluster or 'the rows'})"
    if spec.sampling_strata:
        said += f" in {count(len(survey.sizes), 'stratum', 'strata')} ({spec.sampling_strata})"
    return said


def from_people(fit: Fit) -> str:
    """` from 111 people`, to follow a number of rows; nothing where rows are not repeated measures."""
    repeated = fit.sample.person and not fit.data.counted
    return f" from {count(fit.sample.people, 'person')}" if repeated else ""


def sample_size(fit: Fit) -> str:
    """`654 rows`, `444 rows from 111 people` or, from a table of counts, `957 people`."""
    return fit.data.count(fit.n) + from_people(fit)


def resampled_units(fit: Fit) -> str:
    """What a bootstrap draws."""
    if fit.completed:
        units = resampled_units(fit.completed[0])
        return f"{units}, shared among the imputations and pooled by Rubin's rules"
    if fit.deleted_unit == "person":
        return f"whole people ({fit.sample.person})"
    if fit.sample.matched_by:
        return "whole matched sets"
    if fit.spec.weights:
        within = " within strata" if fit.spec.sampling_strata else ""
        return f"sampling units{within}, rescaled after Rao and Wu"
    return f"whole clusters of {fit.spec.cluster}" if fit.spec.cluster else fit.data.nouns


def outcome_unit(fit: Fit) -> str:
    """With its leading space, where a difference has the outcome's unit."""
    unit = fit.data.units.get(fit.spec.outcome.column)
    return f" {unit}" if unit and not fit.spec.outcome.shapes else ""


def moment(fit: Fit, time: float) -> str:
    """A time of follow-up: `5 years` or, without a unit, `time 5`."""
    unit = fit.data.units.get(fit.spec.outcome.column)
    return f"{time:,g} {unit}" if unit else f"time {time:,g}"


def subject(fit: Fit) -> str:
    """`mean FEV is`, `the odds of death are`."""
    if not fit.scale.ratio:
        return f"{'' if fit.family.outcome == 'measurement' else 'the '}{differing(fit)} is"
    if fit.scale.mean == "geometric mean":
        return f"geometric mean {outcome_label(fit)} is"
    if fit.response.categories:
        top = fit.response.categories[-1]
        towards = f" (towards {_quoted(top)})" if _is_word(top) else ""
        return f"the odds of a higher category of {outcome_label(fit)}{towards} are"
    measure = "mean count" if fit.scale.mean == "mean count" else fit.scale.effect.removesuffix(" ratio")
    return f"the {measure} of {outcome_label(fit)} {'are' if measure == 'odds' else 'is'}"


def size_and_interval(fit: Fit, estimate: Estimate) -> tuple[str, str]:
    """`0.209 litres lower` and `0.051 to 0.367 lower`; `1.96 times as high` and `1.48 to 2.60`. A ratio of
    geometric means, or one below 1, is said as a percentage, and so are its limits unless they are vast."""
    values = shown(fit, estimate)
    if fit.scale.ratio and fit.scale.mean != "geometric mean" and values[0] >= 1:
        ratio, low, high = numbers.matched(*values, ratio=True)
        return f"{ratio} times as high", f"{low} to {high}"
    if fit.scale.ratio:
        changes = [100 * (each - 1) for each in values]
        places = max(1, numbers.decimals(max(abs(changes[0]), (changes[2] - changes[1]) / 10), 2))
        places = max(places, numbers.decimals(100 * values[0], 1))  # never "100% lower"
        texts = [numbers.fixed(abs(change), min(places, 7)) + "%" for change in changes]
    else:
        changes = list(values)
        texts = [text.removeprefix("−") for text in numbers.matched(*values)]
        texts[0] += outcome_unit(fit)
    size, low, high = (
        f"{text} {'lower' if change < 0 else 'higher'}" for text, change in zip(texts, changes, strict=True)
    )
    if fit.scale.ratio and (values[1] < 0.001 or values[2] > 100):  # never "100.0% lower to 159,020% higher"
        return size, "for the ratio {1} to {2}".format(*numbers.matched(*values, ratio=True))
    if changes[1] < 0 <= changes[2]:
        return size, f"{low} to {high}"
    return size, f"{texts[2]} to {low}" if changes[2] < 0 else f"{texts[1]} to {high}"


def effect_clause(fit: Fit, estimate: Estimate, between: Sides) -> str:
    """`mean FEV is 0.209 litres lower with smoking than without`."""
    size = size_and_interval(fit, estimate)[0]
    first, second = between
    against = f" {'as' if size.endswith('as high') else 'than'} {second}" if second else ""
    return f"{subject(fit)} {size} {first}{against}"


def headline_sentence(fit: Fit, compared: Comparison, estimate: Estimate, opening: str = "") -> str:
    """The estimate with its adjustment and, in place of the interval, whether that leaves it in doubt."""
    clause = effect_clause(fit, estimate, sides(fit, compared))
    doubt = ", but chance could explain that" if estimate.covers_zero else ""
    if fit.spec.weights and not opening:
        opening = "weighted to the population surveyed, "
    return capital(f"{opening}{clause}, {adjustment(fit, compared.column)}{doubt}.")


def interval_clause(fit: Fit, estimate: Estimate) -> str:
    """`(95% CI 0.051 to 0.367 lower)`, to follow `effect_clause`."""
    return f"({ci_level(fit)} CI {size_and_interval(fit, estimate)[1]})"


def stated_effect(fit: Fit, compared: Comparison, estimate: Estimate) -> str:
    """`mean FEV is 0.209 litres lower with smoking than without (95% CI 0.051 to 0.367 lower)`."""
    return f"{effect_clause(fit, estimate, sides(fit, compared))} {interval_clause(fit, estimate)}"


def further_effect(fit: Fit, estimate: Estimate) -> str:
    """`0.209 litres lower (0.051 to 0.367 lower)`, once `stated_effect` has said the rest."""
    size, interval = size_and_interval(fit, estimate)
    return f"{size} ({interval})"


def effect_sentence(fit: Fit, estimate: Estimate, between: Sides, condition: str = "") -> str:
    """`effect_clause`, then any condition and the interval."""
    return capital(f"{effect_clause(fit, estimate, between)}{condition} {interval_clause(fit, estimate)}.")
