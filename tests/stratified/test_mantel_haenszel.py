import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from engine.data.read import read_table
from engine.errors import CovaryError
from engine.examples import example
from engine.fitting import fit
from engine.inference.term_tests import joint_test
from engine.stratified.mantel_haenszel import mantel_haenszel
from engine.stratified.pooling import pool
from engine.stratified.tables import MEASURES, exact_interval
from tests.support import case, from_r


def rows_of(tables):
    """One row a person, from each stratum's a, b, c, d."""
    cells = [(e, y, s) for s in range(len(tables)) for e in (1, 0) for y in (1, 0)]
    return pd.DataFrame(np.repeat(cells, np.ravel(tables), axis=0), columns=["e", "y", "s"])


def analysed(tables, **options):
    return mantel_haenszel(rows_of(tables), "y", "e", "s", **options)


def limits(estimate):
    return [estimate.estimate, estimate.conf_low, estimate.conf_high]


@pytest.mark.parametrize("expected", from_r("stratified")["tables"])
def test_agrees_with_mantelhaen_test_and_fisher_test(expected):
    result = analysed(expected["cells"], confidence=expected["level"][0])
    assert_allclose(limits(result.odds_ratio), expected["odds_ratio"], rtol=1e-8)
    assert_allclose([result.test.statistic, result.test.p_value], expected["test"], rtol=1e-8)
    assert_allclose(result.breslow_day.statistic, expected["breslow_day"], rtol=1e-6)
    # fisher.test finds a limit, or its reciprocal if above 1, to an absolute 1.2e-4.
    ours, theirs = result.strata[["conf_low", "conf_high"]].to_numpy(), np.array(expected["exact"])
    assert_allclose(*(np.where(theirs > 1, 1 / np.maximum(x, 1e-9), x) for x in (ours, theirs)), atol=1.3e-4)


@pytest.mark.parametrize(
    "cells", [(3, 1, 1, 3), (1, 5000, 40, 2), (900, 2100, 700, 2500), (2, 90_000, 9, 80_000)]
)
def test_exact_limits_leave_the_stated_tails(cells):
    a, b, c, _ = cells
    low, high = (stats.nchypergeom_fisher(sum(cells), a + b, a + c, x) for x in exact_interval(cells, 0.99))
    assert_allclose([low.sf(a - 1), high.cdf(a)], 0.005, rtol=1e-5)


def test_the_faculty_table(shared):
    faculty = read_table(shared / "salary95.csv")
    result = mantel_haenszel(faculty, "rank", "sex", "field", event="Full", level="F")
    close = {"rtol": 5e-6}
    assert_allclose(result.strata["odds_ratio"], [0.5384615, 0.2540881, 0.3434705], **close)
    assert_allclose(np.exp(result.estimates("odds_ratio").crude.estimate), 0.290421, **close)
    assert_allclose(result.strata.loc["Arts", ["conf_low", "conf_high"]], [0.2927, 0.9835], atol=5e-4)
    assert_allclose(result.strata["weight"], [16.54545, 91.6448, 14.42581], **close)
    assert_allclose(limits(result.odds_ratio), [0.3029764, 0.2378934, 0.385865], **close)
    assert_allclose([result.test.statistic, result.homogeneity.statistic], [99.10, 5.47], atol=0.005)
    assert (result.homogeneity.df, round(result.homogeneity.p_value, 4)) == (2, 0.0648)
    assert round(result.breslow_day.statistic, 3) == 5.515
    regression = result.estimates("odds_ratio").regression()
    assert_allclose(np.exp(limits(regression)), [0.3012563, 0.2364515, 0.3838222], rtol=5e-5)
    saturated = fit(faculty, "rank ~ sex * field", "logistic", event="Full")
    assert round(joint_test(saturated, "sex:field").statistic, 4) == 5.3751


def test_orientation_is_stated_and_does_not_depend_on_row_order():
    path, expected = case("mantel-haenszel-orientation")
    frame = pd.read_csv(path)
    for data in (frame, frame[::-1]):
        result = mantel_haenszel(data, "outcome", "exposure", ["centre"])
        assert_allclose(limits(result.odds_ratio), [expected["odds_ratio"], *expected["ci95"]])
        assert result.risk_ratio.estimate == pytest.approx(expected["risk_ratio"])
        assert_allclose([result.test.statistic, result.test.p_value], [*expected["uncorrected"].values()])
        assert "outcome = case; exposure is treated vs" in result.notes[0]
        assert (result.counts.loc["c"] == 0).any()


def test_whickham_reverses_and_names_the_band_where_everyone_died():
    result = mantel_haenszel(example("whickham"), "death", "smoke", "age_band")
    assert round(result.odds_ratio.estimate, 2) == 1.52
    assert result.estimates("odds_ratio").crude.estimate < 0
    assert f"comes from {result.strata.index[-1]}." in result.notes[-1]


