"""Analyses that between them use every step, shape, family and kind of standard errors."""

from dataclasses import replace

import numpy as np
import pandas as pd

from engine.analysis import Analysis
from engine.data import steps
from engine.data.dataset import Dataset, as_dataset
from engine.diagnostics.periods import changing_at
from engine.fitting import fit
from engine.model.spec import ModelSpec, Variable
from engine.study import Study
from tests.support import TESTS, fit_kind, model_frame
from ui.views.confounding.choices import TIME

FEW_RESAMPLES = {"adjustment.resamples": 5}
HOSTILE = 'x"); stop("ran") # \\ `y` {0} {{ 7 * 7 }} {% raw %} {# evil::f() $a$\n#% endif\nimport os'


def _awkward():
    random, n = np.random.default_rng(7), 160
    arm = random.choice(["placebo", "Drug", "drug", "+/-", HOSTILE], n, p=[0.35, 0.15, 0.2, 0.15, 0.15])
    before = random.normal(70, 9, n).round(1)
    born = pd.Timestamp("1950-01-01") + pd.to_timedelta(random.integers(0, 9000, n), "D")
    frame = pd.DataFrame(
        {
            "Systolic BP (mmHg)": (
                110 + 0.3 * before + 6 * (arm == "placebo") + random.normal(0, 8, n)
            ).round(),
            "class": arm,
            "âge 年齢": np.where(np.arange(n) % 37 == 3, 999, random.integers(25, 75, n)),
            "2nd weight": before + random.normal(0, 3, n).round(1) + 2 * (arm == "placebo"),
            "x-1": before,
            "=C()": random.choice(["<5", "lost", "7", "8.5", "12", "30"], n),
            "if": random.integers(1, 4, n),
            HOSTILE: random.choice(["NA", "007", "'quoted", None], n, p=[0.35, 0.3, 0.3, 0.05]),
            "born": born.strftime("%d/%m/%Y"),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 9000, n), "h"),
            "d": random.choice(["no", "yes"], n),
        }
    )
    frame = as_dataset(frame).frame.astype({"=C()": "str", "born": "str"})
    return Dataset(frame, HOSTILE, codes={"d": {"no": 0.0, "yes": 1.0}}, value_labels={"if": {3.0: "far"}})


AWKWARD = _awkward()
RECIPE = (
    steps.SetType("if", "factor"),
    steps.ReadDates("born", "dmy"),
    steps.SetLabel("class", HOSTILE, HOSTILE),
    steps.SetMissing("âge 年齢", (999.0,)),
    steps.RecodeCells("=C()", (("<5", 2.5), ("lost", None))),
    steps.RenameLevels("class", (("Drug", "drug"),)),
    steps.OrderLevels("class", ("placebo", "drug")),
    steps.SetType("d", "numeric"),
    steps.FilterRows("âge 年齢", "between", (26.0, 73.0)),
    steps.FilterRows("seen", ">=", ("2020-01-05",)),
    steps.FilterExpression("`x-1` > 55 | d == 1"),
    steps.DropRows((2, 11), HOSTILE),
    steps.Cut("âge 年齢", "age band", (40.0, 55.0)),
    steps.Cut("x-1", "weight third", groups=3),
    steps.Rescale("âge 年齢", "age z", "standardise"),
    steps.Rescale("x-1", "weight rank", "rank"),
    steps.Rescale("x-1", "weight c", "center"),
    steps.Winsorise("=C()", "crp w", 5.0, 70.0),
    steps.Change("x-1", "2nd weight", "gain %", percent=True),
    steps.Compute("years", "years_between(born, seen)"),
    steps.Compute("years", "if_else(years > 65, 65, years)", overwrite=True),
)
_COVARIATES = (
    "age band",
    "weight third",
    "age z",
    "weight rank",
    "weight c",
    "crp w",
    "years",
    "if",
    "d",
    HOSTILE,
)
AWKWARD_STUDY = Study(
    AWKWARD,
    Analysis(
        recipe=RECIPE,
        model=ModelSpec(Variable("Systolic BP (mmHg)"), se="HC3").adding("class", *_COVARIATES),
        exposure="class",
        mediators=("gain %",),
        settings={**FEW_RESAMPLES, "comparison.level": ("class", HOSTILE)},
    ),
)


