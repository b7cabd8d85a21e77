"""Any table, saved in any usual way, reads back; and no input ends in anything but data or a refusal."""

import csv
import io
from contextlib import suppress

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.data.read import read_file, read_table
from engine.errors import CovaryError

NAMES = ["age", "BP (mmHg)", "größe", "x-1", "carer's score", "a, b", "y; z", "class"]
WORDS = ["None", "N/A", "yes", "a, b", "c; d", 'say "no"', "café", "two words", "=1+1", "two\nlines"]
CELLS = [
    st.integers(-(10**7), 10**7).map(float),
    st.integers(-(10**8), 10**8).map(lambda number: number / 100),
    st.sampled_from(WORDS),
    st.dates(pd.Timestamp("1900-01-01").date(), pd.Timestamp("2099-01-01").date()).map(pd.Timestamp),
]


@st.composite
def tables(draw):
    """The first column is a complete measurement, so no row is empty and the decimal mark shows."""
    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=5, unique=True))
    size = draw(st.integers(3, 12))
    table = {names[0]: [draw(st.integers(0, 500)) + 0.25 for _ in range(size)]}
    for name in names[1:]:
        cell = draw(st.sampled_from(CELLS))
        table[name] = [
            draw(cell.filter(lambda first: first != "N/A")),
            *(draw(st.none() | cell) for _ in range(size - 1)),
        ]
    return table


def spelled(cell, decimal, grouped, missing):
    if isinstance(cell, float):
        text = f"{cell:,.2f}" if grouped else f"{cell:.2f}".removesuffix(".00")
        return text.translate(str.maketrans(".,", ",.")) if decimal == "," else text
    return missing if cell is None else cell if isinstance(cell, str) else f"{cell:%Y-%m-%d}"


@settings(max_examples=80)
@given(
    table=tables(),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    grouped=st.booleans(),
    missing=st.sampled_from(["", "NA", ".", "#N/A"]),
    title=st.sampled_from([[], [["Results of the study"], []]]),
    trailing=st.sampled_from([[], [""]]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_a_table_reads_back(
    table, separator, decimal, grouped, missing, title, trailing, quoting, line_end, encoding
):
    rows = [
        [spelled(cell, decimal, grouped, missing) for cell in row]
        for row in zip(*table.values(), strict=True)
    ]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, quoting=quoting, lineterminator=line_end)
    writer.writerows([*title, *([*row, *trailing] for row in [list(table), *rows])])
    content = file.getvalue().encode(encoding)
    reading = read_file(content)
    frame = reading.data.frame.astype(object)
    assert frame.where(frame.notna(), None).to_dict("list") == table
    assert read_table(content, reading.decided.options).frame.equals(reading.data.frame)


PIECES = [
    *',;\t "\n\n\n.-<$',
    "1",
    "007",
    "2,5",
    "1.234",
    "1e999",
    "NA",
    "a",
    "é",
    "Total",
    "1/2/2024",
    "kg",
    "\0",
]
ROWS = st.dictionaries(
    st.sampled_from(["header_row", "header_rows", "first_row", "last_row"]), st.integers(0, 4)
)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.just({}) | ROWS)
def test_any_text_gives_data_or_a_refusal_with_its_cause(text, options):
    try:
        data = read_table(text.encode(), **options)
    except CovaryError as error:
        assert "starts like" not in str(error)
    else:
        assert data.frame.size and data.frame.columns.is_unique and data.digest
        assert set(map(str, data.frame.dtypes)) <= {"float64", "category", "str", "datetime64[us]"}


@given(st.integers(0, 10**6), st.binary(min_size=1, max_size=4))
def test_a_damaged_parquet_file_gives_data_or_a_refusal(place, noise):
    content = bytearray(pd.DataFrame({"x": [1.5, 2.5], "s": ["a", "b"]}).to_parquet())
    place %= len(content)
    content[place : place + len(noise)] = noise
    with suppress(CovaryError):
        assert read_table(bytes(content)).digest
