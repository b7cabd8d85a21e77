"""The installed wheel, used from a folder that is not the checkout."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.browsing import Tab, chromium, free_port, serving
from tests.support import ROOT

COVARY = str(Path(sys.executable).with_name("covary"))


def test_the_engine_imports(tmp_path):
    code = """
import covary.engine as cv
assert "site-packages" in cv.__file__ and all(getattr(cv, name) for name in cv.__all__)
print(round(cv.fit(cv.example("fev"), "fev ~ smoke + age").coefficients.loc["smoke[yes]", "estimate"], 3))
"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip() == "-0.209"


def test_a_report_is_written(tmp_path):
    subprocess.run([COVARY, "report", "birthwt", "-o", "report.html"], cwd=tmp_path, check=True)
    assert "−429" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("ending", "call"), [("R", "coxph("), ("py", "PHReg(")])
def test_a_script_is_written(ending, call, tmp_path):
    subprocess.run([COVARY, "report", "rotterdam", "-o", f"script.{ending}"], cwd=tmp_path, check=True)
    assert call in (tmp_path / f"script.{ending}").read_text(encoding="utf-8")


def test_every_template_is_installed():
    folder = Path("ui", "export", "scripts", "templates")
    installed = Path(sysconfig.get_path("purelib"), "covary")
    own, shipped = (
        {path.relative_to(top) for path in (top / folder).rglob("*")} for top in (ROOT, installed)
    )
    assert own and own == shipped


def test_the_app_opens_a_file_for_the_first_browser_only(tmp_path):
    (tmp_path / "mine.csv").write_text("dose,response\n1,2.1\n2,3.9\n3,6.2\n4,7.8\n")
    port = free_port()
    command = [COVARY, "mine.csv", "--port", str(port), "--no-browser"]
    with serving(command, port, cwd=tmp_path) as (address, _), chromium() as browser:
        tab = Tab(browser, f"{address}/model").type("Formula", "response ~ dose")
        assert "1.94" in tab.text and "Deploy" not in tab.page.content()
        assert "needs data" in Tab(browser, f"{address}/model").text


def test_the_readmes_line_without_a_virtual_environment(tmp_path):
    (line,) = re.findall("^uv tool install .*", (ROOT / "README.md").read_text(encoding="utf-8"), re.M)
    places = {f"UV_{name}_DIR": str(tmp_path / name) for name in ("TOOL", "TOOL_BIN", "CACHE")}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(line.split(), cwd=ROOT, env=os.environ | places | {"PATH": path}, check=True)
    subprocess.run([tmp_path / "TOOL_BIN" / "covary", "report", "fev", "-o", "a.R"], cwd=tmp_path, check=True)
    assert "lm(" in (tmp_path / "a.R").read_text(encoding="utf-8")
