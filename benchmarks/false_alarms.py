"""`python -m benchmarks.false_alarms` lists the questions about design that R's datasets raise.

Each of a dataset's first columns is tried as the outcome. Needs R with the packages below, or those
named as arguments.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from engine.data.read import read_table
from engine.model.spec import ModelSpec, Variable
from engine.questions.design import about_cases, about_design
from engine.questions.rates import time_at_risk

_OUTCOMES = 25
_PACKAGES = ("datasets", "MASS", "survival", "boot", "nlme", "lme4", "geepack", "survey", "ordinal")
_EXPORT = """
for (package in commandArgs(TRUE))
  for (item in strsplit(data(package = package)$results[, "Item"], "[ ()]+")) {
    data(list = item[length(item)], package = package, envir = (found <- new.env()))
    d <- found[[item[1]]]
    if (is.table(d)) d <- as.data.frame(d)
    if (is.data.frame(d) && nrow(d) >= 8)
      try(write.csv(d, paste0(package, "-", item[1], ".csv"), row.names = FALSE, na = ""), silent = TRUE)
  }
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["Rscript", "-", *(sys.argv[1:] or _PACKAGES)], input=_EXPORT, text=True, cwd=folder, check=True
        )
        paths, asking = sorted(Path(folder).glob("*.csv")), 0
        for path in paths:
            data, asked = read_table(path), dict[str, list[str]]()
            for column in data.columns("numeric", "factor")[:_OUTCOMES]:
                spec = ModelSpec(Variable(column))
                for question in (
                    *about_design(data, spec),
                    *about_cases(data, spec),
                    *time_at_risk(data, spec),
                ):
                    asked.setdefault(question.text, []).append(column)
            asking += bool(asked)
            for text, outcomes in asked.items():
                print(f"{path.stem}: {text} ({', '.join(outcomes[:3])})")
    print(f"{asking} of {len(paths)} datasets raise a question for some outcome.")


if __name__ == "__main__":
    main()
