"""Levels take their natural order, and say which is the event only where they can."""

import random

import pandas as pd
import pytest

from engine.data.dataset import as_dataset
from engine.data.levels import as_factor
from engine.data.ordering import ordered
from engine.data.words import likeness, yes_level

ORDERS = [
    "Low|Medium|High",
    "low|high",
    "Very low|Low|Moderate|High|Very high|Unknown",
    "none|mild|moderate|severe|very severe",
    "No pain|Mild pain|Severe pain",
    "Placebo|Low dose|High dose",
    "Placebo|Drug A|Drug B",
    "never|former|current",
    "Non-smoker|Ex-smoker|Current smoker",
    "never_smoked|formerly_smoked|currently_smokes",
    "Strongly disagree|Disagree|Neither agree nor disagree|Agree|Strongly agree|Don't know",
    "Very dissatisfied|Somewhat dissatisfied|Neutral|Somewhat satisfied|Very satisfied",
    "Much worse|Worse|No change|Better|Much better",
    "Not at all|A little|Moderately|Quite a bit|Extremely",
    "Never|Rarely|Sometimes|Often|Always",
    "Poor|Fair|Good|Very good|Excellent",
    "Underweight|Normal weight|Overweight|Obese",
    "Less than high school|High school|Some college|Bachelor's degree",
    "Stage I|Stage II|Stage IV|Stage IX",
    "IA|IB|IIA|III",
    "Jan|Feb|Mar|Apr",
    "Negative|Trace|1+|2+|3+",
    "Well differentiated|Moderately differentiated|Poorly differentiated",
    "pre|post",
    "<25|25-29.9|>=30",
    "<18,5|18,5–24,9|25–29,9|≥30",
    "≤0.2|>0.2 to 0.5|>0.5",
    "Under 18|18 to 64|65 and over",
    "17 or younger|18 - 24|25 - 99|100+",
    "20 mm or less|20 to 50 mm|over 50 mm",
    "0|1|2|3-4|5+",
    "<5|5|>5",
    "None|1-9|10-19|20+",
    "(-Inf,-5]|(-5,0]|(0,5]|(5,100]|(100, Inf]",
    "Less than $5,000|$5,000-$19,999|$20,000-$99,999|$100,000 or more",
    "<20k|20k-50k|>50k",
    "Underweight (<18.5)|Normal (18.5-24.9)|Obese (30+)",
    "Placebo|0.25 mg|0.5 mg|2.5 mg|10 mg",
    "0|50 µg|500 mg|1 g",
    "Baseline|Day 3|Week 2|Month 3|Year 1",
    "<6 months|6-12 months|1-2 years|>2 years",
    "Drug A 10 mg|Drug A 20 mg|Drug B 5 mg",
    "dose2|dose10",
    "site-2|site-10",
    "-10|-1|0|1e-05|2.5|10",
    "A|N",
    "F|M",
    "N|Y",
    "no|yes|unknown",
    "Survivor|Non-survivor",
    "Controls|Cases",
    "Hispanic|Non-Hispanic Black|Non-Hispanic White",
    "apple|Banana|cherry",
]


@pytest.mark.parametrize("levels", ORDERS)
def test_levels_take_their_natural_order_from_any_start(levels):
    levels, shuffler = levels.split("|"), random.Random(1)
    for _ in range(3):
        assert ordered(shuffler.sample(levels, len(levels))) == levels


def test_a_first_word_does_not_make_a_good_outcome_the_event():
    assert yes_level(["Positive outcome", "Poor outcome"]) is None
    assert yes_level(["Treated successfully", "Failed"]) is None
    assert yes_level(["Positive for HIV", "Negative for HIV"]) == "Positive for HIV"


def test_any_text_can_be_ordered_and_the_start_never_matters():
    shuffler = random.Random(2)
    parts = [*"0159,.-+<>≥()[] k²٣", "mg", "to", "low", "no", "inf", "000", "e+9"]
    for _ in range(500):
        levels = list({"".join(shuffler.choices(parts, k=shuffler.randint(1, 6))) for _ in range(3)})
        assert ordered(levels) == ordered(levels[::-1])
        assert sorted(ordered(levels)) == sorted(levels)


def test_a_stored_order_is_kept():
    stored = pd.Series(pd.Categorical(["Low", "High"], ["High", "Low"]))
    assert as_factor(stored).cat.categories.tolist() == ["High", "Low"]


@pytest.mark.parametrize(
    "pair",
    [
        *("0|1", "no|YES", "N|Y", "F|T", "-|+", "nein|ja", "Unchecked|Checked", "Controls|Cases"),
        *("Remission|Relapse", "Survivor|Non-survivor", "Survivor|Nonsurvivor", "Censored|Not censored"),
        *("0:LIVING|1:DECEASED", "2=alive|1=dead", "Alive with disease|Dead of disease", "Discharged|Died"),
        *("Disease-free|Disease", "No stroke|Stroke", "Control|Asthma", "Survived|Did not survive"),
    ],
)
def test_the_values_say_which_is_the_event(pair):
    no, yes = pair.split("|")
    assert yes_level([no, yes]) == yes_level([yes, no]) == yes


@pytest.mark.parametrize(
    "pair", ["1|2", "A|N", "A|D", "F|M", "N|T", "lebt|tot", "Death|Relapse", "good|poor", "Alive|Censored"]
)
def test_the_values_do_not_say(pair):
    assert yes_level(pair.split("|")) is None


@pytest.mark.parametrize(
    "group", ["café|cafe\u0301|CAFÉ.", "non-smoker|Non smoker", "10 mg|10mg|10\xa0MG\u200b"]
)
def test_spellings_of_one_answer(group):
    assert len(set(map(likeness, group.split("|")))) == 1


@pytest.mark.parametrize(
    "group", ["A+|A-|A|A'", "1.5|15|1:5|1 5|1-5|.15", "AA|Aa|aa", "AaBb|AABB", "<5|>5|5"]
)
def test_signs_numbers_and_genotypes_stay_apart(group):
    assert len(set(map(likeness, group.split("|")))) == len(group.split("|"))


def test_a_dataset_and_the_frame_it_came_from_leave_each_other_alone():
    grade = pd.Categorical(["low", "high"], ["low", "high"], ordered=True)
    frame = pd.DataFrame({"x": [1.0, 2.0], 7: [3, 4], "grade": grade, "arm": pd.Categorical(["b", "a"])})
    before = frame.copy()
    data = as_dataset(frame)
    pd.testing.assert_frame_equal(frame, before)
    assert data.kinds == {"x": "numeric", "7": "numeric", "grade": "factor", "arm": "factor"}
    assert list(data["grade"].cat.categories) == ["low", "high"] and not data["grade"].cat.ordered
    frame.loc[0, ["x", "arm"]] = 9.0, "a"
    assert data.frame.loc[1].tolist() == [1.0, 3.0, "low", "b"]
