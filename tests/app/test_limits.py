"""Ordinary input neither exhausts memory nor raises anything but a refusal."""

import io
import os
import random
import subprocess
import sys
import tracemalloc
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from engine.data.dataset import as_dataset
from engine.data.read import read_table
from engine.data.steps import Compute, DropRows, FilterExpression
from engine.diagram.notation import parse_diagram
from engine.errors import CovaryError
from engine.examples import EXAMPLES
from engine.fitting import fit
from engine.memo import Memo
from engine.model.formula import formula_of, parse_formula
from engine.prepare import apply_steps, recipe
from engine.project import open_project, save_project
from tests.support import ROOT, TESTS

FUZZ = int(os.environ.get("COVARY_FUZZ_CASES", "1500"))
DATA = read_table(TESTS / "r" / "models.csv")
NUMBERS = ["0", "1", "2", "3", "-1", "0.5", "4", "1e308", "1e999", "-1e999", "1e-320", "1e99", "1e-99", "60"]
COLUMNS = ["x", "w", "b", "g", "site", "k", "y", "nothing"]


def test_row_steps_hold_a_few_copies_however_many_they_are(monkeypatch):
    monkeypatch.setattr(recipe, "_CELLS_KEPT", 0)
    data = as_dataset(pd.DataFrame(np.random.default_rng(1).normal(size=(20_000, 20))).add_prefix("x"))
    steps = [
        step for row in range(1, 26) for step in (DropRows((row,), "Typo"), Compute(f"c{row}", "x0 * 2"))
    ]
    tracemalloc.start()
    done = recipe.trace(data, steps)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * 8 * done.data.frame.size
    for place in (49, 7, 0, 20):
        pd.testing.assert_frame_equal(done.before(place).frame, apply_steps(data, steps[:place]).frame)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_a_matrix_past_the_limit_is_refused_under_a_cap_on_memory():
    code = """
import resource, numpy as np, pandas as pd, engine
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
row = np.arange(2_000_000)
zips = pd.Categorical.from_codes(row % 200, [f"z{n}" for n in range(200)])
try:
    engine.fit(pd.DataFrame({"b": row % 7 % 2, "e": row % 3 % 2, "zip": zips}), "b ~ e * zip")
except engine.CovaryError as refusal:
    print(refusal)
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True)
    assert "400 coefficients; the limit with 2,000,000 rows is 62" in done.stdout


def test_running_out_of_memory_is_a_refusal():
    with pytest.raises(CovaryError, match="too little free memory"):
        Memo()(np.empty, 2**55)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("power(x)", "takes 1 number"),
        ("shift(x)", "takes 1 number"),
        ("(x + w)^-1e999", "too large"),
        ("(x + w)^0.5", "whole number"),
        ("per(x, 1e308)", "too large"),
        ("per(x, 1e-320)", "too small"),
    ],
)
def test_odd_formulas_are_refused_with_the_cause(terms, message):
    with pytest.raises(CovaryError, match=message):
        fit(DATA, f"y ~ {terms}")


def test_a_repeated_stratum_counts_once():
    once, twice = (fit(DATA, f"Surv(time, dead) ~ x{' + strata(g)' * n}") for n in (1, 2))
    pd.testing.assert_frame_equal(once.coefficients, twice.coefficients)


def mutated(rng, text):
    place = rng.randrange(len(text))
    return rng.choice(
        [text, text, text[:place] + rng.choice("()`\"',^*~-:= ") + text[place + rng.randrange(2) :]]
    )


def variable(rng, depth=2):
    inner = variable(rng, depth - 1) if depth and rng.random() < 0.3 else rng.choice(COLUMNS)
    name = rng.choice(
        [
            "shift",
            "center",
            "per",
            "log",
            "sqrt",
            "power",
            "factor",
            "poly",
            "rcs",
            "lspline",
            "cut",
            "quantiles",
            "I",
        ]
    )
    sign = rng.choice(["", "", "", *(f"{each}{rng.choice(NUMBERS)}" for each in "^/+")])
    return f"{name}({', '.join([inner + sign, *rng.choices(NUMBERS, k=rng.choice([0, 1, 1, 1, 3]))])})"


def term(rng):
    one, other = (rng.choice([rng.choice(COLUMNS), variable(rng)]) for _ in range(2))
    column = rng.choice(COLUMNS)
    forms = [one, one, one, f"{one}:{other}", f"{one}*{other}", f"({one} + {other})^{rng.choice(NUMBERS)}"]
    return rng.choice([*forms, f"strata({column})", f"offset(log({column}))", "0"])


def test_any_formula_is_fitted_or_refused():
    rng, fitted = random.Random(1), 0
    for _ in range(FUZZ):
        left = rng.choice(
            ["y", "y", "yes", "k", "Surv(time, dead)", "Surv(time, g %in% c('a', 2))", variable(rng)]
        )
        formula = mutated(rng, f"{left} ~ {' + '.join(term(rng) for _ in range(rng.randint(1, 2)))}")
        print(formula)
        with suppress(CovaryError):
            spec = parse_formula(formula_of(parse_formula(formula)))
            assert parse_formula(formula_of(spec)) == spec
            model = fit(DATA, formula, rng.choice([None, None, None, "poisson", "negative_binomial"]))
            fitted += len(model.coefficients) > 0 and all(map(str, model.notes))
    assert fitted > FUZZ / 20


def expression(rng, depth=3):
    if not depth or rng.random() < 0.2:
        return rng.choice([*COLUMNS, *NUMBERS, '"a"', '"2020-01-01"', "NA"])
    parts = [expression(rng, depth - 1) for _ in range(rng.choice([1, 1, 2, 2, 3]))]
    name = rng.choice(
        [
            "log",
            "exp",
            "sqrt",
            "abs",
            "round",
            "min",
            "max",
            "mean",
            "median",
            "sd",
            "if_else",
            "is_missing",
            "year",
            "years_between",
        ]
    )
    sign = rng.choice(["+", "-", "*", "/", "^", "<", "==", "&", "|"])
    return rng.choice(
        [f"{name}({', '.join(parts)})", f"({sign.join(parts)})", f"{parts[0]} in ({parts[-1]})"]
    )


def test_any_expression_is_computed_or_refused():
    rng, computed = random.Random(2), 0
    for _ in range(FUZZ):
        text = mutated(rng, expression(rng))
        print(text)
        with suppress(CovaryError):
            computed += (
                len(apply_steps(DATA, [rng.choice([Compute("new", text), FilterExpression(text)])]).frame) > 0
            )
    assert computed > FUZZ / 20


def test_any_diagram_is_read_or_refused():
    rng, read = random.Random(3), 0
    words = [
        "a",
        "b",
        "c",
        "->",
        "->",
        "<-",
        "<->",
        "--",
        "{",
        "}",
        "[",
        "]",
        "latent",
        "=",
        ";",
        "\n",
        '"',
        "dag",
    ]
    for _ in range(FUZZ):
        with suppress(CovaryError):
            read += len(parse_diagram(" ".join(rng.choices(words, k=rng.randint(1, 8)))).nodes) > 0
    assert read > FUZZ / 100


@pytest.mark.parametrize("part", ["data.parquet", "project.json"])
def test_a_project_with_a_damaged_byte_is_refused_or_usable(part):
    """Packed again, so that the archive's own checksum does not catch it."""
    example, rng, refused = EXAMPLES["birthwt"], random.Random(4), 0
    with zipfile.ZipFile(io.BytesIO(save_project(example.data, example.analysis))) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    for _ in range(FUZZ // 5):
        damaged, buffer = bytearray(parts[part]), io.BytesIO()
        damaged[rng.randrange(len(damaged))] ^= 1 << rng.randrange(8)
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in (parts | {part: bytes(damaged)}).items():
                archive.writestr(name, content)
        try:
            project = open_project(buffer.getvalue())
            assert project.data.digest
            if part == "data.parquet":
                pd.testing.assert_frame_equal(project.data.frame, example.data.frame)
        except CovaryError:
            refused += 1
    assert refused > FUZZ / 20
