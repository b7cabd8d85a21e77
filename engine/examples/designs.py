"""An example of each kind of study that needs more than a plain regression."""

from ..analysis import Analysis
from ..model.spec import ModelSpec, Variable
from .entry import Example, modified_by

_NHANES = Example(
    name="nhanes",
    title="Cholesterol in a national survey",
    topic="A survey",
    point="Women have the higher odds of high cholesterol, which is clear only once the sample is weighted.",
    credit="National Health and Nutrition Examination Survey 2009–2010, from the R package survey 4.1-1",
    licence="GPL-2 or GPL-3",
    analysis=Analysis(
        model=ModelSpec(
            Variable("high_cholesterol"),
            family="logistic",
            weights="sampling_weight",
            sampling_strata="stratum",
            cluster="psu",
            se="cluster",
        ).adding("sex", "age", "race"),
        exposure="sex",
        settings=modified_by("age"),
    ),
    labels={"high_cholesterol": "high cholesterol", "age": "age group", "psu": "primary sampling unit"},
    levels={"sex": ("male", "female"), "race": ("Hispanic", "white", "black", "other")},
)

_INFERT = Example(
    name="infert",
    title="Miscarriage and infertility",
    topic="Matched sets",
    point="Comparing each case with her own controls more than doubles the odds ratio.",
    credit="Trichopoulos et al. (1976), from the R package datasets 4.2.2",
    licence="GPL-2 or GPL-3",
    analysis=Analysis(
        model=ModelSpec(Variable("infertile"), family="logistic", strata=("matched_set",)).adding(
            "spontaneous", "induced"
        ),
        exposure="spontaneous",
    ),
    labels={
        "infertile": "infertility",
        "spontaneous": "number of miscarriages",
        "induced": "number of induced abortions",
        "matched_set": "matched set",
    },
    units={"age": "years"},
)

_RESPIRATORY = Example(
    name="respiratory",
    title="A trial with four visits",
    topic="Repeated measures",
    point="The 444 rows are 111 patients, so the treatment's effect is less certain than it looks.",
    credit="A two-centre trial in respiratory illness, from the R package geepack 1.3.9",
    licence="GPL-3 or later",
    analysis=Analysis(
        model=ModelSpec(
            Variable("good_status"),
            family="logistic",
            cluster="patient",
            se="cluster",
            correlation="exchangeable",
        ).adding("treatment", "baseline", "centre"),
        design="randomised",
        exposure="treatment",
        precision=("baseline", "centre"),
    ),
    labels={"good_status": "good respiratory status", "baseline": "status at baseline"},
    units={"age": "years"},
    levels={"treatment": ("placebo", "active"), "baseline": ("poor", "good")},
)

_GRADES = ("low", "medium", "high")
_HOUSING = Example(
    name="housing",
    title="Satisfaction with housing",
    topic="Ordered grades, in a table",
    point="A table of 72 rows holds 1,681 tenants. Those with more say in their housing are more satisfied.",
    credit="Madsen (1976), from the R package MASS",
    licence="GPL-2 or GPL-3",
    analysis=Analysis(
        model=ModelSpec(Variable("satisfaction"), family="ordinal", frequency="count").adding(
            "influence", "housing", "contact"
        ),
        exposure="influence",
    ),
    labels={
        "influence": "influence on management",
        "housing": "kind of housing",
        "contact": "contact with neighbours",
    },
    levels={"satisfaction": _GRADES, "influence": _GRADES, "contact": ("low", "high")},
)

_MGUS = Example(
    name="mgus",
    title="Progression of monoclonal gammopathy",
    topic="Competing risks",
    point="Most people die first, so 16% of women progress in 30 years, where Kaplan–Meier would say 47%.",
    credit="Kyle et al. (2002), from the R package survival",
    licence="LGPL-2 or later",
    analysis=Analysis(
        model=ModelSpec(
            Variable("months"),
            family="cox",
            status="first_event",
            event=("progression",),
            censored=("censored",),
        ).adding("sex", "age", "m_spike"),
        exposure="sex",
    ),
    labels={
        "id": "patient number",
        "months": "time since diagnosis",
        "first_event": "first event",
        "m_spike": "size of the monoclonal spike",
        "year": "year of diagnosis",
    },
    units={"months": "months", "age": "years"},
)

DESIGN_EXAMPLES = {each.name: each for each in (_NHANES, _INFERT, _RESPIRATORY, _HOUSING, _MGUS)}
