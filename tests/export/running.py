"""Runs exported scripts and collects the tables that they make."""

import contextlib
import io
import json
import runpy
import shutil
import subprocess
import warnings

import numpy as np
import pandas as pd
import pytest

from engine.confounding.methods import weighted_curves
from ui.export.scripts import script
from ui.export.scripts.datafile import DataFile, copy_of
from ui.views.confounding.methods import adjustments_if_any

TABLES = (
    "d", "coefficient_table", "dfbeta_table", "exposure_table", "overall_change", "change_table",
    "pte_table", "pte_limits", "draws", "thresholds", "probability_table",
    "survival_table", "at_risk_table", "log_rank", "mean_difference", "median_follow_up",
    "method_table", "balance_table", "size_table", "weighted_survival",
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


def check_methods(made, study):
    """The other ways to adjust, wherever the app gives them."""
    if (found := adjustments_if_any(study)) is None:
        assert "method_table" not in made
        return
    expected = found.estimates.dropna()[2 * study.fit.supports("survival") :]
    table = made["method_table"].loc[expected.index, expected.columns].astype(float)
    np.testing.assert_allclose(table, expected, 1e-4, 1e-6)
    np.testing.assert_allclose(made["size_table"], found.spread.dropna().iloc[:, :2], 1e-5)
    balance = made["balance_table"].astype(float)
    assert balance["overlap"].abs().max() < 1e-5 < balance["before"].abs().max()
    if study.fit.supports("survival"):
        time = np.median(study.fit.response.time)
        curves = [each.risk_by(time) for each in weighted_curves(found.propensity, "overlap")]
        np.testing.assert_allclose(1 - made["weighted_survival"].loc["overlap"], curves, 1e-5)
