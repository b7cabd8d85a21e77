"""The exposure's effect within the groups of several variables, each with its test of interaction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import progress
from ..arguments import one_or_several
from ..arrays import Mask
from ..errors import CovaryError
from ..explore.tallies import Tally, tally
from ..fitting import fit_alike
from ..inference.comparison import (
    Comparison,
    check_predictor,
    column_of,
    compared_rows,
    comparison,
    group_rows,
    row_groups,
)
from ..inference.contrasts import JointTest, contrast, holm
from ..inference.exposure_effect import effect_gradient
from ..model.estimates import Estimate
from ..model.fit import Fit
from ..model.spec import term_columns
from ..text import count, listing
from .effects import Modification, interaction_test
from .variants import absorbing_slope, in_groups

MOST_VARIABLES = 20


@dataclass(frozen=True, eq=False)
class Subgroups:
    """`effects` is indexed by modifier and group, with `rows` and `events` beside the estimates. `tests` has
    `df`, `statistic`, `p_value` and `p_holm` by modifier, for all of the exposure's terms;
    `comparison_tests` has Wald tests of the one comparison. `overall` is from the model without products.
    `tallies` has the two exposure groups compared, the reference last, or else all rows: by modifier and
    group, and overall under `None`."""

    compared: Comparison
    overall: Estimate
    effects: pd.DataFrame
    tests: pd.DataFrame
    comparison_tests: pd.DataFrame
    n: int
    lost: Mapping[str, int]
    notes: tuple[str, ...]
    tallies: Mapping[tuple[str, str] | None, tuple[Tally, ...]]


def subgroups(
    fit: Fit,
    exposure: str | Comparison,
    modifiers: Sequence[str],
    *,
    parts: int = 3,
    level: object = None,
    between: Sequence[object] | None = None,
) -> Subgroups:
    """One model per modifier: the fit's own, without the exposure's products, plus exposure × modifier.

    A product that random slopes would absorb stays, and is averaged over.
    All use the rows that have every modifier. A measurement is cut into `parts` groups, as by `in_groups`.
    """
    modifiers = list(dict.fromkeys(one_or_several(modifiers)))
    column = column_of(exposure)
    _check(fit, column, modifiers)
    spec = fit.spec.uncrossing(column)
    pair = {column, absorbing_slope(fit, column)}
    needed = [term for term in fit.spec.terms if term_columns(term) == pair]
    spec = spec.with_terms([*spec.terms, (fit.spec.variable(column),), *needed])
    same = spec == fit.spec and not any(
        fit.completed or fit.data[name].loc[fit.rows].hasnans
        for name in modifiers
        if name not in spec.columns
    )
    base = fit if same else fit_alike(fit, spec, also=modifiers)
    compared = comparison(base, exposure, level, between)
    effects, tests, alone, notes = {}, {}, {}, []
    tallies: dict[tuple[str, str] | None, tuple[Tally, ...]] = {None: _tallies(base, compared, True)}
    for place, modifier in enumerate(modifiers):
        try:
            with progress.part(place, len(modifiers)):
                found = Modification(in_groups(base, column, modifier, parts), compared, modifier)
                test, table = interaction_test(found.fit, column, modifier), _effects(found)
        except CovaryError as refusal:
            notes.append(f"{modifier} is left out. {refusal}")
            continue
        notes += table.attrs.pop("notes")
        for name, value in found.groups.items():
            tallies[modifier, name] = _tallies(base, compared, group_rows(found.fit, modifier, value))
        effects[modifier], tests[modifier], alone[modifier] = table, test, found.test()
    if not effects:
        raise CovaryError(" ".join(notes))
    return Subgroups(
        compared,
        contrast(base, effect_gradient(base, compared)),
        pd.concat(effects, names=["modifier", "group"]),
        _with_holm(tests),
        _with_holm(alone),
        base.n,
        base.lost,
        tuple(notes),
        tallies,
    )


def _tallies(fit: Fit, compared: Comparison, rows: Mask | bool) -> tuple[Tally, ...]:
    sides = compared_rows(fit, compared)[::-1] if fit.groups(compared.column) else [np.ones(fit.n, bool)]
    return tuple(tally(fit, side & rows) for side in sides)


def _with_holm(tests: Mapping[str, JointTest]) -> pd.DataFrame:
    table = pd.DataFrame(tests.values(), pd.Index(tests, name="modifier"))[["df", "statistic", "p_value"]]
    return table.assign(p_holm=holm(table["p_value"].to_numpy()))


def _check(fit: Fit, exposure: str, modifiers: Sequence[str]) -> None:
    check_predictor(fit, exposure)
    if not 0 < len(modifiers) <= MOST_VARIABLES:
        raise CovaryError(
            f"Subgroups need from 1 to {MOST_VARIABLES} variables, not {len(modifiers):,}. "
            "Choose those that you had reason to look at before seeing the data."
        )
    if taken := [name for name in modifiers if name in (exposure, *fit.spec.outcomes)]:
        raise CovaryError(f"{listing(taken)} cannot define subgroups: it is the exposure or the outcome.")
    for name in modifiers:
        if fit.data[name].isna().all():
            rows = count(len(fit.data.frame), "row")
            raise CovaryError(f"{name} is missing in all {rows}, so it cannot define subgroups.")


def _effects(found: Modification) -> pd.DataFrame:
    model, grouped = found.fit, row_groups(found.fit, found.modifier).cat
    names, codes = list(grouped.categories), grouped.codes.to_numpy()
    table = found.effects().loc[names]
    seen = codes >= 0  # the counts are of what was observed
    table["rows"] = np.bincount(codes[seen], minlength=len(names))
    if model.sample.person:
        table["people"] = [model.sample.people_among(codes == code) for code in range(len(names))]
    counted = model.family.outcome in ("binary", "count", "time_to_event")
    table["events"] = (
        np.bincount(codes[seen], np.nan_to_num(model.response.y[seen]), len(names)) if counted else np.nan
    )
    if model.profile:
        one_sided = table.index[(table["events"] == 0) | (table["events"] == table["rows"])]
        table.attrs["notes"] += tuple(
            f"Where {found.modifier} is {name}, all the rows have one outcome. That odds ratio comes from "
            "Firth's penalty alone, and says nothing of the exposure."
            for name in one_sided
        )
    return table
