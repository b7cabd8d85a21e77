"""Runs exported scripts and collects the tables that they make."""

import contextlib
import io
import json
import runpy
import shutil
import subprocess
import warnings

import pandas as pd
import pytest

from ui.export.scripts import script
from ui.export.scripts.datafile import DataFile, copy_of

TABLES = (
    "d", "coefficient_table", "dfbeta_table", "exposure_table", "overall_change", "change_table",
    "pte_table", "pte_limits", "draws", "thresholds", "probability_table",
    "survival_table", "at_risk_table", "log_rank", "mean_difference", "median_follow_up",
)  # fmt: skip
# One R process runs them all, since loading survival costs more than most scripts.
_HARNESS = """
arguments <- commandArgs(TRUE)
for (path in Sys.glob(file.path(arguments[1], "*-script.R"))) {
  made <- new.env()
  result <- tryCatch({
    capture.output(suppressWarnings(sys.source(path, made)))
    lapply(mget(intersect(arguments[-1], ls(made)), made), function(table) {
      table <- as.data.frame(table)
      text <- function(x) if (is.character(x)) `Encoding<-`(x, "UTF-8") else x
      plain <- function(x) if (inherits(x, "Date")) as.numeric(x) else text(as.vector(x))
      list(rows = text(rownames(table)), names = text(names(table)), columns = unname(lapply(table, plain)))
    })
  }, error = function(e) list(error = conditionMessage(e)))
  writeLines(jsonlite::toJSON(result, digits = NA, na = "null"), paste0(path, ".json"), useBytes = TRUE)
}
"""


def rscript():
    return shutil.which("Rscript") or pytest.skip("Rscript is not installed")


def _write(folder, name, study, ending, file):
    file = file or DataFile(f"{name}.csv")
    if file.copy:
        (folder / file.name).write_bytes(b"".join(copy_of(study.source)))
    path = folder / f"{name}-script.{ending}"
    path.write_text(script(study, ending, file), encoding="utf-8")
    return path


def _python(path):
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        made = runpy.run_path(str(path))
    return {name: made[name] for name in TABLES if name in made}


def _from_r(path):
    result = json.loads(path.with_name(path.name + ".json").read_text(encoding="utf-8"))
    assert "error" not in result, f"{path}: {result['error']}"
    return {
        name: pd.DataFrame(dict(enumerate(table["columns"])), table["rows"]).set_axis(table["names"], axis=1)
        for name, table in result.items()
    }


def runner(folder, studies, ending, file=None):
    """A function from a study's name to the tables that its script makes."""
    paths = {name: _write(folder, name, study, ending, file) for name, study in studies.items()}
    if ending == "py":
        return lambda name: _python(paths[name])
    (folder / "all.R").write_text(_HARNESS)
    subprocess.run([rscript(), folder / "all.R", folder, *TABLES], check=True)
    return lambda name: _from_r(paths[name])
