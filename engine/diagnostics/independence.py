"""Independence cannot be read from residuals. What can be seen is an identifier that repeats,
groups whose events vary too much, or a sign of a design that the model lacks."""

import numpy as np
import pandas as pd

from ..data.identifiers import identifies
from ..model.fit import FEWEST_CLUSTERS, Fit
from ..questions.design import about_design
from ..text import count, listing
from .check import Check
from .dispersion import extra_binomial


def repeats(fit: Fit, column: str) -> tuple[int, int, int]:
    """Among the rows analysed: a column's distinct values, the rows that share one, and the largest group."""
    values = fit.data[column] if fit.n == len(fit.data.frame) else fit.data[column].loc[fit.rows]
    codes = pd.factorize(values)[0]
    sizes = np.bincount(codes[codes >= 0])
    return len(sizes), int(sizes[sizes > 1].sum()), int(sizes.max(initial=0))


def check_independence(fit: Fit, shared_by: str | None = None) -> Check:
    """`shared_by` is a column that, as the user knows, names the person or site that rows share."""
    cluster, coders = fit.sample.cluster, fit.layout.coders
    outcomes = fit.spec.outcomes
    modelled = {*fit.spec.strata, *(v.column for v in fit.spec.variables if coders[v].levels)}
    identifiers = [name for name in fit.data.columns() if name not in outcomes and identifies(fit.data, name)]
    found = [name for name in identifiers if name not in modelled]
    names = list(dict.fromkeys(filter(None, [shared_by, cluster, *found])))
    table = pd.DataFrame(
        [repeats(fit, name) for name in names], pd.Index(names, name="column"), ["groups", "rows", "largest"]
    )
    told = table.index == shared_by
    table["flagged"] = (table["rows"] > 0) & (told | (table["groups"] >= FEWEST_CLUSTERS))
    if cluster is not None:
        table["flagged"] &= told & (not nested(fit, shared_by or cluster, cluster))
    columns = tuple(table.index[table["flagged"]])
    spread = extra_binomial(fit) if cluster is None and not columns else None
    if columns:
        groups, rows = (int(table.loc[columns[0], part]) for part in ("groups", "rows"))
        finding = (
            f"{fit.data.label(columns[0])} repeats: it has {count(groups, 'value')}, and {rows:,} of "
            f"{fit.data.count(fit.n)} share theirs with another."
        )
    elif question := next(about_design(fit.data, fit.spec), None):
        return Check("independence", "look", f"{question.text} {question.evidence}", table=table)
    elif spread and spread[0] != "fine":
        why = "Either the model lacks something in which the rows differ, or the people of one row are alike."
        return Check("independence", spread[0], f"{spread[1]} {why}", fit.spec.counts.columns[-1:], table)
    elif fit.sample.matched_by:
        finding = (
            f"The model allows for the matched sets of {listing(map(fit.data.label, fit.spec.strata))}. "
            "Only you can know whether rows share anything else."
        )
    elif cluster is not None and fit.spec.start and not fit.spec.cluster:
        finding = (
            f"Rows that share a value of {fit.data.label(cluster)} follow one another, and hold one event at "
            "most, so the standard errors need no correction."
        )
    elif cluster is not None:
        finding = f"The standard errors allow for rows that share a value of {fit.data.label(cluster)}."
    elif len(few := table.index[table["rows"] > 0]):
        finding = (
            f"{fit.data.label(few[0])} repeats, but has only {count(table.loc[few[0], 'groups'], 'value')}: "
            "too few for cluster errors. If its groups differ, adjust for it."
        )
        return Check("independence", "unjudged", finding, table=table)
    elif held := [fit.data.label(name) for name in identifiers if name in modelled]:
        finding = f"The model allows for {listing(held)}. Only you can know whether rows share anything else."
    elif len(table):
        label = fit.data.label(table.index[0])
        finding = f"No value of {label} repeats. Only you can know whether rows share a site."
    else:
        finding = (
            "No column looks like an identifier. Only you can know whether rows share a person or a site."
        )
    finding = f"{finding} {spread[1]}" if spread else finding
    return Check("independence", "look" if columns else "fine", finding, columns, table)


def nested(fit: Fit, inner: str, outer: str) -> bool:
    """Whether each group of `inner` lies within one of `outer`, whose cluster errors then cover it."""
    grouped = fit.data[outer].loc[fit.rows].groupby(fit.data[inner].loc[fit.rows], observed=True)
    return inner == outer or bool((grouped.nunique() <= 1).all())
