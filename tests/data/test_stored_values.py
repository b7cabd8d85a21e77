"""Numbers as they were typed, and dates and durations in every format."""

import datetime as dt
import io
import struct

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from engine.data import precision, times
from engine.data.options import Misread
from engine.data.read import read_file, read_table
from engine.errors import CovaryError
from tests.data.making import FILES, cells, read, said, saved, workbook
from tests.support import TESTS
from ui.export.sheets import csv_bytes, excel_bytes

TYPED = [5.7, 6.4, 0.9, 99.99, -0.001, 123456.0, 7.0]
SINGLE = np.float32(TYPED)
DAY = pd.Timestamp


def stata(frame, **options):
    return saved(lambda file: frame.to_stata(file, write_index=False, **options))


def written(write, frame, folder, **options):
    write(frame, folder / "file", **options)
    return (folder / "file").read_bytes()


def test_stata_floats():
    assert read_table(FILES / "stata-float.dta")["hba1c"].between(5.7, 6.4).sum() == 136


def test_stata_and_text_agree(shared):
    counts = [(read_table(shared / f"hers.{ending}")["WHR"] >= 0.9).sum() for ending in ("dta", "csv")]
    assert counts == [943, 943]


def test_single_precision_in_any_format(tmp_path):
    widened = pd.DataFrame({"x": SINGLE.astype(float), "y": 1.0})
    for content in (
        pd.DataFrame({"x": SINGLE}).to_parquet(),
        widened.to_parquet(),
        written(pyreadstat.write_sav, widened, tmp_path),
        saved(lambda file: widened.to_excel(file, index=False)),
        *(widened.to_csv(index=False, float_format=f"%.{digits}g").encode() for digits in (8, 9, 15, 17)),
    ):
        reading = read_file(content)
        assert reading.data["x"].tolist() == TYPED
        assert reading.decided.format != "text" or not reading.decided.plain
    assert read_table(pd.DataFrame({"x": np.float16([5.7, 0.9])}).to_parquet())["x"].tolist() == [5.7, 0.9]


def test_every_short_number_comes_back_from_single_precision():
    rng = np.random.default_rng(1)
    typed = rng.integers(-999_999, 999_999, 20_000) / 10.0 ** rng.integers(0, 12, 20_000)
    stored = typed.astype(np.float32).astype(float)
    np.testing.assert_array_equal(precision.from_single(stored), typed)
    np.testing.assert_array_equal(precision.once_single(stored), typed)


def test_true_digits_are_left_alone():
    rng = np.random.default_rng(2)
    for values in (
        rng.normal(size=50),
        rng.normal(size=50).astype(np.float32).astype(float),
        np.arange(1, 50) / 4096,
        1e6 + np.arange(9) / 100,
        1 + np.arange(9) * 1e-9,
        1e8 + np.arange(9.0),
        np.array([450, 4.6 * 100]),
        np.array([0.1 + 0.2, 0, np.nan]),
    ):
        assert precision.once_single(values) is None


@pytest.mark.parametrize("width", [4, 5, 6, 7])
def test_short_sas_numbers(width):
    typed = np.array([0.9, -5.7, 99.99, 0, 128, 0.05])
    cut = np.array([struct.unpack(">d", struct.pack(">d", x)[:width].ljust(8, b"\0"))[0] for x in typed])
    assert cut[0] < 0.9
    np.testing.assert_array_equal(precision.from_short(cut, width, transport=False), typed)


def test_short_numbers_in_a_transport_file(tmp_path):
    """The writer knows only eight bytes, so the file is cut down to four a value."""
    whole = written(
        pyreadstat.write_xport,
        pd.DataFrame({"x": [0.9, 5.7, 99.99, 21] * 5}),
        tmp_path,
        file_format_version=5,
    )
    head, values = bytearray(whole[:-160]), whole[-160:]
    head[head.index(b"\0\1\0\0\0\x08") + 5] = 4
    content = bytes(head) + b"".join(values[place : place + 4] for place in range(0, 160, 8))
    assert read_table(content)["x"].tolist() == [0.9, 5.7, 99.99, 21] * 5


