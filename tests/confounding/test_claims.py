"""Each kind of claim on Confounding, Stratified, Mediation and Predictions, against its own numbers."""

import re
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.analysis import Analysis
from engine.confounding.overlap import covariate_overlap
from engine.data.read import read_table
from engine.errors import CovaryError
from engine.examples import example
from engine.fitting import fit, fit_alike
from engine.inference.exposure_effect import exposure_effect
from engine.study import Study
from tests.support import KINDS, TESTS, fit_kind
from ui.views.blocks import Finding, Note, Table
from ui.views.comparison import comparison_of
from ui.views.confounding import change_in_estimate, covariates, decomposition, overlap
from ui.views.mediation import natural_effects, pte
from ui.views.model import predictions, subjects
from ui.views.stratified import plan, result

MODELS = read_table(TESTS / "r" / "models.csv")
TERMS = [
    "s + x + g",
    "g + x * b",
    "x + b + s",
    "rcs(x, 3) + s",
    "s * x + b",
    "quantiles(x, 4) + b + g",
    "b * g + poly(x, 2)",
]
grid = pytest.mark.parametrize(("kind", "terms"), list(product(KINDS, TERMS))[::3])
NUMBER = r"(−?[\d,]*\.?\d+)"


def study_of(model, **roles):
    return Study(model.data, Analysis(model=model.spec, exposure=model.spec.predictors[0], **roles))


@cache
def case(kind, terms):
    data = replace(MODELS, frame=MODELS.frame.assign(long=1.0 * (MODELS.frame.pt > 1.5)))
    settings = {"adjustment.resamples": 100, "confounding.threshold": (1.0, 10.0, 90.0)[len(terms) % 3]}
    return study_of(fit_kind(data, kind, terms), mediators=("w",), settings=settings)


def read(pattern, text):
    """The numbers in the places marked #."""
    found = re.search(pattern.replace("#", NUMBER), text)
    assert found, f"{pattern} is not in: {text}"
    return [float(each.replace("−", "-").replace(",", "")) for each in found.groups()]


def words(blocks):
    parts = ([getattr(block, name, "") for name in ("text", "detail", "caption")] for block in blocks)
    return " ".join(text for part in parts for text in part)


def finding(blocks, holding):
    return next(each for each in blocks if isinstance(each, Finding) and holding in each.text)


def printed(value):
    return approx(value, rel=0.006, abs=1e-9)


def stratified(study, weighting=None):
    found = plan.stratified_of(study)
    weights = weighting or plan.weighting_of(study, found), plan.standard_of(study, found)
    return result.overview(found, *weights, plan.diagram_cautions(study))


@grid
def test_the_headline_has_the_models_figures_and_their_direction(kind, terms):
    study = case(kind, terms)
    model, compared, change = study.fit, comparison_of(study), change_in_estimate.change_of(study)
    alone = fit_alike(model, replace(model.spec.removing(*study.analysis.covariates), strata=()))
    text = finding(change_in_estimate.report(study), " crude and ").text
    crude, adjusted = (model.scale.shown(exposure_effect(each, compared).estimate) for each in (alone, model))
    judged = model.scale.shown(change.overall.after.estimate)
    said = read("is # crude and # adjusted", text)
    assert said == printed([crude, judged])
    assert said[0] != said[1] or re.search("hardly|as it is", text)
    assert (read(r"# adjusted \(conditional", text) if "conditional" in text else said[1:]) == printed(
        [adjusted]
    )
    assert model.scale.shown(change.overall.before.estimate) == approx(crude)
    before, after = change.overall.before.estimate, change.overall.after.estimate
    claims = {
        "towards 1|shrinks": abs(after) < abs(before) and before * after > 0,
        "away from 1|enlarges": abs(after) > abs(before) and before * after > 0,
        "reverses": before * after < 0,
        r"raises|moves it by \+": after > before,
        "lowers|moves it by −": after < before,
        "hardly": abs(after - before) < change.overall.after.std_error / 10,
    }
    assert [holds for claim, holds in claims.items() if re.search(claim, text)] == [True]


def test_figures_said_to_move_print_apart_and_noise_has_no_direction():
    x, z, error = np.random.default_rng(5).normal(size=(3, 2000))
    frame = pd.DataFrame({"x": x + z / 20, "z": z, "y": np.exp(1 + x / 20 + z / 100 + error / 50)})
    study = study_of(fit(frame, "log(y) ~ x + z"))
    text = change_in_estimate.report(study)[0].text
    crude, adjusted = read("is # crude and # adjusted", text)
    assert "towards 1" in text and crude > adjusted and round(crude, 2) == round(adjusted, 2)
    noise = study_of(fit(frame.assign(y=z + error - 0.03 * frame.x), "y ~ x + z"))
    change = change_in_estimate.change_of(noise)
    assert change.overall.unstable and change.overall.direction == "reverses"
    assert "other direction" not in words(stratified(noise))


