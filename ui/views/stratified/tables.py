"""The tables of a stratified analysis: strata, pooled estimates, tests, and the plan for a future sample."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

import numpy as np
import pandas as pd

from engine.analysis import CASE_CONTROL
from engine.errors import CovaryError
from engine.model.estimates import Estimate
from engine.stratified.analysis import Stratified
from engine.stratified.pooling import Pooled, best_allocation
from engine.stratified.tables import MEASURES
from engine.text import listing
from ui.views import effects, numbers
from ui.views.blocks import Block, Finding, Note, Table
from ui.views.comparison import comparison_name
from ui.views.wording import value_label

Standard = tuple[tuple[str, float], ...]


def written(values: Sequence[float], ratio: bool) -> str:
    """An estimate and its limits, where a zero cell may have made some of them 0 or infinite."""
    value, low, high = values
    if np.isnan(low) or (np.isfinite(values).all() and (value > 0 or not ratio)):
        return numbers.interval(value, low, high, ratio)
    return "{} ({} to {})".format(*map(numbers.number, values))


def shown(result: Stratified, estimate: Estimate) -> tuple[float, float, float]:
    value, low, high = result.strata.scale.shown(np.array(estimate.with_limits))
    return value, low, high


def stratum_label(result: Stratified, stratum: str) -> str:
    """With its unit, if one number makes the strata."""
    column, *others = result.plan.by
    return stratum if others else value_label(result.fit, column, stratum)


def stratum_limits(result: Stratified) -> pd.DataFrame:
    """Each stratum's estimate and limits as shown; exact ones for odds ratios from tables."""
    if result.tables and result.plan.measure == "odds_ratio":
        return result.tables.strata.rename(columns={"odds_ratio": "estimate"})[effects.LIMITS]
    table = result.strata.table
    limits = result.strata.scale.shown(table[effects.LIMITS]).copy()
    limits.loc[table["std_error"] == 0, ["conf_low", "conf_high"]] = np.nan  # risks of exactly 0 or 1
    return limits


def _heading(result: Stratified) -> str:
    scale = result.strata.scale
    name = effects.capital(scale.effect) if scale.ratio or result.tables else "Difference"
    return f"{name} ({numbers.level(result.strata.confidence)} CI)"


def _titled(result: Stratified, title: str) -> str:
    return f"{title}: {comparison_name(result.fit, result.plan.compared)}"


def _amounts(values: pd.Series) -> list[str]:
    return [f"{value:,.0f}" if value >= 100 or value % 1 == 0 else numbers.number(value) for value in values]


def _size_name(result: Stratified) -> str:
    return "Time at risk" if result.fit.spec.exposure_time else result.fit.data.nouns.capitalize()


def stratum_table(result: Stratified, pooled: Pooled) -> Table:
    table, compared, limits = result.strata.table, result.plan.compared, stratum_limits(result)
    exposure = effects.capital(result.fit.data.label(compared.column))
    high, low = (f"{exposure}: {name}" for name in (compared.high_name, compared.low_name))
    cells: dict[str, Sequence[str]] = {"Stratum": [stratum_label(result, name) for name in table.index]}
    values = table.drop(columns="df").assign(weight=pooled.weights)
    if result.tables:
        a, b, c, d = result.tables.counts.to_numpy().T
        for name, events, totals in ((high, a, a + b), (low, c, c + d)):
            share = "" if result.plan.design in CASE_CONTROL else " ({:.0%})"
            cells[name] = [
                f"{k:,} of {n:,}" + (share.format(k / n) if n else "")
                for k, n in zip(events, totals, strict=True)
            ]
        values = result.tables.counts.join(limits).assign(weight=pooled.weights)
        caption = f"The event counted is {effects.outcome_label(result.fit)}. Nothing is added to zero cells."
    else:
        if table["exposed"].notna().any():
            cells |= {high: _amounts(table["exposed"]), low: _amounts(table["size"] - table["exposed"])}
        else:
            cells[_size_name(result)] = _amounts(table["size"])
        others = [c for c in result.strata.sample.spec.predictors if c != compared.column]
        others += [c for c in result.fit.spec.strata if c not in (*others, *result.plan.by)]
        adjusted = f", adjusted for {listing(map(result.fit.data.label, others))}" if others else ""
        weighted = ", with sampling weights scaled to a mean of 1" if result.fit.spec.weights else ""
        caption = f"Sizes are {_size_name(result).lower()}{weighted}. Each stratum has its own "
        caption += f"{result.fit.family.title} model{adjusted}."
    cells[_heading(result)] = [written(each, result.strata.scale.ratio) for each in limits.to_numpy()]
    if result.tables and result.plan.measure == "odds_ratio":
        caption += " Intervals are exact."
        values["mantel_haenszel_weight"] = result.tables.strata["weight"]
        cells["bc/n"] = [numbers.number(weight, 4) for weight in result.tables.strata["weight"]]
    cells["Weight"] = [numbers.percent(100 * share) for share in pooled.weights]
    return Table(_titled(result, "The strata"), pd.DataFrame(cells), values.reset_index(), caption)


