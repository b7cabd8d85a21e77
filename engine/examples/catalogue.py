"""The examples, in the order in which they are offered."""

from ..analysis import Analysis
from ..model.spec import ModelSpec, Variable
from .designs import DESIGN_EXAMPLES
from .entry import Example, modified_by

_FEV = Example(
    name="fev",
    title="Smoking and children's lungs",
    topic="Linear · confounding",
    point="Smokers seem to have the better lungs, until children of the same age are compared.",
    credit="Tager, Weiss, Rosner and Speizer (1979), from the R package tmle 2.1.1",
    licence="BSD-3-Clause or GPL-2; copyright 2012, The Regents of the University of California",
    analysis=Analysis(
        model=ModelSpec(Variable("fev")).adding("smoke", "age"), exposure="smoke", settings=modified_by("age")
    ),
    labels={"fev": "forced expiratory volume", "smoke": "smoking"},
    units={"fev": "litres", "age": "years", "height": "inches"},
)

_WCGS = Example(
    name="wcgs",
    title="Type A behaviour and heart disease",
    topic="Logistic · adjustment",
    point="Driven men have about twice the odds of heart disease, even given the usual risk factors.",
    credit="Rosenman et al. (1964), Western Collaborative Group Study, from the R package epitools 0.5-10.1",
    licence="GPL-2 or later",
    analysis=Analysis(
        model=ModelSpec(Variable("chd"), family="logistic").adding(
            "behaviour", "age", "cholesterol", "systolic", "cigarettes"
        ),
        exposure="behaviour",
    ),
    labels={
        "id": "participant number",
        "chd": "coronary heart disease",
        "behaviour": "behaviour type",
        "systolic": "systolic blood pressure",
        "diastolic": "diastolic blood pressure",
        "cigarettes": "daily smoking",
        "arcus": "corneal arcus",
        "pattern": "behaviour subtype",
        "chd_type": "kind of heart disease",
        "days": "follow-up",
    },
    units={
        "age": "years",
        "cholesterol": "mg/dL",
        "systolic": "mmHg",
        "diastolic": "mmHg",
        "cigarettes": "cigarettes",
        "height": "inches",
        "weight": "pounds",
        "days": "days",
    },
    levels={
        "behaviour": ("type B", "type A"),
        "chd_type": ("no disease", "infarction or sudden death", "silent infarction", "angina"),
    },
)

_WHICKHAM = Example(
    name="whickham",
    title="Smoking and 20-year survival",
    topic="Logistic · Simpson's paradox",
    point="Fewer of the smokers died, but they were younger. Age for age, the advantage is gone.",
    credit="Appleton, French and Vanderpump (1996), from the R package mosaicData",
    licence="GPL-2 or later",
    # Every woman over 74 died, so the age bands suit a stratified table but would separate a model.
    analysis=Analysis(
        model=ModelSpec(Variable("death"), family="logistic").adding("smoke", "age"),
        exposure="smoke",
        settings={"stratified.by": ("age_band",)},
    ),
    labels={"death": "death within 20 years", "smoke": "smoking", "age_band": "age band"},
    units={"age": "years"},
)

_BIRTHWT = Example(
    name="birthwt",
    title="Smoking and birth weight",
    topic="Linear · negative confounding",
    point="Adjustment can enlarge an estimate: the gap grows from 284 to 429 grams given race.",
    credit="Hosmer and Lemeshow (1989), from the R package MASS",
    licence="GPL-2 or GPL-3",
    analysis=Analysis(
        model=ModelSpec(Variable("birth_weight")).adding("smoke", "race"),
        exposure="smoke",
        mediators=("irritability",),
    ),
    labels={
        "birth_weight": "birth weight",
        "low_weight": "birth weight under 2,500 grams",
        "smoke": "smoking in pregnancy",
        "age": "mother's age",
        "mother_weight": "mother's weight",
        "premature_labours": "earlier premature labours",
        "irritability": "uterine irritability",
        "visits": "first-trimester visits",
    },
    units={"birth_weight": "grams", "age": "years", "mother_weight": "pounds"},
    levels={"race": ("white", "black", "other")},
)

_BRESLOW = Example(
    name="breslow",
    title="Coronary deaths in British doctors",
    topic="Poisson · rates",
    point="Counts of deaths mean little until they are set against the years at risk.",
    credit="Doll and Hill (1966), from the R package boot",
    licence="Unlimited use",
    analysis=Analysis(
        model=ModelSpec(Variable("deaths"), family="poisson", exposure_time="person_years").adding(
            "smoke", "age"
        ),
        exposure="smoke",
        settings=modified_by("age"),
    ),
    labels={
        "deaths": "coronary deaths",
        "person_years": "time at risk",
        "smoke": "smoking",
        "age": "age band",
    },
    units={"person_years": "person-years"},
)

_ROTTERDAM = Example(
    name="rotterdam",
    title="Hormone therapy in breast cancer",
    topic="Cox · confounding by indication",
    point="The treatment looks harmful because the sicker patients were given it.",
    credit="Royston and Altman (2013), from the R package survival",
    licence="LGPL-2 or later",
    analysis=Analysis(
        model=ModelSpec(Variable("days"), family="cox", status="death")
        .adding("hormone", "age", "nodes", "size", "grade")
        .reshaping(Variable("nodes").then("shift", 1).then("log")),
        exposure="hormone",
        settings=modified_by("er"),
    ),
    labels={
        "id": "patient number",
        "days": "time since surgery",
        "hormone": "hormone therapy",
        "nodes": "positive lymph nodes",
        "size": "tumour size",
        "grade": "tumour grade",
        "pgr": "progesterone receptors",
        "er": "oestrogen receptors",
        "chemo": "chemotherapy",
        "year": "year of surgery",
        "days_to_relapse": "time to relapse",
    },
    units={"days": "days", "age": "years", "pgr": "fmol/L", "er": "fmol/L", "days_to_relapse": "days"},
    levels={"size": ("20 mm or less", "20 to 50 mm", "over 50 mm")},
)

_FRAMING = Example(
    name="framing",
    title="News framing and immigration",
    topic="Randomised · mediation",
    point="A negative news story hardens attitudes, and emotion accounts for over half of the change.",
    credit="Brader, Valentino and Suhay (2008), from the R package mediation",
    licence="GPL-2 or later",
    analysis=Analysis(
        model=ModelSpec(Variable("immigr")).adding("treat", "age", "educ", "gender", "income"),
        design="randomised",
        exposure="treat",
        precision=("age", "educ", "gender", "income"),
        mediators=("emo",),
    ),
    labels={
        "immigr": "opposition to immigration",
        "treat": "negative framing",
        "emo": "emotional response",
        "educ": "education",
        "income": "income band",
        "harm": "perceived harm",
        "tone": "tone of the story",
        "ethnicity": "immigrant in the story",
        "english": "view of an English-only law",
        "information": "request for anti-immigration information",
        "message": "message to Congress",
    },
    units={"immigr": "points", "emo": "points", "age": "years", "harm": "points"},
    levels={
        "educ": ("less than high school", "high school", "some college", "bachelor's degree or higher"),
        "anxiety": ("not anxious at all", "a little anxious", "somewhat anxious", "very anxious"),
        "english": ("Strongly Favor", "Favor", "Oppose", "Strongly Oppose"),
        "tone": ("positive", "negative"),
    },
)

EXAMPLES = {each.name: each for each in (_FEV, _WCGS, _WHICKHAM, _BIRTHWT, _BRESLOW, _ROTTERDAM, _FRAMING)}
EXAMPLES |= DESIGN_EXAMPLES