@grid
def test_only_a_real_shift_gets_a_verdict(kind, terms):
    study = case(kind, terms)
    change = change_in_estimate.change_of(study)
    full, table = change.overall.after, change.covariates
    gaps = (table["without"] - full.estimate).abs()
    real = (gaps >= full.std_error / 10) & (100 * gaps >= change.threshold * table["without"].abs())
    signs = covariates.four_signs(change, ())[2].cells["3. Changes the estimate"]
    assert signs.str.startswith("Yes").tolist() == real.tolist()
    if change.marginal is not None:
        detail = finding(change_in_estimate.report(study), " crude and ").detail
        assert (table["verdict"] == "confounds").tolist() == real.tolist()
        assert bool(re.search("behaves? like", detail)) == real.any()
        assert "No covariate, dropped alone" not in detail or not real.any()


@grid
def test_every_table_names_the_comparison_and_no_ratio_covers_zero(kind, terms):
    study = case(kind, terms)
    change, label = change_in_estimate.change_of(study), comparison_of(study).label
    blocks = [
        *change_in_estimate.report(study),
        *covariates.four_signs(change, ()),
        *decomposition.sequence(change, True),
        *stratified(study),
        *pte.summary(pte.mediation_of(study), "percentile"),
        *pte.two_readings(pte.mediation_of(study)),
    ]
    assert all(f"({label})" in block.title for block in blocks if isinstance(block, Table))
    assert not (study.fit.scale.ratio and re.search("(covers|to|of) zero(?! cells)", words(blocks)))
    assert ("two points on it" in words(stratified(study))) == terms.startswith("rcs")


@grid
def test_the_e_value_follows_from_the_estimate_that_it_quotes(kind, terms):
    study = case(kind, terms)
    found = finding(change_in_estimate.report(study), "The E-value")
    value, low, high = read(r"is # \(# to #\)", found.detail)
    null = study.fit.scale.null
    assert low <= null <= high if "already covers" in found.detail else not low < null < high
    if study.fit.scale.effect in ("risk ratio", "rate ratio"):
        ratio = max(value, 1 / value)
        assert read("The E-value is #", found.text)[0] == approx(ratio + (ratio**2 - ratio) ** 0.5, rel=0.04)


@pytest.mark.parametrize("terms", [*TERMS, "s + x * w", "s * x + poly(w, 3)"])
def test_no_part_accounts_for_more_than_the_change(terms):
    change = change_in_estimate.change_of(study_of(fit_kind(MODELS, "linear", terms)))
    text, whole = decomposition.waterfall(change)[0].text, change.crude.estimate - change.adjusted.estimate
    assert read("rude − adjusted is #", text) == printed([whole])
    if "account" in text:
        assert 0 < read("accounts? for #", text)[0] / whole < 1.006
    else:
        part, rest = read("largest part is #, .* come to #", text)
        assert part * rest < 0 and part + rest == approx(whole, abs=0.01 * abs(part))


@pytest.mark.parametrize("terms", ["g + x + w", "s + x + w", "quantiles(x, 4) + w + factor(site)"])
def test_overlap_counts_the_rows_that_its_button_removes(terms):
    study = study_of(fit_kind(MODELS, "linear", terms))
    change = change_in_estimate.change_of(study)
    restricted = [each for each in covariate_overlap(change) if each.restriction]
    for each in restricted:
        removed = study.fit.n - Study(MODELS, study.analysis.with_step(each.restriction)).fit.n
        said = overlap.overlap(change, each)[0]
        named = sum(int(rows) for rows in re.findall(r"(\d+) rows? with", said.text))
        assert read("removes # row", overlap.restriction_label(change, each)) == [removed]
        assert named == removed or read("removes # rows, counting #", said.detail) == [
            removed,
            removed - named,
        ]
    assert restricted


@grid
def test_the_strata_say_what_they_adjust_for_and_whether_they_differ(kind, terms):
    study = case(kind, terms)
    for adjust in (False, True):
        chosen = Study(study.source, study.analysis.with_setting(plan.ADJUST, adjust), study.cached)
        found, others = plan.stratified_of(chosen), plan.other_covariates(chosen)
        details = {stratified(chosen, each)[0].detail.split(". ", 1)[1] for each in found.weightings}
        (detail,) = details  # the weights change neither claim
        claim = "also" if set(others) <= set(found.strata.sample.spec.predictors) else "not"
        assert (f"is {claim} adjusted for {' and '.join(others)}." in detail) == bool(others)
        (p_value,) = read("P [=<>] #", detail)
        assert p_value <= 0.05 if "The strata differ" in detail else p_value >= 0.05