@pytest.mark.parametrize(
    ("formats", "format", "stored", "meant"),
    [
        # The values of Stata's own manual on dates, for 20 January 2010.
        *((times.STATA, form, 18282, "2010-01-20") for form in ("%td", "%d", "%-tdDD/NN/CCYY", "%dD_m_Y")),
        (times.STATA, "%tc", 1579598122120, "2010-01-20 09:15:22.120"),
        (times.STATA, "%tcDDmonCCYY_HH:MM", 1579598122120, "2010-01-20 09:15:22.120"),
        (times.STATA, "%tw", 2602, "2010-01-15"),
        (times.STATA, "%tmMon_CCYY", 600, "2010-01-01"),
        (times.STATA, "%tq", -1, "1959-10-01"),
        (times.STATA, "%th", 101, "2010-07-01"),
        (times.STATA, "%ty", 2010, "2010-01-01"),
        (times.STATA, "%tcHH:MM", 5_400_000, 1.5),
        (times.SPSS, "WKYR10", 86400, "1582-10-15"),
        (times.SPSS, "MTIME8.2", 90, 1.5),
        *((times.SAS, form, 18282, "2010-01-20") for form in ("MMDDYYS10.", "YYQ6", "E8601DA", "WORDDATE18")),
        *((times.SAS, form, 86460, "1960-01-02 00:01") for form in ("DATETIME20.3", "E8601DT19", "DTDATE9")),
        (times.SAS, "HHMM5", 90000, 25),
        *((times.STATA, form, 1, None) for form in ("%9.0g", "%10.2fc", "%tg", "%tbsimple")),
        *((times.SPSS, form, 1, None) for form in ("F8.2", "DOLLAR8", "WKDAY9", "MONTH3")),
        *((times.SAS, form, 1, None) for form in ("BEST12", "DAYGRP", "YEARS", "TIMEPT", None)),
    ],
)
def test_what_a_format_means(formats, format, stored, meant):
    meaning, values = times.meaning(format, formats), np.array([stored, np.nan])
    if meant is None:
        assert meaning is None
    else:
        found = meaning.dates(values) if isinstance(meant, str) else meaning.numbers(values)
        assert found[0] == (DAY(meant) if isinstance(meant, str) else meant)
        assert pd.isna(found[1])


def test_spss_dates_durations_and_labelled_strings():
    data = read_table(FILES / "durations-and-labels.sav")
    assert (data["dur"][2], data.units["dur"]) == (25, "hours")
    assert (data["dtime"][2], data.units["dtime"]) == (25 / 24, "days")
    assert {data[name][1] for name in ("DATE11", "MOYR8", "QYR8", "JDATE7")} == {DAY("2020-01-31")}
    assert data["arm"].cat.categories.tolist() == ["Placebo", "Low", "High"]


def test_stata_dates_in_a_format_of_their_own():
    assert read_table(FILES / "date-formats.dta")["e"][1] == DAY("1960-01-01") + pd.Timedelta(days=22945)


def test_an_impossible_date_is_named():
    data = read_table(FILES / "date-typo.sav")
    assert (len(data.frame), data["seen"].count()) == (160, 159)
    assert "seen has a date outside the years 1 to 9999 in row 4" in said(data)
    far = pa.table(
        {"d": pa.array([0, 2**30], pa.date32()), "t": pa.array([0, 10**15], pa.timestamp("ms", "CET"))}
    )
    assert read_table(saved(lambda file: pa.parquet.write_table(far, file))).frame.count().tolist() == [1, 1]


def test_declared_missing_values_apply_to_dates(tmp_path):
    seconds = [
        (day - dt.date(1582, 10, 14)).days * 86400.0 for day in (dt.date(2020, 1, 31), dt.date(9999, 9, 9))
    ]
    options = {"variable_format": {"d": "ADATE10"}, "missing_ranges": {"d": [{"lo": 2e11, "hi": 3e11}]}}
    content = written(pyreadstat.write_sav, pd.DataFrame({"d": seconds}), tmp_path, **options)
    assert cells(read_table(content)) == {"d": [DAY("2020-01-31"), None]}


