"""Imports run one way, a model's insides stay inside, the first page is light, and the wheel is whole."""

import ast
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import engine
from tests.support import ROOT

CORE = ("engine/model/", "engine/families/", "engine/fitting.py")
PRIVATE_MODULES = (
    "basis design gram likelihood notes partial_likelihood separation solver statistics subspace subsets"
)
PRIVATE_NAMES = {"likelihood", "reduced_likelihood", "space", "working", "uses_t", "has_leverage"}


def sources(*folders):
    for folder in folders:
        for path in sorted((ROOT / folder).rglob("*.py")):
            yield path.relative_to(ROOT), ast.parse(path.read_text(encoding="utf-8"))


def imports(path, tree):
    """The full name of everything that a file imports, wherever in it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.parts[: len(path.parts) - node.level] if node.level else ()
            yield from (".".join(filter(None, (*package, node.module, each.name))) for each in node.names)


def trespasses(path, tree):
    """Where a file reads a model's insides, or asks which family it is."""
    private = [f"engine.model.{name}." for name in PRIVATE_MODULES.split()]
    private += [f"engine.families.{each.stem}." for each in (ROOT / "engine" / "families").glob("*.py")]
    yield from (name for name in imports(path, tree) if f"{name}.".startswith(tuple(private)))
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and (text := ast.unparse(node)) != "st.space":
            inside = node.attr in PRIVATE_NAMES or text.endswith(("fit.design", f".design.{node.attr}"))
            if inside or (text.endswith("family.name") and "scripts" not in path.parts):
                yield f"{node.lineno}: {text}"
    if "classroom" not in path.parts:  # a lesson simulates the family that its slider names
        yield from family_questions(tree)


def family_questions(tree):
    """Where a family's name is compared with, matched against or looked up in anything fixed."""

    def is_name(node):
        return ast.unparse(node).endswith(("family", "family.name", "family.title"))

    def is_fixed(node):
        literal = isinstance(node, ast.Constant | ast.Tuple | ast.Set | ast.List | ast.Dict)
        return literal or (isinstance(node, ast.Name) and node.id.isupper() and node.id != "FAMILIES")

    for node in ast.walk(tree):
        match node:
            case ast.Compare(left, _, others):
                asks = any(map(is_fixed, [left, *others])) and any(map(is_name, [left, *others]))
            case ast.Subscript(table, key):
                asks = is_fixed(table) and is_name(key)
            case ast.Match(subject):
                asks = is_name(subject)
            case _:
                asks = False
        if asks:
            yield ast.unparse(node)


@pytest.mark.parametrize(
    ("folder", "banned"),
    [
        ("engine", {"ui", "pages", "covary", "streamlit", "plotly", "pickle"}),
        ("ui", {"pages", "covary", "pickle"}),
        ("ui/views", {"streamlit"}),
        ("ui/export", {"streamlit"}),
    ],
)
def test_imports_run_one_way(folder, banned):
    found = [(path, name) for path, tree in sources(folder) for name in imports(path, tree)]
    assert [pair for pair in found if pair[1].split(".")[0] in banned] == []


def test_the_engine_imports_itself_relatively():
    nodes = (node for _, tree in sources("engine") for node in ast.walk(tree))
    statements = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert [text for text in statements if text.split()[1].split(".")[0] == "engine"] == []


@pytest.mark.parametrize(
    ("folder", "below"),
    [("data", ""), ("model", "data"), ("families", "data model"), ("inference", "data model fitting")],
)
def test_the_core_is_in_layers(folder, below):
    names = (name for path, tree in sources(f"engine/{folder}") for name in imports(path, tree))
    used = {name.split(".")[1] for name in names if name.startswith("engine.")}
    assert used <= {"arguments", "arrays", "errors", "progress", "text", folder, *below.split()}


def test_the_engine_has_no_import_circle():
    trees = {".".join(path.with_suffix("").parts): (path, tree) for path, tree in sources("engine")}

    def module_of(name):
        package = name.rpartition(".")[0]
        return next((each for each in (name, package, f"{package}.__init__") if each in trees), None)

    graph = {name: {module_of(each) for each in imports(*source)} for name, source in trees.items()}
    order = list(TopologicalSorter(graph).static_order())  # raises on a circle, and names it
    assert order.index("engine.model.fit") < order.index("engine.families.__init__")


def test_analyses_and_views_neither_read_a_models_insides_nor_ask_its_family():
    outside = (each for each in sources("engine", "ui", "pages") if not each[0].as_posix().startswith(CORE))
    assert [f"{path} {found}" for path, tree in outside for found in trespasses(path, tree)] == []


def test_the_model_names_a_family_only_where_the_registry_is_out_of_reach():
    asking = [path.name for path, tree in sources("engine/model") for _ in family_questions(tree)]
    assert asking == ["spec.py"]  # what strata mean


@pytest.mark.parametrize(
    "code",
    [
        "fit.space.kept",
        "model.design.matrix",
        "design = result.fit.design",
        "fit.likelihood",
        "spec.family == 'cox'",
        "spec.family in ['cox']",
        "spec.family == COX",
        "NAMES[spec.family]",
        "match spec.family:\n case 'cox': pass",
        "NAMES[fit.family.name]",
        "from ..model import solver",
        "from ..families.cox import CoxFit",
    ],
)
def test_a_trespass_is_seen(code):
    assert list(trespasses(Path("engine/mediation/pte.py"), ast.parse(code)))


def test_the_first_page_loads_no_statistical_library():
    code = "import sys, app; from tests.driving import Visit; Visit(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert not {"scipy", "statsmodels", "sklearn", "matplotlib", "networkx"} & set(loaded.stdout.split())


def test_every_package_is_in_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {
        path.parent.relative_to(ROOT)
        for top in ("engine", "ui", "pages")
        for path in (ROOT / top).rglob("*.py")
    }
    assert set(listed) == {"covary", *(".".join(("covary", *folder.parts)) for folder in folders)}


def test_every_public_name_resolves_and_is_documented():
    reference = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    for name in engine.__all__:
        assert type(getattr(engine, name)) is not type(sys), name
        assert f"`{name}" in reference, name
