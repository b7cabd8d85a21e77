"""Studies with long names and many levels, which crowd every figure."""

import numpy as np
import pandas as pd

from engine.analysis import Analysis
from engine.data.dataset import as_dataset
from engine.fitting import fit
from engine.study import Study

_WORDS = {  # the end of each column's name, and of each level's
    "long": (
        "self-reported weekly consumption of alcohol before admission",
        "teaching hospital of the north",
    ),
    "capitals": ("MAXIMUM_WORKLOAD_MEASURED_WHEN_ADMITTED", "WOMEN AND MEN WHO MOVED HOME"),
    "chinese": ("入院前每周自我报告的酒精消费量以及其他生活方式因素", "北部地区教学医院附属第一门诊部"),
}


def wordy(words, levels, formula, family):
    """The formula names `{y}`, `{event}`, `{time}`, `{x}`, `{z}`, `{arm}` and `{site}`. Its first term is
    the exposure."""
    random, (name, level), n = np.random.default_rng(1), _WORDS[words], 500
    x, z, arm = random.normal(size=n), random.normal(size=n), random.integers(0, 2, n)
    risk = 0.4 * x + 0.3 * z + 0.3 * arm
    columns = {
        "y": risk + random.normal(size=n),
        "event": (risk + random.logistic(size=n) > 0).astype(int),
        "time": 3000 * random.exponential(np.exp(-risk)),
        "x": 1e5 + 1e4 * (x + z),
        "z": z,
        "arm": [f"{each} {level}" for each in arm],
        "site": [f"{each} {level}" for each in random.integers(0, levels, n)],
    }
    data = as_dataset(pd.DataFrame(columns).add_suffix(f" {name}"))
    spec = fit(data, formula.format(**{each: f"`{each} {name}`" for each in columns}), family=family).spec
    exposure = formula.partition("~ {")[2].partition("}")[0]
    return Study(data, Analysis(model=spec, exposure=f"{exposure} {name}"))
