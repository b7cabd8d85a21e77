"""From an upload of R's datasets to R's figures, by the Model page's controls alone."""

import pandas as pd

from tests.designs.sources import as_in_r
from tests.driving import Visit
from tests.support import from_r


def modelling(frame, outcome, exposure, *confounders):
    visit = Visit().upload("data.csv", frame.to_csv(index=False)).go("model")
    return visit.set("outcome", outcome).set("exposure", exposure).set("confounders", list(confounders))


def test_matched_sets():
    visit = modelling(as_in_r("infert"), "case", "spontaneous", "induced")
    assert "Odds ratio" not in visit.text
    assert "7.29 (3.65 to 14.54)" in visit.set("design", "matched").set("set", "stratum").text


def test_a_survey():
    visit = modelling(as_in_r("nhanes"), "HI_CHOL", "RIAGENDR", "race", "agecat").set("design", "survey")
    visit.set("weights", "WTMEC2YR").set("sampling_strata", "SDMVSTRA").set("cluster", "SDMVPSU")
    assert "0.21276 0.084613" in visit.click("Categories").set("model.digits", 5).text


def test_a_table():
    visit = modelling(as_in_r("housing"), "Sat", "Infl").set("row", "group").set("frequency", "Freq")
    visit.set("events", ["high"]).unfold("shapes").set("reference-Infl", "high")
    assert "0.281 (0.215 to 0.366)" in visit.text


def test_repeated_measures():
    visit = modelling(as_in_r("respiratory"), "outcome", "treat", "baseline", "center")
    text = visit.set("row", "repeated").set("person", "id").click("Yes, there are 111 people").text
    assert "111 people" in text and "−1.25 0.323" in text


def test_separation():
    counts = pd.DataFrame(from_r("firth")["sex2"]["counts"])
    sex2 = counts.loc[counts.index.repeat(counts.pop("count"))]
    visit = modelling(sex2, "case", "dia", "age", "oc", "vic", "vicl", "vis")
    visit.click("Yes, a case-control study").click("Use Firth's method")
    assert "22.1 (2.17 to 3,073)" in visit.text
