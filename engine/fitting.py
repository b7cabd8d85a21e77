"""From data and a specification to a `Fit`, or to a refusal that names the cause."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import pandas as pd

from . import progress
from .arguments import levels_given, one_or_several
from .data.counts import expanded
from .data.dataset import Dataset, as_dataset
from .errors import CovaryError
from .families import fit_class, suggested_family, takes_penalty
from .imputation.chains import impute
from .imputation.gaps import unobserved
from .imputation.imputed import Imputed
from .imputation.reuse import covers
from .model.design import build_design
from .model.endings import check_censored
from .model.fit import Fit
from .model.formula import parse_formula
from .model.pooled_fit import PooledFit
from .model.separation import estimates
from .model.spec import Correlation, Imputation, ModelSpec, StandardErrors, Ties
from .model.subspace import likelihood_of, subspace
from .questions.asking import questions
from .questions.design import about_cases
from .text import listing, plain

_SMALL = 5_000  # cells of a matrix, up to which a start from a near fit saves nothing


def fit(
    data: Dataset | pd.DataFrame,
    formula: str,
    family: str | None = None,
    *,
    se: StandardErrors | None = None,
    cluster: str | None = None,
    event: object = None,
    censored: object = None,
    reference: Mapping[str, object] | None = None,
    ties: Ties = "efron",
    sum_coded: Iterable[str] = (),
    confidence: float = 0.95,
    frequency: str | None = None,
    weights: str | None = None,
    sampling_strata: str | None = None,
    correlation: Correlation = "independence",
    firth: bool = False,
    person: str | None = None,
    impute: int | bool = False,
    auxiliary: Iterable[str] = (),
    seed: int = 1,
) -> Fit:
    """Fit an R formula. Left out, `family` is suggested from the outcome; `cluster` implies its errors.
    `impute` is the number of imputations, or `True` for the usual number."""
    auxiliary = one_or_several(auxiliary)
    if auxiliary and not impute:
        raise CovaryError("Auxiliary columns serve only an imputation. Give impute=True too.")
    data = as_dataset(data)
    spec = parse_formula(formula, data.columns())
    spec = replace(
        spec,
        family=family or suggested_family(data, spec),
        se="cluster" if cluster is not None and se in (None, "classical", "HC0") else se or "classical",
        cluster=cluster,
        event=levels_given(event) or spec.event,
        censored=levels_given(censored),
        reference=tuple((column, plain(level)) for column, level in (reference or {}).items()),
        ties=ties,
        sum_coded=one_or_several(sum_coded),
        confidence=confidence,
        frequency=frequency,
        weights=weights,
        sampling_strata=sampling_strata,
        correlation=correlation,
        firth=firth,
        person=person,
        imputation=Imputation(None if impute is True else impute, auxiliary, seed) if impute else None,
    )
    check_censored(data, spec)
    result = fit_model(data, spec, design_is_known=False)
    factors = {variable.column for variable, coder in result.layout.coders.items() if coder.levels}
    if strays := {*dict(spec.reference), *spec.sum_coded} - factors:
        raise CovaryError(
            f"{listing(sorted(strays))} is not a factor in the model, so it has no levels to code."
        )
    return result


def fit_model(
    data: Dataset,
    spec: ModelSpec,
    required: tuple[str, ...] = (),
    excluded: tuple[int, ...] = (),
    near: Fit | None = None,
    design_is_known: bool = True,
) -> Fit:
    """Fit on the rows that also have the `required` columns and are not `excluded` by number.

    `near` is a similar fit on these rows and perhaps others, from which the fit may start. Unless
    `design_is_known`, the notes ask about a case-control study too.
    """
    if spec.imputation:
        return _fit_imputed(expanded(data, spec.counts), spec, required, excluded, near, design_is_known)
    kind = fit_class(spec)
    design = build_design(
        expanded(data, spec.counts), spec, kind.family, required, excluded, takes_penalty(spec)
    )
    space = subspace(design)
    if near and not (near.family is design.family and near.spec.outcome == design.spec.outcome):
        near = None
    likelihood = likelihood_of(design, space, near.dispersion if near else None, reduced=True)
    start, is_slow = None, likelihood.matrix.size > _SMALL and not likelihood.quadratic
    if near and near.space.pinned is None and is_slow:
        eta = (near.jacobian @ near.parameters)[near.rows.get_indexer(design.sample.frame.index)]
        start = eta @ likelihood.matrix / len(eta)
    notes = partial(_question_notes, design_is_known)
    parameters, dispersion = estimates(design, space, kind.maximum(likelihood, start))
    result = kind(design, space, parameters, dispersion, notes).found_in(likelihood)
    _ = result.covariance  # a refusal of the standard errors belongs here, not in whatever reads them first
    return result


def _fit_imputed(
    data: Dataset,
    spec: ModelSpec,
    required: tuple[str, ...],
    excluded: tuple[int, ...],
    near: Fit | None,
    design_is_known: bool,
) -> Fit:
    """On the imputations of `near`, unless they would flatten something that this model looks for."""
    if isinstance(near, PooledFit) and _serves(near, spec, required):
        return fit_completed(near.imputed, spec, required, excluded, design_is_known, near.imputed_for)
    with progress.part(0, 2):
        imputed = impute(data, spec, required)
    with progress.part(1, 2):
        return fit_completed(imputed, spec, required, excluded, design_is_known)


def _serves(model: PooledFit, spec: ModelSpec, required: tuple[str, ...]) -> bool:
    """Whether the model's imputations will do for `spec`. They will not if a new column would still cost
    rows, or shows that some values should not have been imputed."""
    data, new = model.completed[0].data, [name for name in required if name not in model.sample.columns]
    lacking = [name for name in new if data[name].loc[model.rows].hasnans]
    if new:
        found = unobserved(model.data, spec, required)
        lacking += [each.column for each in found if data[each.column][each.rows].count()]
    return covers(model.imputed_for, spec, lacking)


def fit_regrouped(model: Fit, spec: ModelSpec) -> Fit:
    """`fit_alike`, for other groups and products of columns that any imputation of `model` has filled in. Its
    chains go on from where they ended, without the mediators, which is many times quicker."""
    columns, excluded = model.sample.columns, model.sample.excluded
    if not isinstance(model, PooledFit) or _serves(model, spec, columns):
        return fit_alike(model, spec)
    assert spec.imputation
    mediators = tuple(name for name in spec.imputation.mediators if name in (*spec.columns, *columns))
    spec = replace(_frozen(model, spec), imputation=replace(spec.imputation, mediators=mediators))
    with progress.part(0, 2):
        imputed = impute(model.data, spec, columns, model.imputed)
    with progress.part(1, 2):
        return fit_completed(imputed, spec, columns, excluded)


def fit_completed(
    imputed: Imputed,
    spec: ModelSpec,
    required: tuple[str, ...] = (),
    excluded: tuple[int, ...] = (),
    design_is_known: bool = True,
    imputed_for: ModelSpec | None = None,
) -> Fit:
    """Fit each completed dataset, and pool."""
    fits: list[Fit] = []
    plain = replace(spec, imputation=None)
    for number in progress.each(range(imputed.count)):
        near = fits[-1] if fits else None
        try:
            fits.append(
                fit_model(imputed.completed(number), plain, required, excluded, near, design_is_known)
            )
        except CovaryError as refusal:
            if fits or refusal.column in imputed.cells:  # then its counts are not those of the data
                refusal.args = (f"In completed dataset {number + 1}: {refusal}",)
            raise
    return PooledFit.of(fits, imputed, imputed_for or spec)


def _question_notes(design_is_known: bool, data: Dataset, spec: ModelSpec) -> list[str]:
    data = data.before_imputation()  # an imputed value is no evidence of anything
    found = (*questions(data, spec), *(() if design_is_known else about_cases(data, spec)))
    return [question.note for question in found]


def fit_alike(model: Fit, spec: ModelSpec | None = None, also: Iterable[str] = ()) -> Fit:
    """Fit another specification on the rows of `model` that have its columns, and those in `also`.

    Reference levels and the event stay those of `model`.
    """
    sample, spec = model.sample, spec or model.spec
    required = tuple(dict.fromkeys([*sample.columns, *also]))
    return fit_model(sample.data, _frozen(model, spec), required, sample.excluded, model)


def refit_without(model: Fit, rows: Iterable[int]) -> Fit:
    """The same model without these row numbers. Centres, knots and reference levels stay as they were."""
    rows = list(rows)
    if strays := [row for row in rows if row not in model.data.frame.index]:
        raise CovaryError(f"The data have no row {listing(strays, word='or')}. Rows are numbered from 1.")
    sample = model.sample
    excluded = tuple(sorted({*sample.excluded, *map(int, rows)}))
    return fit_model(sample.data, _frozen(model, model.spec), sample.columns, excluded, model)


def _frozen(model: Fit, spec: ModelSpec) -> ModelSpec:
    """With the reference levels and the event of `model` written out."""
    coders = model.layout.coders
    kept = {v.column: coders[v].reference for v in spec.variables if v in coders and coders[v].levels}
    old = model.spec
    same_outcome = (spec.outcome.column, spec.status) == (old.outcome.column, old.status)
    event = spec.event or (model.response.event if same_outcome and spec.family == old.family else ())
    return replace(spec, reference=tuple({**dict(spec.reference), **kept}.items()), event=event)
