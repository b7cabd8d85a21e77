"""Lessons on interaction: what a dummy variable's coefficient means, and fishing in subgroups."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..fitting import fit
from ..model.fit import Fit
from ..model.refit import Refits
from .studies import STUDIES, gradient, normals, repeated_estimates, sample, yes_no

MODELS = {
    "means": "volume ~ treated",
    "parallel": "volume ~ treated + center(age, {centre})",
    "product": "volume ~ treated * center(age, {centre})",
    "log": "log(volume) ~ treated * center(age, {centre})",
}
FISHED = (
    "male",
    "older",
    "smoker",
    "diabetic",
    "obese",
    "urban",
    "married",
    "left_handed",
    "born_in_spring",
    "gemini",
)
_LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class Dummies:
    """`truth` is the same model fitted to the outcome without its noise."""

    fit: Fit
    truth: Fit


def dummies(seed: int, model: str, ratio: float, centre: int, rows: int = 160) -> Dummies:
    """Lung volume grows by 7% a year, and is `ratio` times as large in the treated at every age."""
    treated, age = np.arange(rows) % 2, np.repeat(np.linspace(6, 18, rows // 2), 2).round(1)
    expected = 2 * 1.07 ** (age - 12) * ratio**treated
    noise = 0.09 * normals(seed, rows, 1)[0]

    def fitted(volume: np.ndarray) -> Fit:
        columns = {"volume": volume, "treated": yes_no(treated), "age": age}
        data = sample("dummy variables", columns, {"volume": "litres", "age": "years"})
        return fit(data, MODELS[model].format(centre=centre))

    # On the original scale the mean of log-normal noise is a little above 1.
    return Dummies(
        fitted(expected * np.exp(noise)), fitted(expected * (1 if model == "log" else np.exp(0.09**2 / 2)))
    )


@dataclass(frozen=True, eq=False)
class Fishing:
    """`first` holds the first trial's estimates by variable and `no`, `yes` or `interaction`.

    The rest are shares of the trials in which, for some variable: the treatment is significant in one of
    its subgroups and not the other; the interaction is; the interaction is after Bonferroni's correction.
    """

    fit: Fit
    first: pd.DataFrame
    one_not_other: float
    interaction: float
    corrected: float


def subgroup_fishing(seed: int, variables: int, effect: float, rows: int) -> Fishing:
    """Trials in which the treatment raises the outcome by `effect` SD in everyone alike."""
    names, treated = FISHED[:variables], np.arange(rows) % 2
    traits = np.random.default_rng([seed, 1]).random((rows, len(FISHED))).T < 0.5
    outcomes = effect * treated + np.random.default_rng(seed).normal(size=(STUDIES, rows))
    columns = {"outcome": outcomes[0], "treated": yes_no(treated)}
    data = sample(
        "subgroups", columns | {name: yes_no(trait) for name, trait in zip(names, traits, strict=False)}
    )
    whole = fit(data, f"outcome ~ treated * ({' + '.join(names)})")
    subsets = [[t for t in whole.spec.terms if {v.column for v in t} <= {"treated", name}] for name in names]
    tables = {}
    for name, model in zip(names, Refits(whole).models(subsets), strict=True):
        without, product = gradient(model, "treated[yes]"), gradient(model, f"treated[yes]:{name}[yes]")
        found = repeated_estimates(model, outcomes, without, without + product, product)
        for part, table in zip(("no", "yes", "interaction"), found, strict=True):
            tables[name, part] = table
    no, yes, interaction = (
        np.array([table["p_value"] for table in tables.values()]).reshape(variables, 3, -1).swapaxes(0, 1)
    )
    return Fishing(
        fit(data, "outcome ~ treated"),
        pd.DataFrame([table.iloc[0] for table in tables.values()], pd.MultiIndex.from_tuples(tables)),
        float(((no < _LEVEL) != (yes < _LEVEL)).any(axis=0).mean()),
        float((interaction < _LEVEL).any(axis=0).mean()),
        float((interaction < _LEVEL / variables).any(axis=0).mean()),
    )
