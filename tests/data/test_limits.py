"""Limits hold before memory is spent, and no file ends the process that reads it."""

import gzip
import struct
from contextlib import closing

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from engine.data import labelled, limits
from engine.data.isolation import ENDED, Failure, Worker
from engine.data.options import Misread
from engine.data.read import read_file, read_table
from engine.errors import CovaryError
from tests.data.making import FILES, cells, ods, read, said, saved, workbook

TABLE = [["x", "y"], [1, 2], [3, 4]]
STRAY = {"A1": "a", "B1": "b", "A2": 1, "B2": 2, "CQ1048576": "x"}


@pytest.mark.parametrize("encoding", [{}, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}])
def test_repeated_text_in_parquet_is_measured_first(encoding, monkeypatch):
    table = pa.table({"s": ["x" * 1000] * 2000})
    content = saved(lambda file: pq.write_table(table, file, **encoding))
    assert len(content) < 10_000
    assert len(read_table(content).frame) == 2000
    monkeypatch.setattr(limits, "MAX_BYTES", 2**20)
    with pytest.raises(CovaryError, match="Unpacked, the file is larger"):
        read_table(content)


def test_an_r_file_is_refused_at_the_length_of_its_first_column():
    """The file stops there, so reading on would call it damaged."""
    start = b"X\n" + struct.pack(">7i", 2, 0, 0, 19 | 256 | 512, 2, 16, limits.MAX_ROWS + 1)
    with pytest.raises(CovaryError, match="5,000,001 rows"):
        read_table(gzip.compress(start))


def test_a_stray_cell_is_named():
    with pytest.raises(CovaryError, match="“Sheet1” has a stray cell at CQ1048576"):
        read_table(FILES / "stray-cell.xlsx")


def test_a_stray_cell_on_another_sheet_refuses_nothing():
    assert cells(read_table(workbook(Data=TABLE, Scratch=STRAY))) == {"x": [1, 3], "y": [2, 4]}
    data = read_table(workbook(Scratch=STRAY, Data=TABLE))
    assert data.columns() == ["x", "y"]
    assert "CQ1048576" in said(data)


def test_a_refused_workbook_offers_its_other_sheets():
    with pytest.raises(Misread, match="stray cell") as refusal:
        read_table(workbook(Data=STRAY, Codebook=TABLE))
    assert refusal.value.decided.sheets == ("Data", "Codebook")


def test_a_stray_cell_that_costs_little_is_set_aside():
    data = read_table(workbook(Data={"A1": "a", "B1": "b", "A2": 1, "B2": 2, "A3": 3, "B3": 4, "E20000": 7}))
    assert cells(data) == {"a": [1, 3], "b": [2, 4]}


def test_a_sheet_that_exhausts_the_memory_ends_only_its_own_read(monkeypatch):
    monkeypatch.setattr("engine.data.workbook._BASE_MEMORY", 2**27)
    cell = '<t:table-cell office:value-type="float" office:value="1" t:number-columns-repeated="90"/>'
    with pytest.raises(CovaryError, match="needs too much memory"):
        read_table(ods(f'<t:table-row t:number-rows-repeated="1000000">{cell}</t:table-row>'))


def test_an_oversized_sheet_of_an_opendocument_file_is_passed_over(monkeypatch):
    monkeypatch.setattr("engine.data.workbook._BASE_MEMORY", 2**27)
    cell = '<t:table-cell office:value-type="float" office:value="1" t:number-columns-repeated="{}"/>'
    huge = f'<t:table-row t:number-rows-repeated="1000000">{cell.format(90)}</t:table-row>'
    small = f'<t:table-row t:number-rows-repeated="3">{cell.format(2)}</t:table-row>'
    reading = read_file(ods(f'{huge}</t:table><t:table t:name="R &amp; D">{small}'))
    assert (reading.decided.options.sheet, reading.data.frame.shape) == ("R & D", (3, 2))
    assert "“S” needs too much memory" in said(reading.data)


def test_a_worker_starts_again_after_a_crash():
    with closing(Worker(workbook(Scratch=STRAY, Data=TABLE), 2**29)) as worker:
        with pytest.raises(Failure) as failure:
            worker.ask("shape", "Scratch")
        assert failure.value.kind == ENDED
        assert worker.ask("shape", "Data") == (3, 2)


def test_a_file_that_crashes_readstat_is_refused():
    whole = (FILES / "durations-and-labels.sav").read_bytes()
    with pytest.raises(CovaryError, match="damaged"):
        read_table(whole[:952] + b"\0" + whole[953:])


@pytest.mark.parametrize("rows", [6, 7])
def test_a_labelled_file_is_read_in_parts(rows, monkeypatch, tmp_path):
    monkeypatch.setattr(labelled, "_CELLS_AT_ONCE", 6)
    frame = pd.DataFrame({"X": np.arange(rows) + 0.5, "G": [*"abcdefg"][:rows]})
    for write in (pyreadstat.write_dta, pyreadstat.write_sav, pyreadstat.write_xport):
        write(frame, tmp_path / "file")
        assert cells(read_table(tmp_path / "file")) == frame.to_dict("list")


def test_one_long_row_does_not_widen_a_long_file():
    with pytest.raises(Misread, match="A row has 4,001 cells"):
        read("a,b\n" + "1,2\n" * 5000 + "," * 4000 + "\n")


def test_a_lack_of_memory_is_a_refusal(monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr("engine.data.read.build_dataset", exhausted)
    with pytest.raises(CovaryError, match="not enough free memory"):
        read_file(b"x\n1\n")