def _models():
    frame = pd.read_csv(TESTS / "r" / "models.csv")
    row = np.arange(len(frame))
    # A level with one event, which about a third of the resamples lose.
    thin = [
        row[(frame["yes"] + frame["dead"] == 2) & (row % 17 > 0)][0],
        *row[frame["yes"] + frame["dead"] == 0][:9],
    ]
    return as_dataset(
        frame.assign(
            long=frame["pt"] > frame["pt"].median(),
            m=np.where(row % 17 == 0, np.nan, frame["b"] + frame["y"] / 2 + np.sin(row)),
            grade=1 + row % 3,
            twice=2 * frame["w"],
            year=1990 + row % 30,
            rare=np.where(
                (frame["yes"] == 0) & (frame["dead"] == 0) & (row % 2 == 0), "z", np.where(row % 3, "u", "v")
            ),
            lone=np.where((frame["b"] == 0) & (row % 9 == 0), "z", "a"),
            gb=np.cos(row),
            s2=frame["s"],
            none=np.where((frame["k"] == 0) & (row % 2 == 0), 5, row % 3 == 0),
            thin=np.where(np.isin(row, thin), "t", "a"),
            stage=pd.qcut(frame["y"], 3, ["mild", "moderate", "advanced"]),
            top=np.where(np.isin(row, [*frame["y"].nlargest(9).index, frame["y"].idxmin()]), "t", "a"),
            income=1000 * frame["x"],
        )
    )


MODELS = _models()
VISITS = pd.read_csv(TESTS / "r" / "repeated.csv")


def _study(kind, terms, exposure, mediators=(), settings=None, design="observational", **options):
    model = fit_kind(MODELS, kind, terms, **options).spec
    settings = FEW_RESAMPLES | (settings or {})
    analysis = Analysis(model=model, exposure=exposure, mediators=mediators, design=design, settings=settings)
    return Study(MODELS, analysis)


def _competing(terms, mediators=(), censored=0, **options):
    data = as_dataset(MODELS.frame.assign(ending=model_frame()["ending"].to_numpy())[:150])
    model = fit(data, f"Surv(time, ending == 1) ~ {terms}", "fine_gray", censored=censored, **options).spec
    settings = {"adjustment.resamples": 2}
    return Study(data, Analysis(model=model, exposure="b", mediators=mediators, settings=settings))


def _ordinal(formula, exposure, mediators=(), resamples=3, **options):
    model, settings = fit(MODELS, formula, "ordinal", **options).spec, {"adjustment.resamples": resamples}
    return Study(MODELS, Analysis(model=model, exposure=exposure, mediators=mediators, settings=settings))


def _intervals(formula, mediators=(), **options):
    """One row stops as it starts, and some times are negative."""
    rows = pd.read_csv(TESTS / "r" / "intervals.csv")
    rows.loc[0, "t1"] = rows["t0"][0]
    data = as_dataset(rows.assign(t0=rows["t0"] / 10 - 0.3, t1=(rows["t1"] - 3) / 10))
    model, settings = fit(data, formula, person="id", **options).spec, {"adjustment.resamples": 2}
    return Study(data, Analysis(model=model, exposure="a", mediators=mediators, settings=settings))


def _periods(study):
    return replace(study, analysis=changing_at(study, "b", float(MODELS["time"].median())))


def _bias_corrected(study):
    settings = {"adjustment.resamples": 30, "mediation.interval": "bias_corrected"}
    return Study(study.source, replace(study.analysis, settings=settings))


def _repeated(formula, exposure, mediators=(), family=None, people=60):
    data = as_dataset(VISITS[VISITS["id"] <= people].reset_index(drop=True))
    options = {"cluster": "id", "correlation": "exchangeable"} if family else {}
    model, settings = fit(data, formula, family, **options).spec, {"adjustment.resamples": 2}
    return Study(data, Analysis(model=model, exposure=exposure, mediators=mediators, settings=settings))


def _by_person(formula, family):
    data = as_dataset(VISITS[VISITS["id"] <= 30].assign(grade=VISITS["falls"].clip(0, 2)))
    model = fit(data, formula, family, cluster="id").spec
    return Study(data, Analysis(model=model, row="repeated"))


