"""How often each check is flagged on simulated data. Run `python -m benchmarks.calibration`.

Three promises are measured: correct models are flagged in at most 10% of datasets, clear violations in at
least 90% at 300 rows, and departures too small to matter stay unflagged in very large samples.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from engine.diagnostics.assumptions import checks_for
from engine.errors import CovaryError
from engine.fitting import fit

DATASETS = {50: 500, 100: 250, 300: 300, 1_000: 100, 10_000: 50, 100_000: 20}
Noise = Callable[[np.random.Generator, int], np.ndarray]


@dataclass(frozen=True)
class World:
    """A correct model, but for the departures set here. x is normal, z skewed, and g has three groups."""

    family: str = "linear"
    se: str = "classical"
    bend: float = 0.0  # the coefficient of x² that the model leaves out
    noise: Noise = np.random.Generator.standard_normal
    fan: float = 0.0  # the slope of the log residual SD on x
    group_sd: float = 1.0  # of the smallest group, a fifth of the rows
    frailty: float = 0.0  # the variance of a gamma factor on a count's mean
    late_change: float = 0.0  # in the exposure's log hazard ratio, from the median time on
    top_change: float = 0.0  # in the exposure's log odds ratio, at the highest of three cuts
    overlap: float = 0.3  # the correlation of x and w
    visits: int = 1  # rows per identifier

    def sample(self, rng: np.random.Generator, n: int) -> pd.DataFrame:
        x, z, g = rng.normal(size=n), rng.gamma(3, 0.6, n), rng.choice(3, n, p=(0.5, 0.3, 0.2))
        w = self.overlap * x + np.sqrt(1 - self.overlap**2) * rng.normal(size=n)
        exposed = rng.random(n) < special.expit(0.5 * x)
        eta = 0.5 * exposed + 0.5 * x + 0.3 * (z - 1.8) + 0.2 * (g - 1) + self.bend * (x * x - 1)
        columns = {"id": np.arange(n) // self.visits, "exposed": exposed * 1.0, "x": x, "z": z, "w": w}
        groups = pd.Categorical.from_codes(g, ["a", "b", "c"])
        spread = np.exp(self.fan * x) * np.where(g == 2, self.group_sd, 1)
        rate = np.exp(eta) * (rng.gamma(1 / self.frailty, self.frailty, n) if self.frailty else 1)
        clock, switch = rng.exponential(size=n) / rate, 0.5
        time = np.minimum(clock, switch) + np.maximum(clock - switch, 0) / np.exp(self.late_change * exposed)
        censored = rng.exponential(4, n)
        cuts = np.array([-1.0, 0.2, 1.4]) - np.outer(exposed, [0, 0, self.top_change])
        outcomes = {
            "linear": lambda: eta + spread * self.noise(rng, n),
            "logistic": lambda: (rng.random(n) < special.expit(eta - 0.5)) * 1.0,
            "poisson": lambda: rng.poisson(2 * rate),
            "negative_binomial": lambda: rng.poisson(2 * rate),
            "cox": lambda: np.minimum(time, censored),
            "ordinal": lambda: ((eta + rng.logistic(size=n))[:, None] > cuts).sum(axis=1),
        }
        return pd.DataFrame({**columns, "g": groups, "y": outcomes[self.family](), "event": time < censored})


CORRECT = {
    "linear": World(),
    "linear, HC3": World(se="HC3"),
    "logistic": World("logistic"),
    "Poisson": World("poisson"),
    "negative binomial": World("negative_binomial", frailty=0.5),
    "Cox": World("cox"),
    "ordinal": World("ordinal"),
}
CLEAR = [
    ("linearity", "linear, 0.3 x²", World(bend=0.3)),
    ("linearity", "linear with HC3, 0.3 x²", World(se="HC3", bend=0.3)),
    ("linearity", "logistic, 0.8 x²", World("logistic", bend=0.8)),
    ("linearity", "Poisson, −0.3 x²", World("poisson", bend=-0.3)),
    ("linearity", "negative binomial, 0.3 x²", World("negative_binomial", frailty=0.5, bend=0.3)),
    ("linearity", "Cox, 0.3 x²", World("cox", bend=0.3)),
    ("normality", "lognormal errors", World(noise=lambda rng, n: rng.lognormal(size=n))),
    ("normality", "exponential errors", World(noise=lambda rng, n: rng.exponential(size=n))),
    ("normality", "t errors on 3 df", World(noise=lambda rng, n: rng.standard_t(3, n))),
    ("constant_variance", "SD exp(0.3 x)", World(fan=0.3)),
    ("constant_variance", "SD doubled in a small group", World(group_sd=2)),
    ("dispersion", "gamma frailty of variance 0.5", World("poisson", frailty=0.5)),
    ("proportional_hazards", "hazard ratio 1.6, then 0.37", World("cox", late_change=-1.5)),
    ("proportional_odds", "odds ratio 1.6, but 0.37 at the top", World("ordinal", top_change=-1.5)),
    ("collinearity", "correlation 0.95", World(overlap=0.95)),
    ("independence", "3 rows per identifier", World(visits=3)),
]
SLIGHT = [
    ("linearity", "linear, 0.03 x²", World(bend=0.03)),
    ("linearity", "logistic, 0.05 x²", World("logistic", bend=0.05)),
    ("linearity", "Poisson, 0.03 x²", World("poisson", bend=0.03)),
    ("linearity", "Cox, 0.03 x²", World("cox", bend=0.03)),
    ("normality", "t errors on 8 df", World(noise=lambda rng, n: rng.standard_t(8, n))),
    ("constant_variance", "SD exp(0.05 x)", World(fan=0.05)),
    ("constant_variance", "SD 1.2 times in a small group", World(group_sd=1.2)),
    ("dispersion", "gamma frailty of variance 0.05", World("poisson", frailty=0.05)),
    ("proportional_hazards", "hazard ratio 1.6, then 1.4", World("cox", late_change=-0.15)),
    ("proportional_odds", "odds ratio 1.6, but 1.4 at the top", World("ordinal", top_change=-0.15)),
]


def flag_rates(world: World, n: int, datasets: int, only: Iterable[str] = (), seed: int = 1) -> pd.Series:
    """The share of datasets in which each check is flagged. Those that cannot be fitted do not count."""
    rng, flags = np.random.default_rng([seed, n]), []
    formula = ("Surv(y, event)" if world.family == "cox" else "y") + " ~ exposed + x + z + w + g"
    for _ in range(datasets):
        try:
            calls = checks_for(fit(world.sample(rng, n), formula, world.family, se=world.se))
        except CovaryError:
            continue
        flags.append({name: calls[name][0](*calls[name][1]).flagged for name in only or calls})
    return pd.DataFrame(flags).mean()


def main() -> None:
    print("Correct models: % flagged, by rows", DATASETS)
    for name, world in CORRECT.items():
        rates = pd.DataFrame({n: flag_rates(world, n, datasets) for n, datasets in DATASETS.items()})
        print(f"\n{name}\n{(100 * rates).round(1).to_string()}", flush=True)
    for title, cases, n in (("Clear violations", CLEAR, 300), ("Slight departures", SLIGHT, 100_000)):
        print(f"\n{title} at {n:,} rows: % flagged")
        for check, name, world in cases:
            rate = flag_rates(world, n, DATASETS[n], [check])[check]
            print(f"{check:22}{name:36}{100 * rate:6.1f}", flush=True)


if __name__ == "__main__":
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        main()
