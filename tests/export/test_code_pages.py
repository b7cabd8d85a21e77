"""The command line and the scripts under Windows' code pages, which lack most letters."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from engine.analysis import Analysis
from engine.data.dataset import as_dataset
from engine.fitting import fit
from engine.project import save_project
from engine.study import Study
from tests.export.running import rscript
from tests.support import ROOT
from ui.export.scripts import script
from ui.export.scripts.datafile import DataFile

_RANDOM = np.random.default_rng(0)
DATA = as_dataset(
    pd.DataFrame(
        {"Größe ≥": _RANDOM.normal(size=60), "组别": np.resize(["对照组", "Лечение", "β\xa0表"], 60)}
    )
)
FIT = fit(DATA, "`Größe ≥` ~ `组别`")
ANALYSIS = Analysis(model=FIT.spec, exposure="组别")
ESTIMATES = [f"{value:.7f}"[:-3].encode() for value in FIT.coefficients["estimate"]]


@pytest.fixture(scope="module")
def code_page(tmp_path_factory):
    """Runs a command with a code page for its output, its files and their names, and gives its output."""
    locales = tmp_path_factory.mktemp("locales")
    if not (shutil.which("localedef") and os.path.isdir("/usr/share/i18n/charmaps")):
        pytest.skip("glibc's locales are not installed")

    def run(name, folder, *command):
        if not (locales / name).exists():
            subprocess.run(
                ["localedef", "--no-warnings=ascii", "-i", "C", "-f", name, locales / name], check=True
            )
        setting = {"LOCPATH": str(locales), "LC_ALL": name, "PYTHONUTF8": "0", "PYTHONIOENCODING": ""}
        done = subprocess.run(command, cwd=folder, env=os.environ | setting, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout

    return run


def test_the_command_prints_its_cautions_and_writes_a_script_that_prints(code_page, tmp_path):
    (tmp_path / "p.covary").write_bytes(save_project(None, ANALYSIS))
    frame = DATA.frame.astype(object).assign(年龄=[*range(59), "未知"])
    frame.to_csv(tmp_path / "d.csv", index=False)
    line = ["report", "p.covary", "--data", "d.csv", "-o", "a.py"]
    said = code_page("CP1252", tmp_path, sys.executable, ROOT / "cli.py", *line)
    assert b"\\u5e74\\u9f84" in said and b"Wrote a.py" in said
    printed = code_page("CP1252", tmp_path, sys.executable, "a.py")
    assert b"\\u7ec4\\u522b[" in printed and all(each in printed for each in ESTIMATES)


@pytest.mark.parametrize("name", ["CP1252", "GBK"])
def test_an_r_script_prints(name, code_page, tmp_path):
    DATA.frame.to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "a.R").write_text(script(Study(DATA, ANALYSIS), "R", DataFile("d.csv")), encoding="utf-8")
    printed = code_page(name, tmp_path, rscript(), "a.R")
    assert "对照组".encode() in printed and all(each in printed for each in ESTIMATES)
