"""Small inputs that break other tools, with R's answers."""

import numpy as np
import pytest
from pytest import approx

from engine.data.read import read_table
from engine.errors import CovaryError
from engine.fitting import fit
from engine.inference.adjusted import adjusted_means
from engine.inference.exposure_effect import exposure_effect
from engine.inference.term_tests import term_tests
from tests.support import case

# R stops iterating at a relative change of 1e-8 in the deviance and takes its standard errors from the step
# before, so its default output for a GLM is itself only this exact. The grid runs R to convergence.
R_DEFAULT = 2e-5


def load(name):
    path, expected = case(name)
    return read_table(path), expected


def agrees(model, expected, rel=1e-6):
    assert model.n == expected["n"]
    assert model.coefficients["estimate"].tolist() == approx(list(expected["coef"].values()), rel=1e-6)
    assert model.coefficients["std_error"].tolist() == approx(list(expected["se"].values()), rel=rel)


def test_all_dummies_entered():
    data, expected = load("all-dummies-entered")
    model = fit(data, "score ~ hours + north + centre + south")
    agrees(model, expected["if_south_dropped"])
    assert model.notes[0].startswith("south was dropped: it is an exact combination of north and centre")
    assert term_tests(model)["df"].tolist() == [1, 0, 0, 0]
    with pytest.raises(CovaryError, match="north is an exact combination of centre and south"):
        exposure_effect(model, "north")


def test_cox_without_events():
    with pytest.raises(CovaryError, match="died has no events among the 30 rows"):
        fit(load("cox-no-events")[0], "Surv(months, died) ~ arm")


def test_cox_with_three_status_codes():
    data, expected = load("cox-three-status-codes")
    with pytest.raises(CovaryError, match=r"status has 3 values \(0, 1 and 2\)"):
        fit(data, "Surv(years, status) ~ x")
    for model in (fit(data, "Surv(years, status) ~ x", event=2), fit(data, "Surv(years, status == 2) ~ x")):
        agrees(model, expected["if_event_is_2"])
        assert model.stats["events"] == expected["events"]


def test_cox_ties_and_reference():
    data, expected = load("cox-ties-and-reference")
    formula = "Surv(session, passed) ~ group * role"
    agrees(fit(data, formula), expected["efron"])
    agrees(fit(data, formula, se="HC0"), expected["efron"] | {"se": expected["efron_robust_se"]})
    agrees(fit(data, formula, ties="breslow"), expected["breslow"])
    last = {"group": "exposed", "role": "office"}
    agrees(fit(data, formula, ties="breslow", reference=last), expected["breslow_last_level_as_reference"])


@pytest.mark.parametrize("se", ["HC0", "HC1", "HC2", "HC3"])
def test_logistic_sandwiches(se):
    data, expected = load("logit-hc3")
    agrees(
        fit(data, "y ~ x + z", se=se),
        {"n": 40, "coef": expected["coef"], "se": expected["se"][se]},
        R_DEFAULT,
    )


@pytest.mark.parametrize("se", ["classical", "HC0"])
def test_quasi_separation(se):
    data, _ = load("logit-quasi-separation")
    model = fit(data, "disease ~ age + marker", se=se)
    assert model.coefficients.loc["marker[present]"].isna().all()
    assert "marker = present has only events in its 9 rows" in model.notes[0]
    rest = fit(data.frame[data["marker"] == "absent"], "disease ~ age", se=se)
    assert model.coefficients.loc["age"].tolist() == approx(rest.coefficients.loc["age"].tolist())
    assert model.fitted[model.frame["marker"] == "present"] == approx(1)
    with pytest.raises(CovaryError, match="marker = present has only events in its 9 rows"):
        exposure_effect(model, "marker")
    with pytest.raises(CovaryError, match="predicted perfectly by marker for 9 rows"):
        fit(
            data.frame.assign(marker=np.where(data["marker"] == "present", 1, 0)),
            "disease ~ age + marker",
            se=se,
        )


def test_odd_column_names():
    data, expected = load("odd-column-names")
    model = fit(data, "`BP (mm/Hg)` ~ `weight (kg)` + `1st` + class + C + I + Q + `C-1` + `carer's score`")
    agrees(model, expected["fit"])
    assert model.names[1:4] == ["weight (kg)", "1st", "class[q]"]


def test_rates_with_an_offset():
    data, expected = load("poisson-rates-with-offset")
    model = fit(data, "falls ~ ward + offset(log(bed_days))", "poisson")
    agrees(model, expected["fit"], R_DEFAULT)
    rates = adjusted_means(model, "ward")
    assert rates["estimate"].to_dict() == approx(expected["rate"])
    assert rates["std_error"].to_dict() == approx(expected["rate_se"], rel=R_DEFAULT)


def test_a_text_outcome_keeps_its_direction():
    data, expected = load("text-outcome-direction")
    coded = data.frame.assign(relapse=np.where(data["relapse"] == "yes", 2, 1))
    for model in (fit(data, "relapse ~ x"), fit(coded, "relapse ~ x")):
        agrees(model, expected["fit"], R_DEFAULT)
    assert fit(data, "relapse ~ x").response.event == ("yes",)


def test_type_three_unbalanced():
    data, expected = load("type3-unbalanced")
    table = term_tests(fit(data, "y ~ drug * sex", reference={"drug": "b"}), 3)
    for term, row in expected["type3"].items():
        assert table.loc[term, ["sum_sq", "df", "statistic", "p_value"]].tolist() == approx(
            list(row.values())
        )
