"""Independence cannot be read from residuals. What can be seen is an identifier that repeats."""

import re

import numpy as np
import pandas as pd

from ..model.fit import FEWEST_CLUSTERS, Fit
from ..text import count, listing
from .check import Check

_UNITS = (
    "subject|subj|usubj|patient|participant|person|individual|respondent|animal|mouse|litter|household|"
    "cluster|site|cent(?:er|re)|clinic|hospital|practice|village|physician|doctor|surgeon|classroom"
)
# These words name a unit only before "id" or the like: alone, "school" may be years and "family" a history.
_OWNERS = "p|pt|pat|s|hh|fam|family|school|class|study|case|record|child|mother|pair|user"
_IDENTIFIER = re.compile(
    rf"(?:.* )?(?:id|identifier)(?: .*)?|seqn|mrn|idn(?:o|um)|idcode|(?:study )?(?:{_UNITS})"
    rf"|(?:{_UNITS}|{_OWNERS}) ?(?:id|no|nr|num|number|code)"
)
_CODE = re.compile(r"[A-Za-z]{1,10}[-_ ]?\d[\w-]*")
_FEWEST_CODES = 15


def _named_like_one(text: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", text).strip().lower()
    return bool(_IDENTIFIER.fullmatch(words))


def _identifies(fit: Fit, column: str) -> bool:
    """By its name or label or, for text, by holding many codes such as P017."""
    values, kind = fit.data[column], fit.data.kinds[column]
    if _named_like_one(column) or _named_like_one(fit.data.label(column)):
        return kind != "date" and (kind != "numeric" or not np.nansum(values.head(1000).abs() % 1))
    if kind not in ("text", "factor"):
        return False
    seen = values.head(2000).dropna().unique()
    return len(seen) >= _FEWEST_CODES and all(_CODE.fullmatch(str(value)) for value in seen[:50])


def repeats(fit: Fit, column: str) -> tuple[int, int, int]:
    """Among the rows analysed: a column's distinct values, the rows that share one, and the largest group."""
    values = fit.data[column] if fit.n == len(fit.data.frame) else fit.data[column].loc[fit.rows]
    codes = pd.factorize(values)[0]
    sizes = np.bincount(codes[codes >= 0])
    return len(sizes), int(sizes[sizes > 1].sum()), int(sizes.max(initial=0))


def check_independence(fit: Fit, shared_by: str | None = None) -> Check:
    """`shared_by` is a column that, as the user knows, names the person or site that rows share."""
    cluster, coders = fit.spec.cluster, fit.layout.coders
    outcomes = {fit.spec.outcome.column, fit.spec.status}
    modelled = {*fit.spec.strata, *(v.column for v in fit.spec.variables if coders[v].levels)}
    identifiers = [name for name in fit.data.columns() if name not in outcomes and _identifies(fit, name)]
    found = [name for name in identifiers if name not in modelled]
    names = list(dict.fromkeys(filter(None, [shared_by, cluster, *found])))
    table = pd.DataFrame(
        [repeats(fit, name) for name in names], pd.Index(names, name="column"), ["groups", "rows", "largest"]
    )
    told = table.index == shared_by
    table["flagged"] = (table["rows"] > 0) & (told | (table["groups"] >= FEWEST_CLUSTERS))
    if cluster is not None:
        table["flagged"] &= told & (not _nested(fit, shared_by or cluster, cluster))
    columns = tuple(table.index[table["flagged"]])
    if columns:
        groups, rows = (int(table.loc[columns[0], part]) for part in ("groups", "rows"))
        finding = (
            f"{fit.data.label(columns[0])} repeats: it has {count(groups, 'value')}, and {rows:,} of "
            f"{count(fit.n, 'row')} share theirs with another."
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
    return Check("independence", "look" if columns else "fine", finding, columns, table)


def _nested(fit: Fit, inner: str, outer: str) -> bool:
    """Whether each group of `inner` lies within one of `outer`, whose cluster errors then cover it."""
    grouped = fit.frame[outer].groupby(fit.data[inner].loc[fit.rows], observed=True)
    return inner == outer or bool((grouped.nunique() <= 1).all())
