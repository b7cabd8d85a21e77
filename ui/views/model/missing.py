"""What a finding has to say of missing values: the rows that they cost, or how many were imputed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.data.levels import as_factor
from engine.errors import CovaryError
from engine.fitting import fit_alike
from engine.imputation.gaps import NOTABLE, required, unobserved
from engine.imputation.losses import Losses, losses
from engine.inference.comparison import Comparison
from engine.inference.exposure_effect import single_figure
from engine.model.fit import Fit
from engine.model.spec import Imputation
from engine.text import count, listing
from ui.views import numbers, wording
from ui.views.blocks import Block, Finding, Note, prose
from ui.views.effects import capital, outcome_label

ASSUMPTION = (
    "Imputation assumes that whether a value is missing does not depend on the value itself, once the other "
    "variables are known. The data cannot check that."
)


def in_headline(fit: Fit, compared: Comparison | None, blocks: list[Block]) -> list[Block]:
    """The headline's blocks, with any large loss of rows in its finding, and what was done about it."""
    found = losses(fit.data, fit.spec)
    alone = disagreement = ""
    if compared and fit.completed and found.imputable.any():
        alone, disagreement = _alone(fit, compared)
    imputed = [Note(_imputed(fit, found, alone))] if fit.completed else []
    return [*_saying(blocks, prose(left_out(fit), disagreement)), *imputed, *_causes(fit, found, ())]


def with_loss(
    blocks: Sequence[Block], fit: Fit, also: tuple[str, ...], imputable: bool = True
) -> list[Block]:
    """The blocks of a page that needs columns beside the model's, with any large loss of rows to which those
    add in its finding. On some pages, missing values are not `imputable`."""
    if not costs_rows(fit, also):
        return list(blocks)
    causes = _causes(fit, losses(fit.data, fit.spec, also), also, imputable)
    return _saying([blocks[0], *causes, *blocks[1:]], left_out(fit, also))


def costs_rows(fit: Fit, also: tuple[str, ...]) -> bool:
    return _lost(fit, losses(fit.data, fit.spec, also)) > _lost(fit, losses(fit.data, fit.spec))


def _lost(fit: Fit, found: Losses) -> int:
    return int((found.incomplete & ~(found.imputable & bool(fit.completed))).sum())


def left_out(fit: Fit, also: tuple[str, ...] = ()) -> str:
    """A sentence for a finding, if the loss is large."""
    found = losses(fit.data, fit.spec, also)
    if (lost := _lost(fit, found)) <= NOTABLE * found.total:
        return ""
    share = numbers.percent(100 * lost / found.total)
    return f"This leaves out {lost:,} of {fit.data.count(found.total)} ({share}) for missing values."


def _saying(blocks: list[Block], text: str) -> list[Block]:
    if isinstance(blocks[0], Finding):
        return [replace(blocks[0], text=prose(blocks[0].text, text)), *blocks[1:]]
    return [*blocks, Finding(text)] if text else blocks


def _causes(fit: Fit, found: Losses, also: tuple[str, ...], imputable: bool = True) -> list[Block]:
    if found.obstacle or _lost(fit, found) <= NOTABLE * found.total:
        return []
    beyond = _not_imputed(fit, also) if imputable else ""
    if fit.completed:
        return [Note(beyond, caution=True)] if beyond else []
    risk = "Leaving rows out costs precision, and can bias the estimate."
    return [Note(prose(_most_missing(fit, found, also), _outcomes(fit, found), risk, beyond), caution=True)]


def _not_imputed(fit: Fit, also: tuple[str, ...]) -> str:
    """Why imputation does not bring every row back."""
    data, spec = fit.data, replace(fit.spec, imputation=fit.spec.imputation or Imputation())
    outcome, said = spec.outcome.column, []
    rows = int(data[outcome].isna().sum())
    if rows and outcome in required(spec) and outcome not in spec.needed:
        said.append(
            f"Imputation leaves out the {data.count(rows)} without {data.label(outcome)}: with no auxiliary "
            "column to predict it, an imputed outcome adds nothing."
        )
    places = [
        f"{data.label(each.column)} is never observed where {each.where.condition} "
        f"({data.count(int(each.rows.sum()))})"
        for each in unobserved(data, spec, also)
        if each.column in (*spec.columns, *also)
    ]
    if places:
        said.append(f"Since {listing(places, 3)}, nothing can be imputed there.")
    return prose(*said)


