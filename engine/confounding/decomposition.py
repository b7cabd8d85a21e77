"""Ways to account for the change in estimate: step by step, exactly, and with the bootstrap."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..inference.bootstrap import bootstrap_estimate, draws_df, failure_notes
from ..inference.exposure_effect import effect_gradient
from ..model.estimates import COLUMNS
from ..model.refit import Refits
from ..model.spec import Term, term_columns
from .change_in_estimate import ChangeInEstimate, Shift
from .covariates import all_but, linked_columns, terms_within
from .estimand import percent_change, resampled

_HELD = 20_000_000  # matrix elements of the models that are resampled together


def entry_sequence(change: ChangeInEstimate, by_size: bool = False) -> pd.DataFrame:
    """The estimate after each covariate has entered, with that step's `change` and `percent_change`.

    They enter in the model's order or, `by_size`, by how far each alone moves the crude estimate.
    """
    table = change.covariates
    if by_size:
        moves = (table["alone"] - change.overall.before.estimate).abs()
        table = table.iloc[np.argsort(-moves.to_numpy(float), kind="stable")]
    columns = list(table["column"])
    between = change.judged.effects([columns[:size] for size in range(1, len(columns))])
    after = [*(effect.estimate() for effect in between), change.overall.after][: len(columns)]
    shifts = [Shift(*pair) for pair in zip([change.overall.before, *after], after, strict=False)]
    return pd.DataFrame(after, table.index, COLUMNS).assign(
        column=columns,
        change=[shift.change for shift in shifts],
        percent_change=[shift.percent for shift in shifts],
        unstable=[shift.unstable for shift in shifts],
    )


@dataclass(frozen=True, eq=False)
class Decomposition:
    """`columns` has a row per coefficient: `gamma`, `delta` and their product, `contribution`.
    `terms` sums the contributions of the terms that share a covariate. Those of a product, its parts or a
    curve's columns mean nothing singly: they change with the covariates' origins, and can be huge and cancel.
    """

    columns: pd.DataFrame
    terms: dict[tuple[Term, ...], float]


def decomposition(change: ChangeInEstimate) -> Decomposition:
    """A linear model's crude − adjusted = Σγδ, where γ is a coefficient of the full model and δ is the crude
    estimate with that coefficient's column as the outcome. For a product with the exposure, δ is net of the
    part that the adjusted estimate already holds."""
    estimand = change.conditional
    fit = estimand.fit
    fit.require("decomposition")
    own = terms_within(fit, [estimand.exposure])
    crude, full = (
        effect_gradient(each, estimand.compared, estimand.rows) for each in (Refits(fit).model(own), fit)
    )
    table = pd.DataFrame(
        {"gamma": fit.estimates, "delta": (crude - full) @ fit.column_directions},
        index=pd.Index(fit.names, name="coefficient"),
    )
    table["contribution"] = table["gamma"] * table["delta"]
    owners = [column.term for column in fit.columns]
    terms = [term for term in dict.fromkeys(owners) if term not in ((), *own)]
    linked = (
        tuple(term for term in terms if term_columns(term) & columns)
        for columns in linked_columns(terms, estimand.exposure)
    )
    sums = {
        together: float(table["contribution"][[term in together for term in owners]].sum())
        for together in sorted(linked, key=lambda each: terms.index(each[0]))
    }
    return Decomposition(table[[term in terms for term in owners]], sums)


def change_intervals(change: ChangeInEstimate, reps: int = 1000, seed: int = 1) -> pd.DataFrame:
    """Percentile intervals for the change, and the percent change, when each covariate is dropped alone; the
    last row, `(all)`, drops them all. Notes are in `.attrs["notes"]`."""
    judged, table = change.judged, change.covariates
    fit, columns = judged.fit, judged.covariates
    sets = [*(all_but(columns, column) for column in columns), ()]
    size, draws = max(1, _HELD // max(fit.n * len(fit.parameters), 1)), []
    for first in range(0, len(sets), size):
        full, *others = resampled(list(judged.effects([columns, *sets[first : first + size]])), reps, seed).T
        draws += [(without - full, percent_change(without, full)) for without in others]
    values = [*table["change"], change.overall.change]
    percents = [*table["percent_change"], change.percent_change]
    rows, level = [], fit.spec.confidence
    for value, percent, (changes, shares) in zip(values, percents, draws, strict=True):
        df = draws_df(fit, changes)
        whole = bootstrap_estimate(value, changes, level, df=df)
        share = bootstrap_estimate(percent, np.nan_to_num(shares, posinf=1e100, neginf=-1e100), level, df=df)
        rows.append((value, whole.std_error, whole.conf_low, whole.conf_high, *share.with_limits))
    names = ["change", "std_error", "conf_low", "conf_high", "percent_change", "percent_low", "percent_high"]
    result = pd.DataFrame(rows, pd.Index([*table.index, "(all)"], name="term"), names)
    result.attrs["notes"] = failure_notes(reps, min(len(changes) for changes, _ in draws))
    return result
