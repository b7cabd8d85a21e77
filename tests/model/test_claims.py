"""Each kind of claim that a sentence makes, against the numbers, over families, shapes and modifiers."""

import re

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import engine as cv
from engine.data.dataset import as_dataset
from engine.interaction.cells import Cells
from engine.model.estimates import estimate_from
from tests.support import KINDS, fit_kind
from ui.views import wording
from ui.views.blocks import Figure, Finding, Table
from ui.views.comparison import chosen_comparison, comparison_of
from ui.views.influence import influence
from ui.views.interaction import interactions, subgroups
from ui.views.model import inference, result, tables
from ui.views.model.headline import headline

MODELS = [
    ("s", "s"),
    ("b + x + g", "b"),
    ("g + x + s", "g"),
    ("quantiles(x, 4) + s", "x"),
    ("mg + s", "mg"),
    ("per(x, 5) + g", "x"),
    ("log(w) + x", "w"),
    ("rcs(x, 4) + s", "x"),
    ("w + I(w^2) + b", "w"),
    ("s * x + g", "s"),
    ("mg * g + w", "mg"),
    ("g * b + x", "g"),
    ("poly(x, 2) * s + b", "x"),
    ("s * b * x", "s"),
    ("b * s + b * w + x", "b"),
]
NUMBER = r"(\d[\d,]*(?:\.\d+)?(?:e[+−]\d+)?)"
SIZE = re.compile(rf"{NUMBER}(%)? (higher|lower|times as high)")


@pytest.fixture(scope="module")
def data(data):
    """With a measurement for which one unit is too small to read."""
    return as_dataset(data.frame.assign(mg=7 * data["x"]))


def value(text):
    return float(text.replace(",", "").replace("−", "-"))


def rounding(text):
    digits, _, power = text.replace("−", "-").partition("e")
    return 0.5001 * 10.0 ** (int(power or 0) - len(digits.partition(".")[2]))


def assert_says(fit, said, truth):
    """That a (number, percent sign, direction) from a sentence is this effect on the linear scale."""
    number, percent, direction = said
    shown = fit.scale.shown(truth)
    signed = -value(number) if direction == "lower" else value(number)
    assert signed == pytest.approx(100 * (shown - 1) if percent else shown, abs=rounding(number))
    assert (direction == "lower") == (truth < 0)
    assert fit.scale.ratio == bool(percent or direction == "times as high")


def by_hand(fit, compared, **held):
    """The effect from the coefficients, by setting both values in each exposed row."""
    column, frame = compared.column, fit.frame.assign(**held)
    if named := fit.groups(column):
        coder = fit.layout.coder(column)
        own = frame[column]
        names = np.array(coder.levels)[coder.level_codes(own)] if coder.levels else None
        frame = frame[own == named[compared.high_name] if names is None else names == compared.high_name]
    low = compared.low
    high = compared.high if compared.per is None else low + compared.per
    first, second = (fit.layout.encode(frame.assign(**{column: at})) for at in (low, high))
    times = frame[fit.spec.exposure_time] if fit.spec.exposure_time else None
    first, second = (each @ fit.coefficients["estimate"].to_numpy() for each in (first, second))
    if named and times is not None and not held:
        return np.log(times @ np.exp(second) / (times @ np.exp(first)))
    return np.average(second - first, weights=times)


def studies(data, kind):
    place = list(KINDS).index(kind)
    for terms, exposure in MODELS:
        fit = fit_kind(data, kind, terms, cluster="site" if (place + len(terms)) % 3 == 0 else None)
        settings = {"subgroups.columns": ("long",), "influence.rows": tuple(fit.rows[:2].tolist())}
        yield cv.Study(data, cv.Analysis(model=fit.spec, exposure=exposure, settings=settings))


