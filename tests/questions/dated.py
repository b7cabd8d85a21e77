"""Simulated files whose follow-up is in dates."""

import numpy as np
import pandas as pd

VISITS = ("soon before", "long before", "on the day", "blank")


def _dates(origin, days):
    return pd.Series(origin + pd.to_timedelta(days, "D"))


def registry(visit, size=1500):
    """`visit` is when the dead were last seen."""
    random = np.random.default_rng(1)
    treated, age = random.random(size) < 0.5, random.integers(40, 90, size)
    start = _dates(pd.Timestamp("2010-01-01"), random.integers(0, 1800, size))
    life = np.ceil(random.exponential(1800 * np.exp(0.3 * treated - 0.02 * (age - 65))))
    watched = (pd.Timestamp("2019-12-31") - start).dt.days - random.integers(0, 400, size)
    dead = life <= watched
    gap = np.floor(random.random(size) * {"soon before": 91, "long before": 731}.get(visit, 0))
    seen = _dates(start, np.where(dead, np.maximum(life - gap, 0), watched))
    causes = random.choice(["Colorectal cancer", "Other", "Unknown"], size, p=[0.65, 0.27, 0.08])
    return pd.DataFrame(
        {
            "date_of_diagnosis": start,
            "date_of_death": _dates(start, life).where(dead),
            "date_last_seen": seen.mask(dead & (visit == "blank")),
            "vital_status": np.where(dead, "Dead", "Alive"),
            "cause_of_death": pd.Series(causes).where(dead),
            "chemotherapy": np.where(treated, "yes", "no"),
            "age_at_diagnosis": age,
            "stage": random.choice(["I", "II", "III", "IV"], size),
        }
    )


def trial(size=400):
    """The dead have no last visit."""
    random = np.random.default_rng(2)
    start = _dates(pd.Timestamp("2015-01-01"), random.integers(0, 700, size))
    relapse, life = np.ceil(random.exponential([[900], [1600]], (2, size)))
    watched = random.integers(500, 1800, size)
    dead, relapsed = life <= watched, relapse < np.minimum(life, watched)
    return pd.DataFrame(
        {
            "born": _dates(start, -random.integers(15000, 28000, size)),
            "diagnosed": _dates(start, -random.integers(10, 200, size)),
            "randomised": start,
            "relapse_date": _dates(start, relapse).where(relapsed),
            "death_date": _dates(start, life).where(dead),
            "last_visit": _dates(start, watched).mask(dead),
            "relapse": 1 * relapsed,
            "death": 1 * dead,
            "pfs_event": 1 * (relapsed | dead),
            "arm": random.choice(["a", "b"], size),
        }
    )
