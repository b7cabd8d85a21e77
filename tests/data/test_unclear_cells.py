"""Cells that can be read in more than one way: which raise a question, and how it is answered."""

import datetime as dt

import pytest

from engine.analysis import Analysis
from engine.data.doubts import doubts
from engine.prepare import apply_steps
from engine.project import open_project, save_project
from tests.data.making import cells, read, said


@pytest.mark.parametrize(
    ("text", "label", "expected"),
    [
        ("id\tx\ty\n1\t1,250\t3,000\n2\tNA\t7\n3\t2,125\t8\n", "It means 1250", [1250, None, 2125]),
        ("id;x\n1;1.250\n2;2.125\n", "It means 1.250", [1.25, 2.125]),
        (
            "id;x\n" + "".join(f"{n};{n}.250\n" for n in range(1, 10)) + "10;<5\n",
            "It means 1250",
            [*(f"{n}250" for n in range(1, 10)), "<5"],
        ),
        ("id,x\n1,12\n2,05\n3,7\n4,12\n", "Read as numbers", [12, 5, 7, 12]),
        ("id,x\n1,12\n2,05\n3,17\n4,31\n", "Read as numbers", [12, 5, 17, 31]),
        (
            "id,x\n1,01/02/2024\n2,03/04/2024\n",
            "1 February",
            [dt.datetime(2024, 2, 1), dt.datetime(2024, 4, 3)],
        ),
    ],
)
def test_a_project_can_answer_the_readers_questions_without_the_file(text, label, expected):
    data = open_project(save_project(read(text), Analysis())).data
    assert data.kinds["x"] == "text"
    (doubt,) = doubts(data)
    (answer,) = (each for each in doubt.fixes if label in each.label)
    answered = apply_steps(data, answer.steps)
    assert cells(answered)["x"] == expected
    assert ["<5" in each for each in doubts(answered)] == [True] * ("<5" in text)


def test_codes_with_leading_zeros_raise_no_question():
    data = read("id,site,zip\n" + "".join(f"{n:03},{n % 12 + 1:02},{n * 731:05}\n" for n in range(1, 131)))
    assert doubts(data) == ()
    assert "Leading zeros or very long numbers kept id, site and zip from" in said(data)


def test_decimals_beside_an_odd_cell_are_not_asked_about_again():
    assert [doubt[:15] for doubt in doubts(read("id,x\n1,1.708\n2,2.125\n3,<1\n"))] == ["x holds numbers"]


def test_negative_numbers_as_accountants_write_them():
    for spelled in ("(1.5)\n(2.25)\n3", "1.5-\n2.25-\n3"):
        assert cells(read(f"x\n{spelled}\n")) == {"x": [-1.5, -2.25, 3]}
    assert read("x\n0-\n20-\n40\n").kinds["x"] != "numeric"