def _most_missing(fit: Fit, found: Losses, also: tuple[str, ...]) -> str:
    gaps = fit.data.frame.loc[found.incomplete, list(dict.fromkeys([*fit.spec.columns, *also]))].isna().sum()
    gaps = gaps[gaps > 0].sort_values(ascending=False, kind="stable")
    most = listing(f"{fit.data.label(str(name))} ({fit.data.count(rows)})" for name, rows in gaps[:3].items())
    return f"Values are missing{' most often' if len(gaps) > 3 else ''} for {most}."


def imputed_shares(fit: Fit, columns: tuple[str, ...]) -> list[Block]:
    """How much of these columns is imputed, in the rows that can be used with them."""
    if not fit.completed:
        return []
    used = fit.completed[0].data.frame.loc[fit.rows, list(columns)].dropna().index
    gaps = {name: rows for name in columns if (rows := int(fit.data[name].loc[used].isna().sum()))}
    said = listing(
        f"{numbers.percent(100 * rows / len(used))} of {fit.data.label(name)} is imputed ({rows:,} of "
        f"{fit.data.count(len(used))})"
        for name, rows in gaps.items()
    )
    return [Note(f"Here {said}. {ASSUMPTION}", max(gaps.values()) > NOTABLE * len(used))] if gaps else []


def _outcomes(fit: Fit, found: Losses) -> str:
    """The outcome in those kept and those lost, if most of the lost have one."""
    values = fit.data[fit.spec.status or fit.spec.outcome.column]
    known = values.notna().to_numpy()
    if known[found.incomplete].mean() < 0.5 or fit.response.categories or fit.spec.exposure_time:
        return ""
    y = (as_factor(values).isin(fit.response.event) if fit.response.event else values).to_numpy(float)
    weights = fit.data[fit.spec.weights].to_numpy() if fit.spec.weights else np.ones(len(y))
    means = [
        np.average(y[rows], weights=weights[rows]) for rows in (found.complete, found.incomplete & known)
    ]
    if fit.response.event:
        kept, lost = (numbers.percent(100 * each) for each in means)
        return f"{capital(outcome_label(fit))} occurred in {kept} of those kept and {lost} of those left out."
    kept, lost = map(numbers.number, means)
    return f"Mean {outcome_label(fit)} is {kept} in those kept and {lost} in those left out."


def complete_cases(fit: Fit) -> Fit:
    return fit_alike(fit, replace(fit.spec, imputation=None))


def _alone(fit: Fit, compared: Comparison) -> tuple[str, str]:
    """What the complete cases give, and a sentence if the pooled estimate lies outside their interval."""
    try:
        plain = complete_cases(fit)
        estimate, pooled = single_figure(plain, compared), single_figure(fit, compared).estimate
    except CovaryError:  # the complete cases may be too few
        return "", ""
    cases = count(plain.n, "complete case")
    average = ", on average" if fit.spec.partners(compared.column) else ""
    alone = f"In the {cases} alone{average}, {wording.stated_effect(plain, compared, estimate)}."
    if pooled < estimate.conf_low or pooled > estimate.conf_high:
        return alone, f"The imputation matters: this lies outside the interval of the {cases}."
    return alone, ""


def _imputed(fit: Fit, found: Losses, alone: str) -> str:
    if not found.imputable.any():
        return "Imputation is on, but the model's variables lack no value that it can impute."
    others = int((found.imputable & found.complete).sum())
    said = (
        f"Missing values were imputed {len(fit.completed)} times in {found.imputable.sum():,} of "
        f"{fit.data.count(fit.n)}{f' (in {others:,}, only a mediator)' if others else ''}, and the results "
        "pooled."
    )
    return prose(said, alone, ASSUMPTION)