VARIED = {
    "linear_person": _by_person("y ~ place + age", "linear"),
    "ordinal_person": _by_person("grade ~ arm + x", "ordinal"),
    "cox_person": _by_person("Surv(weeks, ill) ~ arm + x", "cox"),
    "count_person": _by_person("falls ~ arm + x", "negative_binomial"),
    "mixed": _repeated("y ~ place + age + (1 | id)", "place", ("x",), people=20),
    "mixed_slope": _repeated("y ~ arm * time + (time | id)", "arm", people=30),
    "linear_gee": _repeated("y ~ arm + time", "arm", family="linear", people=25),
    "logistic_gee": _repeated("ill ~ place + age", "place", ("x",), "logistic"),
    "poisson_gee": _repeated("falls ~ place * x + offset(log(weeks))", "place", family="poisson", people=25),
    "splines": _study("linear", "rcs(x, 4) + lspline(w, 3) + poly(center(pt), 2) + s", "x", ("m",), se="HC1"),
    "categories": _study(
        "log_linear", "cut(x, 45, 55) + quantiles(w, 3) + factor(grade) + g", "x",
        se="HC2", reference={"grade": 2, "g": "b"}, confidence=0.9,
    ),
    "transforms": _study("linear", "per(x, 10) + log2(w + 1) + sqrt(pt) + center(log10(time))", "x"),
    "modified": _study("linear", "s * center(x) + s * g", "s", ("m", "grade"), cluster="site"),
    "sum_coded": _study("linear", "g * s + x", "g", sum_coded=("g", "s")),
    "no_intercept": _study("linear", "g + x - 1", "x", ("m",), {"mediation.interval": "normal"}),
    "aliased": _study("linear", "b + w + twice + x", "b", se="HC3"),
    "years": _study("linear", "b + poly(year, 3)", "b", ("m",)),
    "name_clash": _study("linear", "gb + g", "g", se="HC0"),
    "bias_corrected": _bias_corrected(_study("linear", "b + x", "b", ("m",))),
    "no_exposure": _study("logistic", "x + g", None),
    "logistic": _study("logistic", "x + g + w", "x", ("m",), se="HC3"),
    "logistic_modified": _study("logistic", "b * x + s", "b", ("m",), cluster="site"),
    "infinite_level": _study("logistic", "b + rare + x", "b"),
    "infinite_crossed": _study("poisson", "b + factor(none) * w", "b"),
    "separating": _study("logistic", "b + thin", "b", ("m",), {"adjustment.resamples": 12}),
    "cox_separating": _study("cox", "b + thin", "b", ("m",), {"adjustment.resamples": 6}, se="HC0"),
    "cox_infinite": _study("cox", "b + rare", "b"),
    "cox_horizon": _study("cox", "g + x", "g", settings={TIME.key: ("time", float(MODELS["time"].median()))}),
    "cut_modifier": _study("logistic", "g * cut(x, 50)", "g"),
    "per_ten": _study("logistic", "x + w", "x", settings={"comparison.per": ("x", 10.0)}),
    "case_control": _study("logistic", "b + x", "b", ("m",), design="case_control", se="HC1"),
    "matched": _study("logistic", "b + g + strata(site)", "b", ("m",), design="matched"),
    "matched_modified": _study("logistic", "b * x + strata(site, s)", "b", design="matched"),
    "matched_on_modifier": _study("logistic", "b * s + x + strata(site, s2)", "b", design="matched"),
    "firth": _study("logistic", "rare + x", "rare", firth=True),
    "firth_modified": _study("logistic", "b * x", "b", firth=True),
    "risk_ratio": _study("risk_ratio", "s + x", "s", ("g",)),
    "poisson": _study("poisson", "s * x + w", "s", ("m",), se="HC2"),
    "negative_binomial": _study("negative_binomial", "b + x", "b", se="HC3"),
    "cox": _study("cox", "g + x + w", "g", ("m",), {"adjustment.resamples": 2}, se="HC0"),
    "cox_modified": _study("cox", "b * s + b * x", "b", cluster="site"),
    "cox_strata": _study("breslow", "s + x", "s", se="HC0"),
    "cox_numeric": _study("breslow", "rcs(x, 3) + g", "x"),
    "cox_cut": _study("cox", "cut(x, 50) + s", "x"),
    "fine_gray": _competing("b + x + strata(s)", ("m",)),
    "fine_gray_infinite": _competing("b * x + rare", cluster="site", ties="breslow"),
    "fine_gray_of_one_event": _competing("b", censored=[0, 2, 3]),
    "ratio_of_risks": _study("logistic", "b + x + lone", "b", settings={"confounding.scale": "ratio"}),
    "cox_alone": _study("cox", "b", "b"),
    "cox_intervals": _intervals("Surv(t0, t1, once) ~ a + g", ("x",)),
    "cox_recurrent": _intervals("Surv(t0, t1, again) ~ a * x + strata(s)"),
    "cox_periods": _periods(_study("cox", "b + x", "b")),
    "ordinal": _ordinal("stage ~ b + g + income", "b", ("m",)),
    "ordinal_modified": _ordinal("grade ~ s * x + w + twice", "s", cluster="site"),
    "ordinal_separating": _ordinal("stage ~ b + top", "b", ("w",), 8, se="HC0"),
}  # fmt: skip