@grid
def test_mediations_sentence_suits_its_proportion(kind, terms):
    found = pte.mediation_of(case(kind, terms))
    lead, said = found.lead, pte.summary(found, "percentile")[0]
    total, direct = (found.estimand.fit.scale.shown(each.estimate) for each in (lead.total, lead.direct))
    assert read("is # in total, and #", said.detail) == printed([total, direct])
    assert ("no clear total effect" in said.text) == (lead.total.p_value >= 0.05)
    if lead.total.p_value < 0.05:
        share = 100 * (1 - lead.direct.estimate / lead.total.estimate)
        assert read("#%", said.text) == approx([share], abs=0.5)
        assert ("is no weaker" in said.text, "more than the whole" in said.text) == (share < 0, share > 100)
    assert all(name in said.detail.split("adjusted for")[1] for name in case(kind, terms).analysis.covariates)


def test_natural_effects_claim_no_more_than_the_bootstrap_gave(monkeypatch):
    model = fit(example("framing"), "immigr ~ treat + age")
    study = study_of(model, mediators=("emo",), settings={"adjustment.resamples": 200})
    (table,) = (block for block in natural_effects.blocks_of(study) if isinstance(block, Table))
    assert table.cells["P"][0] == "< 0.01" and "from the bootstrap" in table.caption
    monkeypatch.setattr("ui.views.mediation.resampling._QUICK", 1)
    assert "bootstrap" not in words(pte.report(study))


@pytest.mark.parametrize("terms", ["smoke + age", "smoke * age + sex", "smoke * sex + age"])
def test_adjusted_means_differ_by_the_studys_one_figure(terms):
    study = study_of(fit(example("fev"), f"fev ~ {terms}"))
    (table,) = (block for block in predictions.report(study) if isinstance(block, Table))
    assert np.diff(table.values["estimate"]) == approx(
        [change_in_estimate.change_of(study).adjusted.estimate]
    )
    assert ("the 65 rows with smoking" in words(predictions.report(study))) == ("*" in terms)


def test_typed_values_reach_every_page_and_an_extrapolation_is_named():
    model = fit(example("fev"), "fev ~ rcs(age, 3) + sex")
    study = study_of(model, mediators=("height",), settings={"comparison.values": ["age", 6, 30]})
    for blocks in (
        change_in_estimate.report(study),
        stratified(study),
        pte.report(study),
        predictions.report(study),
    ):
        assert "comparing 30 with 6 extrapolates" in words(blocks)


def test_no_risk_is_over_100_percent():
    model = fit(example("whickham"), "death ~ smoke + age", "poisson")
    with pytest.raises(CovaryError, match="which no risk can be"):
        subjects.blocks(model, (subjects.Subject((("smoke", "yes"), ("age", 84.0)), None),), None, 1)


def cautioned(blocks):
    return " ".join(block.text for block in blocks if isinstance(block, Note) and block.caution)


@pytest.mark.parametrize(
    ("diagram", "by", "caution"),
    [
        ("age -> {smoke fev}; smoke -> fev; {smoke fev} -> height", "height", "height, a collider"),
        ("age -> {smoke fev}; smoke -> height -> fev", "height", "height, a mediator"),
        ("age -> {smoke fev}; smoke -> fev; {smoke fev} -> height", "tall", "height, a collider"),
        ("age -> {smoke fev}; smoke -> fev; {smoke fev} -> height", "age", None),
        ("", "height", "height, a mediator"),
    ],
)
def test_a_stratum_that_the_diagram_forbids_is_cautioned(diagram, by, caution):
    data = example("fev").frame
    model = fit(data.assign(tall=data.height > 64), "fev ~ smoke + age")
    study = study_of(model, diagram=diagram, mediators=("height",), settings={"stratified.by": [by]})
    said = cautioned(result.report(study))
    assert f"his analysis adjusts for {caution}" in said if caution else "adjusts for" not in said


@pytest.mark.parametrize(
    ("diagram", "caution"),
    [
        ("height -> {smoke fev}; smoke -> fev", "makes height a confounder, not a mediator"),
        ("smoke -> fev; {smoke fev} -> height", "makes height a collider, not a mediator"),
        ("smoke -> height -> fev; sex -> {height fev}", "path height ← sex → fev is open"),
        ("smoke -> height -> fev; age -> {smoke height fev}", None),
    ],
)
def test_a_mediator_that_the_diagram_denies_is_cautioned(diagram, caution):
    study = study_of(fit(example("fev"), "fev ~ smoke + age"), diagram=diagram, mediators=("height",))
    blocks = pte.report(study)
    assert caution in cautioned(blocks[1:2]) if caution else "Causal diagram" not in cautioned(blocks)