def test_durations_in_sheets_and_text():
    rows = [
        ["id", "wait", "at"],
        [1, dt.timedelta(hours=25.5), dt.time(7, 30)],
        [2, dt.timedelta(minutes=6), None],
    ]
    for data in (read_table(workbook(Data=rows)), read("id,wait,at\n1,25:30:00,07:30:00\n2,0:06:00,\n")):
        assert cells(data) == {"id": [1, 2], "wait": [25.5, 0.1], "at": [7.5, None]}
        assert data.units == {"wait": "hours", "at": "hours"}
    assert read("id,titre\n1,1:10\n2,1:40\n").kinds["titre"] == "factor"
    assert cells(read_table(pd.DataFrame({"t": [dt.time(7, 30), None]}).to_parquet())) == {"t": [7.5, None]}


def test_an_spss_portable_file(tmp_path):
    content = written(pyreadstat.write_por, pd.DataFrame({"X": [1.5, 5.7, 0.9], "G": [*"aba"]}), tmp_path)
    assert cells(read_table(content)) == {"X": [1.5, 5.7, 0.9], "G": [*"aba"]}


@pytest.mark.parametrize("version", [114, 118])
def test_a_stata_file_cut_within_its_labels_is_refused(version):
    frame = pd.DataFrame({"race": pd.Categorical([*"abc"]), "arm": pd.Categorical([*"xyx"])})
    whole = stata(frame, version=version)
    assert read_table(whole).notes == ()
    for lost in (1, 30, 90):
        with pytest.raises(CovaryError, match="cut short"):
            read_table(whole[:-lost])


def test_labels_that_a_stata_file_names_and_lacks_are_noted():
    whole = stata(pd.DataFrame({"race": pd.Categorical([*"abc"])}), version=114)
    assert "names value labels for race, but" in said(read_table(whole[: whole.rindex(b"race") - 4]))


def test_an_old_stata_file_does_not_state_its_encoding():
    frame = pd.DataFrame({"town": ["Brno", "Plzeò"]})
    assert "does not state its encoding" in said(read_table(stata(frame, version=114)))
    chosen = read_table(stata(frame, version=114), encoding="cp1250")
    assert (chosen["town"][2], chosen.notes) == ("Plzeň", ())
    assert read_table(stata(frame, version=118)).notes == ()


def test_advice_on_the_encoding_can_be_followed():
    content = stata(pd.DataFrame({"town": ["Kxln", "Bonn"]}), version=118).replace(b"Kxln", b"K\xf6ln")
    with pytest.raises(Misread, match="encoding") as refusal:
        read_table(content)
    assert refusal.value.decided.format == "stata"
    assert read_table(content, encoding="cp1252")["town"][1] == "Köln"


def test_other_objects_do_not_spoil_a_file():
    assert read_table(FILES / "workspace-with-model.RData").frame.shape == (6, 2)
    data = read_table(FILES / "binary-column.parquet")
    assert (cells(data), data.notes[0][:11]) == ({"y": [1, 2, 3]}, "Left out id")


@pytest.mark.parametrize("name", ["objects.RData", "objects-ascii.RData", "objects-native.rds"])
def test_a_data_frame_among_every_kind_of_r_object(name):
    """`tests/r/data.R` writes the files."""
    data = read_table(TESTS / "r" / name)
    assert cells(data) == {
        "n": [1, 2, 3],
        "sorted": [0.1, 2.5, 1e300],
        "spelled": ["7", "8", "9"],
        "text": ['größe "a"?', None, "b\\c"],
        "count": [None, -1, 5],
        "wait": [1.5, 30, None],
        "seen": [DAY("2024-01-31"), None, None],
    }
    assert data.units == {"wait": "minutes"}


def test_a_column_that_r_has_wrapped():
    data = read_table(TESTS / "r" / "wrapped.rds")
    assert (data.frame.shape, data["V1"].sum(), data.labels) == ((70, 70), 70 * 71 / 2, {"V1": "Number"})


@pytest.mark.parametrize("write", [csv_bytes, excel_bytes])
def test_text_survives_a_download(write):
    texts = ["-", "+", "++", "+/-", "-ve", "+ve", "=1+1", "@home", "'+a", "'tis"]
    frame = pd.DataFrame({"+ result": texts, "other": texts[::-1], "n": np.arange(10.0)})
    assert cells(read_table(io.BytesIO(write(frame)))) == frame.to_dict("list")
