"""Fails when a private part of Streamlit or Starlette that Covary relies on has changed."""

import ast
import asyncio
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import packages_distributions, version
from pathlib import Path

import streamlit
from starlette import formparsers
from starlette.datastructures import Headers
from streamlit import net_util
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.web.server.server_util import is_url_from_allowed_origins

from tests.driving import Visit
from tests.support import ROOT
from ui.serving import upstream

SOURCES = [
    ROOT / "app.py",
    ROOT / "cli.py",
    *(p for top in ("engine", "ui", "pages") for p in (ROOT / top).rglob("*.py")),
]
REQUIRED = dict(re.findall(r"^([\w-]+)(.*)$", (ROOT / "requirements.txt").read_text(), re.MULTILINE))
PUBLIC = {
    "streamlit",
    "starlette.datastructures",
    "starlette.middleware",
    "starlette.requests",
    "starlette.types",
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield f"streamlit.{node.names[0].name}" if node.module == "streamlit" else node.module


def test_private_parts_are_imported_in_one_module():
    private = {
        path.name
        for path in SOURCES
        for name in imports(path)
        if name.startswith(("streamlit", "starlette")) and name not in PUBLIC
    }
    assert private == {"upstream.py"}


def test_all_that_is_imported_is_declared_and_streamlit_is_capped():
    tops = {name.split(".")[0] for path in SOURCES for name in imports(path)}
    owners = packages_distributions()
    wanted = {owners[top][0] for top in tops - {"engine", "ui", *sys.stdlib_module_names}}
    wanted.add("uvloop")  # which Streamlit imports
    assert {name.lower().replace("_", "-") for name in wanted} == {name.lower() for name in REQUIRED}
    major, minor, *_ = version("streamlit").split(".")
    assert REQUIRED["streamlit"].endswith(f"<{major}.{int(minor) + 1}")


def test_another_sites_page_causes_no_lookup_of_our_address(monkeypatch):
    lookups = []
    for name in ("get_external_ip", "get_internal_ip"):
        monkeypatch.setattr(net_util, name, lambda: lookups.append(1))
    assert not is_url_from_allowed_origins("https://elsewhere.example") and len(lookups) == 2
    upstream.stay_on_this_machine()
    assert not is_url_from_allowed_origins("https://elsewhere.example") and len(lookups) == 2


def test_a_large_upload_stays_in_memory():
    head = b'--b\r\nContent-Disposition: form-data; name="f"; filename="a.csv"\r\n\r\n'

    async def body():
        yield head + bytes(3 << 20) + b"\r\n--b--\r\n"

    upstream.stay_on_this_machine()
    parser = formparsers.MultiPartParser(Headers({"content-type": "multipart/form-data; boundary=b"}), body())
    with ThreadPoolExecutor(1) as thread:  # Playwright may be running an event loop in this one
        file = thread.submit(asyncio.run, parser.parse()).result()["f"]
    assert file.size == 3 << 20 and file.file.name is None


def test_streamlit_lets_go_of_an_upload_once_it_is_read(monkeypatch):
    left, remove = [], MemoryUploadedFileManager.remove_file

    def removed(manager, session, file):
        remove(manager, session, file)
        left.append(dict(manager.file_storage[session]))

    monkeypatch.setattr(MemoryUploadedFileManager, "remove_file", removed)
    assert Visit().upload("a.csv", "x,y\n1,2\n").study.source.name == "a.csv" and left == [{}]


def test_the_browser_has_every_id_that_styles_and_scripts_name():
    ours = [*SOURCES, *(ROOT / "ui" / "assets").glob("*.*s")]
    text = "".join(path.read_text(encoding="utf-8") for path in ours)
    names = set(re.findall(r'data-testid="(\w+)"', text)) | set(re.findall(r"data-test-[\w-]+|st-key-", text))
    scripts = (Path(streamlit.__file__).parent / "static").rglob("*.js")
    theirs = set(
        re.findall(r"\bst[A-Z]\w+|data-test-[\w-]+|st-key-", "".join(p.read_text("utf-8") for p in scripts))
    )
    assert len(names) > 10 and names - theirs == set()