def pooled_table(result: Stratified, weighting: str, standard: Standard) -> list[Block]:
    """The crude estimate, the pooled one under each choice of weights, and the regression's."""
    estimates = {"Crude": result.strata.crude}
    for name, label in result.weightings.items():
        if name != "standard" or weighting == name:
            with suppress(CovaryError):  # other weights may need estimates that sparse strata lack
                estimates[label] = result.pooled(name, standard).estimate
    notes: list[Block] = []
    if isinstance(result.regression, Estimate):
        estimates["Regression-adjusted"] = result.regression
    else:
        notes.append(Note(f"There is no regression-adjusted estimate. {result.regression}"))
    ratio = result.strata.scale.ratio
    cells = {
        "Estimate": list(estimates),
        _heading(result): [written(shown(result, each), ratio) for each in estimates.values()],
        "SE of log ratio" if ratio else "SE": [numbers.number(each.std_error) for each in estimates.values()],
        "P": [numbers.p_value(each.p_value) for each in estimates.values()],
    }
    values = pd.DataFrame([{"method": label, **asdict(each)} for label, each in estimates.items()])
    if ratio:
        values[["ratio", "ratio_low", "ratio_high"]] = [shown(result, each) for each in estimates.values()]
    caption = "The regression is one model of the same rows, with the strata as a factor."
    if result.plan.measure:
        caption += f" The Mantel–Haenszel interval follows {MEASURES[result.plan.measure].method}."
    chosen = (list(estimates).index(result.weightings[weighting]),)
    title = _titled(result, "Crude, pooled and adjusted")
    return [Table(title, pd.DataFrame(cells), values, caption, strong=chosen), *notes]


def tests_table(result: Stratified) -> list[Block]:
    if not (tables := result.tables) or not result.plan.measure:
        return []
    name = "Breslow–Day" if result.plan.measure == "odds_ratio" else "Cochran's Q"
    wald = tables.pooled(result.plan.measure).homogeneity
    tests = {
        "Association (Mantel–Haenszel, no continuity correction)": tables.test,
        f"Homogeneity ({name})": result.homogeneity,
        "Homogeneity (Wald, about the Mantel–Haenszel estimate, as in Stata)": wald,
    }
    values = pd.DataFrame(
        [(name, test.statistic, test.df, test.p_value) for name, test in tests.items()],
        columns=["Test", "χ²", "df", "P"],
    )
    cells = values.assign(P=values["P"].map(numbers.p_value))
    cells["χ²"] = [numbers.fixed(statistic, 2) for statistic in values["χ²"]]
    return [Table(_titled(result, "Tests"), cells, values)]


def allocation(result: Stratified, weighting: str, standard: Standard, total: float | None) -> list[Block]:
    plan = best_allocation(result.strata, result.pooled(weighting, standard).weights, total)
    present, best = plan.attrs["present"], plan.attrs["best"]
    unit = "units of time at risk" if result.fit.spec.exposure_time else result.fit.data.nouns
    finding = Finding(
        f"Spread in the best way, {plan['best'].sum():,.0f} {unit} would give the pooled estimate a standard "
        f"error of {numbers.number(best)}, against {numbers.number(present)} in the present proportions.",
        f"The gain is worth a sample {numbers.percent(100 * ((present / best) ** 2 - 1))} larger.",
    )
    cells = {
        "Stratum": [stratum_label(result, name) for name in plan.index],
        "Weight": [numbers.percent(100 * share) for share in plan["weight"]],
        "Variance per unit, V": [numbers.number(value) for value in plan["unit_variance"]],
        "In the present proportions": _amounts(plan["present"].round()),
        "Best": _amounts(plan["best"].round()),
    }
    caption = (
        "The best size is proportional to weight × √V, with V = n × SE². It holds the weights, and the mix "
        "of exposure within each stratum, as they are now. Strata without a standard error are left out."
    )
    title = _titled(result, "Allocation of a future sample")
    return [finding, Table(title, pd.DataFrame(cells), plan.reset_index(), caption)]
