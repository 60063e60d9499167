"""A CSV gives the clean file's log, or a message that names the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest

import swarmlens as sl
from swarmlens.trajectories import delimited

CLEAN = """game_id,round,move,x,side
1,1,none,1234.5,ally
1,2,NA,-0.25,ally
1,10,007,3,ally
2,1,none,,enemy
"""
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
ROLES = {"episode": "game_id", "time": "round", "action": "move", "state": "x", "labels": "side"}


@pytest.fixture
def read(tmp_path):
    def read(text, name="log.csv", **roles):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return sl.read_trajectories(tmp_path / name, **ROLES | roles)

    return read


@pytest.fixture
def column(read):
    """Read some cells, one to an episode, in a given role."""

    def column(cells, role="state", delimiter=";", **options):
        rows = [("g", "a", "c"), *((str(i), "go", cell) for i, cell in enumerate(cells))]
        roles = {"episode": "g", "action": "a", "time": None, "state": None, "labels": None}
        text = "\n".join(delimiter.join(row) for row in rows)
        return read(text, **roles | {role: "c"} | options).steps["c"].tolist()

    return column


def test_the_clean_file(read):
    steps = read(CLEAN).steps
    assert steps["move"].tolist() == ["none", "NA", "007", "none"]
    assert steps["round"].tolist() == [1, 2, 10, 1]
    np.testing.assert_array_equal(steps["x"], [1234.5, -0.25, 3, np.nan])


SPREADSHEETS = {
    "semicolons": CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",,", ",NA,").replace(",", " "),
    "aligned columns": "# " + CLEAN.replace(",,", ",?,").replace(",", " \t ").replace("\n", " \n "),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16, high byte first": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "grouped with points": EUROPEAN.replace("1234", "1.234"),
    "padded": CLEAN.replace(",,", ",NA,").replace(",", " \t ").replace("\n", "  \n  "),
    "grouped with spaces": EUROPEAN.replace("1234", "1\u202f234"),
    "grouped with commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "whole numbers with a point": CLEAN.replace("\n1,", "\n1.0,").replace("\n2,", "\n2.0,"),
    "true minus": CLEAN.replace("-", "−"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "title": 'Results, round\n"exported\ntoday",,,,\n\n' + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "headers retyped": CLEAN.replace("game_id,round,move", " Game ID ,ROUND,Move"),
    "padded cells": CLEAN.replace(",", " , "),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "R's missing number": CLEAN.replace("none,,", "none,NA,"),
    "everything": "\ufeffTitle;;;;\r\n;;;;\r\n"
    + EUROPEAN.replace("side", "Side").replace("\n", "\r\n"),
}


@pytest.mark.parametrize("text", SPREADSHEETS.values(), ids=SPREADSHEETS)
def test_spreadsheet_forms_give_the_clean_result(read, text):
    pd.testing.assert_frame_equal(read(text).steps, read(CLEAN).steps)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("-0.25", "-0,25"), "Line 3 has 6 cells and the header has 5"),
        (CLEAN.replace(",3,ally", ",3"), "Line 4 has 4 cells"),
        (CLEAN.replace("side", "x"), "Columns 4 and 5 are both called 'x'"),
        (CLEAN.replace("move", "act"), "no column 'move'.*'game_id', 'round', 'act', 'x', 'side'"),
        ("Title\n\n" + CLEAN.replace("\n1,10,007,3", "\n \n\n1,10,007,lost"), "'lost' in line 8"),
        (CLEAN.replace("1,10,", "1,2,"), "line 3 and line 4"),
        (CLEAN.replace("1,10,", "1,ten,"), "'ten' in line 4, which is not a time"),
        (CLEAN.replace("1,10,", ",10,"), "'game_id' is empty in line 4"),
        (CLEAN.replace("3,ally", '3,"ally'), "quote in line 4 swallows"),
        (CLEAN.replace("2,1,", "1.23457E+11,1,"), "a spreadsheet rounded"),
        (CLEAN + CLEAN, "header is repeated in line 6"),
        (CLEAN + "Total,14,,1237.25,\n", "'Total' in line 6, which looks like a total"),
        (CLEAN.replace("ally", "allié").encode("cp1252"), "not utf-8.*alli.*encoding='cp1252'"),
        (b"PK\x03\x04\x00\x00\xff", "is not text"),
        ("game_id,round,move,x,side\n1,1,a,1,s\n" + CLEAN, "repeated in line 3"),
        (CLEAN.splitlines()[0], "no rows"),
        (CLEAN.splitlines()[0] + "\n,,,,\n", "no rows"),
        ("", "no header"),
    ],
)
def test_the_cause_is_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_broken_workbooks_and_archives_are_named(read):
    with pytest.raises(ValueError, match=r"log\.xlsx is damaged"):
        read(CLEAN, "log.xlsx")
    with pytest.raises(ValueError, match="damaged"):
        read(gzip.compress(CLEAN.encode())[:-20], "log.csv.gz")


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1.234", "2.500"], {"delimiter": ","}, [1.234, 2.5]),
        (["1.234", "2.500"], {"decimal": ","}, [1234, 2500]),
        (["1,234", "2,500"], {"decimal": ","}, [1.234, 2.5]),
        (["1,234", "2,500"], {"decimal": "."}, [1234, 2500]),
        (["1,234", "0,5"], {}, [1.234, 0.5]),
        (["1,234", "1,234,567"], {}, [1234, 1234567]),
        (['"3,4"', '"3,40"'], {"delimiter": ",", "decimal": "."}, ["3,4", "3,40"]),
        (["1e-3", "+2", "-inf"], {}, [0.001, 2, -np.inf]),
        (["007", "7", "12"], {}, ["007", "7", "12"]),
        (["none", "NA", "up"], {}, ["none", "NA", "up"]),
        (["none", "1"], {"role": "action"}, ["none", "1"]),
        (["1/31/24 1:05 PM"], {"role": "time"}, [pd.Timestamp("2024-01-31 13:05")]),
        (["2", "9", "10", "J", "Q"], {}, ["2", "9", "10", "J", "Q"]),
        (["01.5", "2.5"], {}, [1.5, 2.5]),
        (["\xe9 a", "e\u0301\xa0a"], {"role": "action"}, ["\xe9 a"] * 2),
        (["3 Mar 2024"], {"role": "time"}, [pd.Timestamp("2024-03-03")]),
        (["TRUE", "false"], {}, [True, False]),
        (["1.1", "1.10"], {"role": "labels"}, ["1.1", "1.10"]),
        (["0,5", "0,25"], {"role": "labels"}, [0.5, 0.25]),
        (["9" * 20, "9" * 19 + "8"], {"role": "action"}, ["9" * 20, "9" * 19 + "8"]),
        (["007", "8"], {"role": "time"}, [7, 8]),
        (["9:05:00"], {"role": "time"}, [pd.Timedelta(hours=9, minutes=5)]),
        (["2024-01-02T03:00+02:00"], {"role": "time"}, [pd.Timestamp("2024-01-02 01:00")]),
        (["02.01.2024 9:30"], {"role": "time"}, [pd.Timestamp("2024-01-02 09:30")]),
        (["1/2/2024", "1/13/2024"], {"role": "time"}, [pd.Timestamp(2024, 1, d) for d in (2, 13)]),
    ],
)
def test_cells_are_read_as_meant(column, cells, options, expected):
    assert column(cells, **options) == expected


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["12", "1.234"], {}, "'1.234' in line 3, which reads in two ways"),
        (["1,234"], {"delimiter": "\t"}, "two ways"),
        (['"1,5"'], {"delimiter": ","}, "two ways"),
        (["1.5", "2.5", "3,5"], {}, "'3,5' in line 4 among numbers"),
        (["1", "2", "oops", "1"], {}, "'oops' in line 4 among numbers"),
        (["12%", "5%"], {}, "with a unit"),
        (["1.5 kg", "2.5 kg"], {}, "with a unit"),
        (["1.5 kg", "2 kg"], {}, "with a unit"),
        (["2 m/s²", "9,8 m/s²"], {}, "with a unit"),
        ([f"{n}ms" for n in range(30)], {}, "with a unit"),
        (["1.5\xa0lbs.", "02.5\xa0lbs."], {}, "with a unit"),
        (["₹1.50", "USD 2.50"], {}, "with a unit"),
        (["1.5", "2.25", "3,5", "4,25"], {"decimal": ","}, "among numbers"),
        (["(1.5)", "(2.5)", "3"], {}, "brackets"),
        (["1/2/2024", "3/4/2024"], {"role": "time"}, "day or month first"),
    ],
)
def test_doubtful_cells_are_refused(column, cells, options, message):
    with pytest.raises(ValueError, match=message):
        column(cells, **options)


@pytest.mark.parametrize(
    "cells", [["2 pair", "1 pair"], [n + s for n in "2345678" for s in "HSDC"]]
)
def test_names_that_start_with_a_number_are_categories(column, cells):
    assert list(column(cells)) == cells


@pytest.mark.parametrize("role", ["state", "action", "labels"])
@pytest.mark.parametrize("gap", ["NA", "#N/A", "nan", "NULL"])
def test_whole_numbers_with_one_gap_stay_numbers(column, role, gap):
    np.testing.assert_array_equal(column(["1", gap, "2"], role), [1, np.nan, 2])


def test_booleans_with_a_gap_are_numbers(column):
    np.testing.assert_array_equal(column(["TRUE", "NA", "FALSE", ""]), [1, np.nan, 0, np.nan])


def test_an_encoding_can_be_named(read):
    text = CLEAN.replace("ally", "allié €")
    assert read(text.encode("cp1252"), encoding="cp1252").labels["side"][0] == "allié €"
    with pytest.raises(ValueError, match="encoding is 'latin-99'"):
        read(text, encoding="latin-99")


@pytest.mark.parametrize("top", ["", "# a comment\n\n", "Game ID,Round,Move,X,Side\n"])
def test_a_file_with_no_header_is_given_names(read, top):
    header, rows = CLEAN.split("\n", 1)
    log = read(top + rows, names=header.split(","))
    pd.testing.assert_frame_equal(log.steps, read(CLEAN).steps)
    with pytest.raises(ValueError, match="has 5 cells, and names has 6"):
        read(top + rows, names=[*header.split(","), "more"])
    with pytest.raises(ValueError, match=r"no header.*names=\["):
        read(rows)


def test_ids_in_scientific_notation_are_whole_numbers(read):
    text = "   7.80e+02   1.2000000e+01  -8.45e+00\r\n   7.86e+02   1.2000000e+01   9.1e-01\r\n"
    roles = dict.fromkeys(ROLES) | {"agent": "id", "time": "frame", "position": "x"}
    log = read(text, "obsmat.txt", names=["frame", "id", "x"], **roles)
    assert log.steps[["id", "frame", "x"]].to_numpy().tolist() == [
        [12, 780, -8.45],
        [12, 786, 0.91],
    ]
    assert log.labels["id"].dtype == np.int64


def test_another_column_can_settle_the_decimal_mark(read):
    text = "game_id;round;move;x;side\n1;0,5;a;1.234;s\n1;1,5;b;12;s\n"
    assert read(text).steps["x"].tolist() == [1234, 12]


@pytest.mark.parametrize(
    ("late", "expected"), [("1,234.5", 1234.5), ("?", np.nan), ("", np.nan), ("−7", -7), ("7", 7)]
)
def test_a_late_cell_is_read_like_an_early_one(column, monkeypatch, late, expected):
    monkeypatch.setattr(delimited, "BLOCK", 64)
    early = [i / 16 + 1e-4 for i in range(200)]
    found = column([*map(str, early), *[late] * 40, "0.5"])
    np.testing.assert_array_equal(found, [*early, *[expected] * 40, 0.5])
    with pytest.raises(ValueError, match="'lost' in line 242"):
        column([*map(str, early), *[late] * 40, "lost"])


@pytest.mark.parametrize("gap", ["", "NA", "N/A", "null", "NaN", "#N/A"])
def test_a_gap_among_fractions_keeps_the_lines_counted(read, gap):
    text = f"game_id,round,move,x,side\n1,1,a,0.5,s\n,,\n1,2,a,{gap},s\n1,3,a,2,s\n"
    np.testing.assert_array_equal(read(text).steps["x"], [0.5, np.nan, 2])
    with pytest.raises(ValueError, match="line 5 and line 6"):
        read(text + "1,3,a,2,s\n")


def test_a_file_of_many_blocks_agrees_with_pandas(read, monkeypatch):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"game_id": np.arange(3000) // 7, "round": np.arange(3000) % 7})
    rows = rows.assign(
        move=rng.choice(["a,b", 'say "x"', "é", "two\nlines"], 3000),
        x=rng.normal(size=3000),
        side="s",
    )
    monkeypatch.setattr(delimited, "BLOCK", 4096)
    steps = read(rows.sample(frac=1, random_state=0).to_csv(index=False)).steps
    assert steps[list(rows)].to_numpy().tolist() == rows.to_numpy().tolist()
