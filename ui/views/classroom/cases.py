"""Guided walks through real data. A step names a place, the analysis to open there, and what to say of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from engine.analysis import Analysis
from engine.confounding.change_in_estimate import change_in_estimate
from engine.data.steps import FilterRows
from engine.examples import EXAMPLES
from engine.fitting import fit
from engine.inference.exposure_effect import exposure_effect
from engine.mediation.natural_effects import natural_effects
from engine.mediation.pte import mediation
from engine.model.formula import parse_formula
from engine.stratified.mantel_haenszel import mantel_haenszel
from engine.study import Study
from ui.views import numbers
from ui.views.classroom.walk import WALK
from ui.views.effects import effect_text


@dataclass(frozen=True)
class Step:
    """`changes` are made to the example's analysis. `text` works its figures out from the result."""

    title: str
    page: str
    formula: str
    text: Callable[[Study], str]
    settings: Mapping[str, Any] = field(default_factory=dict)
    changes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    """`example` names its dataset."""

    example: str
    title: str
    question: str
    steps: tuple[Step, ...]

    def study(self, place: int) -> Study:
        example, step = EXAMPLES[self.example], self.steps[place]
        start: Analysis = replace(example.analysis, **step.changes)
        assert start.model is not None
        settings = {**start.settings, **step.settings, WALK.key: (self.example, place)}
        analysis = start.with_model(parse_formula(step.formula, base=start.model))
        return Study(example.data, replace(analysis, settings=settings))


def _effect(study: Study) -> str:
    return effect_text(study.fit, exposure_effect(study.fit, study.analysis.exposure or ""))


def _who_smokes(study: Study) -> str:
    frame = study.data.frame
    others, smokers = (f"{mean:.1f}" for mean in frame.groupby("smoke", observed=True)["age"].mean())
    return (
        f"Look at age. Smokers are {smokers} years old on average and the others {others}, and no child "
        f"under {frame.loc[frame['smoke'] == 'yes', 'age'].min():g} smokes. Older children have larger "
        "lungs, so age could explain what we saw."
    )


def _age_for_age(study: Study) -> str:
    change = change_in_estimate(study.fit, "smoke")
    return (
        "Among children of the same age, the difference goes from "
        f"{numbers.number(change.crude.estimate, sign=True)} to {_effect(study)} litres. The sign has "
        "reversed: age was a confounder, and a strong one."
    )


def _precision(study: Study) -> str:
    without = exposure_effect(fit(study.data, "log(fev) ~ smoke + age", se="HC1"), "smoke")
    return (
        "Height predicts lung volume, but at a given age says little about smoking. With it the ratio is "
        f"{_effect(study)}: much as before, but the standard error falls from "
        f"{numbers.number(without.std_error)} to "
        f"{numbers.number(exposure_effect(study.fit, 'smoke').std_error)}. It is a precision variable."
    )


def _conclusion(study: Study) -> str:
    effect = exposure_effect(study.fit, "smoke")
    lower, least, most = (
        100 * (1 - study.fit.scale.shown(x)) for x in (effect.estimate, effect.conf_high, effect.conf_low)
    )
    return (
        f"At the same age and height, smokers' FEV is {lower:.1f}% lower ({least:.1f}% to {most:.1f}%). A "
        "few rows stand apart, so see whether the finding rests on them. It remains an association: the "
        "children were measured once, and reported their own smoking."
    )


_OLDER = {"recipe": (FilterRows("age", ">=", (9.0,)),)}
_ROBUST = {**_OLDER, "model": replace(parse_formula("fev ~ 1"), se="HC1")}
_FEV = Case(
    "fev",
    "Smoking and lung function",
    "Children who smoke seem to have the better lungs. Can that be right?",
    (
        Step(
            "The crude comparison", "model", "fev ~ smoke",
            lambda study: "FEV is the air that a child can blow out in a second, so more is better. Among "
            f"these {study.fit.n} children it is higher in smokers, by {_effect(study)} litres. Before "
            "going on, ask how else smokers differ.",
        ),
        Step("Who smokes?", "explore", "fev ~ smoke + age + height + sex", _who_smokes),
        Step("Adjust for age", "confounding/summary", "fev ~ smoke + age", _age_for_age),
        Step(
            "Check the model", "residuals", "fev ~ smoke + age",
            lambda study: "The residuals fan out: larger lungs vary more. That suggests the log of FEV, on "
            "which effects are percentages. We will also set aside the youngest children, who have no "
            "smokers to be compared with, and use robust standard errors.",
            {"residuals.part": "constant_variance"},
        ),
        Step(
            "Compare like with like", "model", "log(fev) ~ smoke + age",
            lambda study: f"In the {study.fit.n} children aged 9 or more, the ratio of geometric means is "
            f"{_effect(study)}. It favours non-smokers, but the interval includes 1. Can we be more precise "
            "with the same children?",
            changes=_ROBUST,
        ),
        Step(
            "Add height", "confounding/summary", "log(fev) ~ smoke + age + log(height)", _precision,
            changes={**_ROBUST, "precision": ("height",)},
        ),
        Step(
            "How firm is it?", "influence", "log(fev) ~ smoke + age + log(height)", _conclusion,
            changes={**_ROBUST, "precision": ("height",)},
        ),
    ),
)  # fmt: skip