def test_one_stratum_gives_the_single_tables_estimates():
    result = analysed([[12, 30, 7, 41]])
    p1, p0 = 12 / 42, 7 / 48
    assert result.odds_ratio.std_error**2 == pytest.approx(1 / 12 + 1 / 30 + 1 / 7 + 1 / 41)
    assert result.risk_ratio.std_error**2 == pytest.approx(1 / 12 - 1 / 42 + 1 / 7 - 1 / 48)
    assert result.risk_difference.std_error**2 == pytest.approx(p1 * (1 - p1) / 42 + p0 * (1 - p0) / 48)
    assert np.isnan(result.homogeneity.p_value) and np.isnan(result.breslow_day.p_value)


@pytest.mark.parametrize("measure", ["risk_ratio", "risk_difference"])
def test_risk_measures_agree_with_metafor(measure):
    for expected in from_r("mantel_haenszel"):
        found = analysed(expected["cells"]).pooled(measure).estimate
        assert_allclose([found.estimate, found.std_error], expected[measure], rtol=1e-8)


@pytest.mark.parametrize(("measure", "effect"), [("risk_ratio", np.log(1.5)), ("risk_difference", 0.15)])
def test_variances_match_the_spread_over_many_sparse_strata(measure, effect):
    rng = np.random.default_rng(0)
    exposed, unexposed, risk = rng.integers(1, 4, 150), rng.integers(1, 7, 150), rng.uniform(0.1, 0.6, 150)
    raised = risk * 1.5 if measure == "risk_ratio" else risk + 0.15
    draws = zip(
        rng.binomial(exposed, raised, (4000, 150)), rng.binomial(unexposed, risk, (4000, 150)), strict=True
    )
    values, variances = np.array(
        [MEASURES[measure].common(a, exposed - a, c, unexposed - c)[1:] for a, c in draws]
    ).T
    assert values.mean() == pytest.approx(effect, abs=0.005)
    assert variances.mean() == pytest.approx(values.var(), rel=0.06)


@given(st.lists(st.lists(st.integers(0, 6), min_size=4, max_size=4), max_size=4))
def test_swapping_the_groups_inverts_every_measure(tables):
    forward, back = (analysed([*tables, [3, 2, 1, 4]], level=level) for level in (1, 0))
    assert_allclose(limits(back.odds_ratio), 1 / np.array(limits(forward.odds_ratio))[[0, 2, 1]])
    assert back.risk_ratio.std_error == pytest.approx(forward.risk_ratio.std_error)
    assert back.risk_difference.conf_low == pytest.approx(-forward.risk_difference.conf_high)
    assert_allclose(back.breslow_day.statistic, forward.breslow_day.statistic, atol=1e-9)
    balanced = pool(forward.estimates("risk_difference"), "balance")
    assert balanced.estimate.estimate == pytest.approx(forward.risk_difference.estimate)


def test_a_one_row_stratum_changes_nothing():
    tables = [[5, 3, 2, 8], [4, 4, 3, 9]]
    plain, result = analysed(tables), analysed([*tables, [1, 0, 0, 0]])
    for name in ("odds_ratio", "risk_ratio", "risk_difference", "test", "breslow_day", "homogeneity"):
        assert getattr(result, name) == getattr(plain, name)
    assert result.estimates("odds_ratio").problems == {"2": "No row has e = 0."}


def test_zero_cells_on_one_side_give_an_infinite_ratio_and_a_test():
    result = analysed([[5, 0, 2, 8], [4, 4, 0, 9]])
    assert result.odds_ratio.estimate == np.inf and np.isnan(result.odds_ratio.conf_low)
    assert result.test.p_value < 0.001 and "infinite" in result.pooled("odds_ratio").notes[0]
    assert (result.strata["conf_high"] == np.inf).all() and (result.strata["conf_low"] > 0).all()


def test_several_columns_cut_points_and_missing_values():
    wcgs = example("wcgs")
    result = mantel_haenszel(wcgs, "chd", "behaviour", ["age", "arcus"], cuts={"age": [45]})
    frame = wcgs.frame.dropna(subset="arcus")
    assert result.counts.sum(axis=1).tolist() == frame.groupby([frame["age"] > 45, "arcus"]).size().tolist()
    assert result.counts.index[1] == "age ≤45, arcus yes"
    assert "arcus is missing in 2 rows" in result.notes[1]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("chd", "behaviour", "id"), {}, "the limit is 200"),
        (("chd", "behaviour", "chd"), {}, "cannot make the strata"),
        (("chd", "behaviour", []), {}, "at least one column"),
        (("chd", "behaviour", "agee"), {}, "Did you mean age"),
        (("chd", "pattern", "arcus"), {}, "Choose a level"),
        (("chd", "behaviour", "arcus"), {"level": "type C"}, "Choose a level"),
        (("chd", "behaviour", "pattern"), {}, "No stratum has both groups"),
        (("chd_type", "behaviour", "arcus"), {}, "which of them is the event"),
        (("chd", "behaviour", "arcus"), {"confidence": 95}, "between 0 and 1"),
        (("chd", "behaviour", "arcus"), {"design": "case_control"}, "give no risks"),
    ],
)
def test_refusals(arguments, options, message):
    with pytest.raises(CovaryError, match=message):
        _ = mantel_haenszel(example("wcgs"), *arguments, **options).risk_ratio