def findings(study):
    return [each for each in headline(study.fit, comparison_of(study), False) if isinstance(each, Finding)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_headline_gives_the_size_and_direction_of_the_named_comparison(data, kind):
    for study in studies(data, kind):
        fit, compared = study.fit, comparison_of(study)
        said = " ".join(f"{each.text} {each.detail}" for each in findings(study))
        single = re.split("On average, |Averaged over |Between two points on it, ", said)[-1]
        assert_says(fit, SIZE.search(single).groups(), by_hand(fit, compared))
        if compared.per is not None:
            assert f"per {compared.per:g} units of {compared.column}" in said
        else:
            high, low = (re.escape(name) for name in (compared.high_name, compared.low_name))
            assert re.search(rf"[ (]{high}\b[^;]* (than|as) (for|with|in|at) [^;]*{low}\b", said), said


@pytest.mark.parametrize("kind", KINDS)
def test_a_headline_names_its_adjustment_and_claims_only_what_its_tests_show(data, kind):
    for study in studies(data, kind):
        fit, exposure, found = study.fit, study.analysis.exposure, findings(study)
        text, modifiers = found[0].text, study.analysis.modifiers
        others = {*study.analysis.covariates, *fit.spec.strata}
        adjusted = re.search(r"adjusted for (.*?)(?:\.|, but|, differs|, does| \()", text)
        named = set(re.split(", | and ", adjusted[1])) if adjusted else set()
        assert others - set(modifiers) <= named <= others
        assert ("with no adjustment" in text) == (not others)
        everything = " ".join(f"{each.text} {each.detail}" for each in found)
        if "curve" in everything:
            whole = cv.joint_test(fit, fit.spec.terms_with(exposure))
            assert (" is related to " in text) == (whole.p_value < 0.05)
            assert ("not a straight line" in everything) == (
                max(whole.p_value, cv.nonlinearity_test(fit, exposure).p_value) < 0.05
            )
            assert "includes" not in everything and "chance" not in everything
        elif not modifiers or text.startswith("On average"):
            effect = cv.exposure_effect(fit, comparison_of(study))
            assert ("chance could explain" in text) == (effect.p_value > 0.05)
        if len(fit.groups(exposure)) > 2 and not modifiers:
            whole = cv.joint_test(fit, fit.spec.terms_with(exposure))
            assert ("do differ" in everything) == (whole.p_value < 0.05)
        if modifiers:
            firm, _, unclear = found[-1].text.partition("not clearly")
            products = [term for term in fit.spec.terms_with(exposure) if len(term) > 1]
            linked = any(len(term) > 2 for term in products)
            for name in modifiers:
                own = products if linked else [t for t in products if name in {v.column for v in t}]
                part = firm if cv.joint_test(fit, own).p_value < 0.05 else unclear
                assert re.search(rf"by (\w+ and )?{name}\b", part), found[-1].text


@pytest.mark.parametrize("kind", ["linear", "log_linear", "logistic", "breslow"])
@pytest.mark.parametrize(
    ("terms", "exposure"), [("s * x + g", "s"), ("mg * g + w", "mg"), ("g * b * s", "g")]
)
def test_the_effects_by_a_modifier_are_those_of_the_values_named(data, kind, terms, exposure):
    fit = fit_kind(data, kind, terms)
    compared = chosen_comparison(fit, exposure)
    cells = Cells(fit, compared, fit.spec.partners(exposure))
    (finding, *_) = headline(fit, compared, False)
    parts = finding.detail.split(". ")[0].split("; ")
    for part, cell in zip(parts, cells.effects, strict=True):
        assert all(re.search(rf"{name} {column}|{column} (= )?{name}", part) for column, name in cell), part
        held = {column: name if column in "gs" else float(name) for column, name in cell}
        assert_says(fit, SIZE.search(part).groups(), by_hand(fit, compared, **held))


@pytest.mark.parametrize("kind", ["log_linear", "logistic", "cox"])
def test_every_page_follows_and_names_the_one_comparison(data, kind):
    for study in studies(data, kind):
        fit, compared = study.fit, comparison_of(study)
        assert influence.steps_of(study).full.estimate == pytest.approx(by_hand(fit, compared))
        blocks = [*interactions.report(study), *subgroups.report(study), *influence.report(study)]
        listed = [block for block in blocks if isinstance(block, Table) and not block.individual]
        assert len(listed) >= 3
        for table in listed:
            assert compared.label in table.title + table.cells.to_csv(), table.title
        said = " ".join(f"{each.text} {each.detail}" for each in blocks if isinstance(each, Finding))
        assert not re.search(r"\bnan\b|\bzero\b|difference in means", said)


@pytest.mark.parametrize("terms", ["rcs(mg, 5) + s", "poly(w, 3) * s", "x + I(x^2) + s"])
@pytest.mark.parametrize("exposed", [True, False])
def test_no_basis_coefficient_is_shown_as_a_ratio(data, terms, exposed):
    fit = fit_kind(data, "logistic", terms)
    column = fit.spec.predictors[0]
    study = cv.Study(data, cv.Analysis(model=fit.spec, exposure=column if exposed else "s"))
    (table,) = tables.coefficient_table(fit, 3)
    basis = table.download["coefficient"].str.contains(rf"\b{column}\b")
    assert basis.sum() > 1 and not table.cells["Odds ratio (95% CI)"][basis].any()
    (resampled, *_) = inference.bootstrapped(fit, comparison_of(study), 100, 1)
    for labels in (resampled.cells["Term"], [each.label for each in influence.foci_of(study).values()]):
        (own,) = (label for label in labels if label.startswith(column))
        assert " vs " in own
    if exposed:
        (curve, *_) = result.figures(fit, comparison_of(study), False)
        assert isinstance(curve, Figure) and curve.charts[0].x.title.lower() == column


@given(
    st.sampled_from(["linear", "log_linear", "cox"]),
    st.floats(-6, 6).map(lambda x: round(x, 9)),
    st.floats(1e-4, 2),
)
@example(kind="cox", centre=-0.68, error=4.1)
def test_an_interval_in_words_has_the_limits_and_their_directions(data, kind, centre, error):
    fit, estimate = fit_kind(data, kind, "s"), estimate_from(centre, error, 0.95)
    size, interval = wording.size_and_interval(fit, estimate)
    assert_says(fit, SIZE.fullmatch(size).groups(), centre)
    assert "100.0% lower" not in interval
    as_ratio, interval = interval.startswith("for the ratio "), interval.removeprefix("for the ratio ")
    ends = re.fullmatch(rf"{NUMBER}(%)? ?(lower)? to {NUMBER}(%)? ?(higher|lower)?", interval).groups()
    limits = [estimate.conf_low, estimate.conf_high]
    if as_ratio or size.endswith("as high"):
        for number, limit in zip(ends[::3], limits, strict=True):
            assert value(number) == pytest.approx(np.exp(limit), abs=rounding(number))
    else:
        first, second = limits[::-1] if ends[5] == "lower" else limits
        assert_says(fit, (*ends[:2], ends[2] or ends[5]), first)
        assert_says(fit, ends[3:], second)
