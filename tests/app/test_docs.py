"""The manual's Python runs, and its links lead somewhere."""

import re
import runpy
import sys
import types

import pytest

import engine
from tests.support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")])


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    # One spelling of the engine per process: here `covary.engine` is the checkout's.
    monkeypatch.setitem(sys.modules, "covary", types.SimpleNamespace(engine=engine))
    monkeypatch.setitem(sys.modules, "covary.engine", engine)
    monkeypatch.chdir(tmp_path)
    (script := tmp_path / "page.py").write_text("\n".join(blocks(page)), encoding="utf-8")
    assert runpy.run_path(str(script))["cv"] is engine


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchors(target).count(anchor) == 1)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    assert [link for link in links if not leads_somewhere(page, link)] == []
