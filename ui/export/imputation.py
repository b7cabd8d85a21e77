"""The methods' account of the imputation, written from the models that it used."""

from collections.abc import Iterable, Iterator

from engine.imputation.draws import DONORS
from engine.imputation.losses import losses
from engine.imputation.plan import plan
from engine.model.pooled_fit import PooledFit
from engine.text import listing
from ui.export.references import Citations

_DRAWN = {
    "matching": f"by predictive mean matching with {DONORS} donors from a bootstrap sample",
    "pieces": "in two steps, a part of the range by multinomial regression and then a value within it by "
    f"predictive mean matching with {DONORS} donors",
    "logistic": "by logistic regression",
    "multinomial": "by multinomial regression",
}
_DESIGN = {
    "competing_event": "the same for competing events",
    "entry": "the time of entry",
    "weight": "the sampling weights with their products with the outcome",
    "unit": "the clusters",
    "stratum": "the sampling strata",
}


def methods(fit: PooledFit, cite: Citations, nouns: str) -> Iterator[str]:
    data, cells, settings = fit.data, fit.imputed.cells, fit.spec.imputation
    if not (cells and settings):
        yield "No value needed to be imputed."
        return

    def labels(names: Iterable[str]) -> str:
        return listing(map(data.label, names), len(data.kinds))

    planned, rows = plan(data, fit.spec), int(losses(data, fit.spec).imputable.sum())
    gaps = listing((f"{data.label(name)} ({len(each.places):,})" for name, each in cells.items()), len(cells))
    mediators = labels(name for name in settings.mediators if name in cells and name not in fit.spec.columns)
    rounds = f", with {planned.rounds} rounds" * (planned.rounds > 1)
    yield (
        f"Of the {nouns} analysed, {rows:,} lacked a value of a variable in the model"
        f"{f' or of a mediator ({mediators})' * bool(mediators)}. Missing values of "
        f"{gaps} were imputed {len(fit.completed)} times by chained equations {cite('mice')}{rounds} "
        f"(seed {settings.seed}), on the assumption that they were missing at random."
    )
    equations = dict.fromkeys(planned.equations)
    for method, how in _DRAWN.items():
        if drawn := [each.target for each in equations if each.method == method]:
            yield f"Values of {labels(drawn)} were drawn {how}."
    for within in dict.fromkeys(each.within for each in equations if each.within):
        drawn = [each.target for each in equations if each.within == within]
        yield f"Those of {labels(drawn)} were drawn within each level of {labels(within)}."
    for name, (source, _) in planned.derived.items():
        yield f"Those of {data.label(name)} followed from {data.label(source)}."
    outcome = "the outcome"
    if fit.spec.status:
        outcome = f"the event with the Nelson–Aalen cumulative hazard {cite('nelson_aalen')}"
    held = [outcome, *(words for role, words in _DESIGN.items() if role in planned.around.roles)]
    held.append("every term of the main model")
    held += ["the mediators"] * bool(settings.mediators)
    held += [f"the auxiliary data on {labels(settings.auxiliary)}"] * bool(settings.auxiliary)
    yield f"The imputation models held {listing(held)}."
    if any(fit.spec.partners(each.target) for each in equations):
        yield "They allowed for the model's interactions."
    yield (
        "Estimates were pooled on the linear scale by Rubin's rules, with Barnard and Rubin's degrees of "
        f"freedom {cite('barnard')}, and joint tests by the multivariate Wald test (D1)."
    )