def _deaths(study: Study) -> str:
    others, smokers = (study.data["death"] == "yes").groupby(study.data["smoke"], observed=True).mean()
    return (
        f"{study.fit.n:,} women in Whickham, England, were asked whether they smoked. Twenty years later "
        f"{smokers:.0%} of the smokers had died, and {others:.0%} of the others: an odds ratio of "
        f"{_effect(study)}. Does smoking protect?"
    )


def _old_women(study: Study) -> str:
    others, smokers = (study.data["age"] >= 65).groupby(study.data["smoke"], observed=True).mean()
    return (
        f"At the start, {others:.0%} of the non-smokers were 65 or older, against {smokers:.0%} of the "
        "smokers. Few women of that age live 20 more years, whether they smoke or not."
    )


def _within_bands(study: Study) -> str:
    pooled = mantel_haenszel(study.data, "death", "smoke", "age_band").odds_ratio
    return (
        "Compare women in the same age band, and the advantage is gone: the Mantel–Haenszel odds ratio is "
        f"{numbers.interval(pooled.estimate, pooled.conf_low, pooled.conf_high, True)}. An association that "
        "reverses when the groups are merged is Simpson's paradox."
    )


def _regression(study: Study) -> str:
    banded = exposure_effect(fit(study.data, "death ~ smoke + age_band"), "smoke")
    ratio = numbers.number(study.fit.scale.shown(banded.estimate))
    return (
        f"With the same bands, a logistic model gives {ratio} too. "
        f"With a straight line in age, as here, it gives {_effect(study)}: how age enters matters. Most "
        "of the change from the crude ratio is confounding. The step from marginal to conditional is not: "
        "odds ratios move even without it."
    )


_WHICKHAM = Case(
    "whickham",
    "Simpson's paradox",
    "Fewer smokers than non-smokers died in 20 years. Age for age, it is the other way round.",
    (
        Step("The crude comparison", "model", "death ~ smoke", _deaths),
        Step("Who smoked?", "explore", "death ~ smoke + age_band", _old_women),
        Step("Stratify by age", "confounding/stratified", "death ~ smoke + age_band", _within_bands),
        Step("Regression does the same", "confounding/summary", "death ~ smoke + age", _regression),
        Step(
            "Say it in risks", "predictions", "death ~ smoke + age",
            lambda study: "These are the risks of death if all the women had smoked, and if none had, with "
            "their ages as they were. Such a reading assumes no other confounder. Smokers who died before "
            "the survey are missing, too, which may flatter the rest.",
        ),
    ),
)  # fmt: skip


def _emotion(study: Study) -> str:
    return (
        "A mediator must first respond to the exposure. The negative story raised the emotion score by "
        f"{_effect(study)} points. The story was assigned at random, so this step can be read as an effect."
    )


def _explained(study: Study) -> str:
    found = mediation(study.fit, "treat", "emo", reps=0)
    return (
        f"With emotion held fixed, the story's effect shrinks from {numbers.number(found.total.estimate)} "
        f"to {numbers.number(found.direct.estimate)} points. So emotion accounts for "
        f"{numbers.percent(found.pte.estimate)} of it. See how wide that share's interval is: a ratio of "
        "two uncertain estimates is very uncertain."
    )


def _natural(study: Study) -> str:
    found = natural_effects(study.fit, "treat", "emo", reps=0)
    return (
        f"The total of {numbers.number(found.total.estimate)} points splits into "
        f"{numbers.number(found.indirect.estimate)} through emotion and "
        f"{numbers.number(found.direct.estimate)} by other paths. Switch the interaction on to let emotion "
        "matter more after one story than after the other."
    )


_ATTITUDE = "immigr ~ treat + age + educ + gender + income"
_FRAMING = Case(
    "framing",
    "Mediation in a framing experiment",
    "A negative news story hardens attitudes to immigration. Does it work through emotion?",
    (
        Step(
            "The total effect", "model", _ATTITUDE,
            lambda study: f"{study.fit.n} adults read a news story on immigration, chosen at random. The "
            f"negative story about a Latino immigrant raised opposition by {_effect(study)} points on a "
            "four-point scale. Emotion stays out of this model, as a mediator should.",
        ),
        Step("The story stirs emotion", "model", _ATTITUDE.replace("immigr", "emo"), _emotion),
        Step("How much does emotion explain?", "mediation", _ATTITUDE, _explained),
        Step("Direct and indirect effects", "mediation", _ATTITUDE, _natural, {"mediation.part": "natural"}),
        Step(
            "What it assumes", "confounding/diagram", _ATTITUDE,
            lambda study: "The story was randomised, but emotion was not. Anything unmeasured that stirs "
            "emotion and also hardens attitudes, such as earlier prejudice, would pass for mediation. The "
            "diagram draws it with a two-headed arrow: the total effect is safe from it, but the split is "
            "not.",
            changes={
                "diagram": "treat -> emo; emo -> immigr; treat -> immigr; emo <-> immigr; "
                "age -> immigr; educ -> immigr; gender -> immigr; income -> immigr"
            },
        ),
    ),
)  # fmt: skip

CASES = {case.example: case for case in (_FEV, _WHICKHAM, _FRAMING)}
