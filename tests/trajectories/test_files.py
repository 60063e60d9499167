"""Workbooks, JSON Lines, and logs that are spread over many files."""

import datetime
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

import swarmlens as sl
from swarmlens.trajectories import formats

ROWS = pd.DataFrame(
    {
        "game": [1, 1, 2, 2],
        "t": [0, 1, 0, 1],
        "move": ["none", "007", "NA", "é"],
        "x": [1.234, None, 2.5, 1e-9],
        "side": list("aabb"),
    }
)
ROLES = {"episode": "game", "time": "t", "action": "move", "state": "x", "labels": "side"}


def assert_reads_as_the_frame(source, **options):
    found, expected = (sl.read_trajectories(s, **ROLES | options) for s in (source, ROWS))
    pd.testing.assert_frame_equal(found.steps, expected.steps)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def cells(frame):
    return [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_workbook_with_notes_and_a_title(tmp_path, decimal):
    path = workbook(tmp_path / "a.xlsx", notes=[["game"]], log=[[], ["Title"], [], *cells(ROWS)])
    assert_reads_as_the_frame(path, decimal=decimal)


def test_a_workbooks_clock_times_and_errors(tmp_path):
    rows = cells(ROWS.assign(t=[datetime.time(9, m) for m in (10, 9, 1, 2)]))
    log = sl.read_trajectories(workbook(tmp_path / "a.xlsx", log=rows), **ROLES)
    assert log.steps["move"].tolist() == ["007", "none", "NA", "é"]
    with pytest.raises(ValueError, match="sheets 'may', 'june' all have"):
        sl.read_trajectories(workbook(tmp_path / "a.xlsx", may=rows, june=rows), **ROLES)
    with pytest.raises(ValueError, match="line 4 and line 7"):
        sl.read_trajectories(workbook(tmp_path / "a.xlsx", log=[[], *rows, rows[2]]), **ROLES)


@pytest.mark.parametrize("name", ["log.jsonl", "log.ndjson.gz"])
def test_json_lines(tmp_path, name):
    ROWS.to_json(tmp_path / name, orient="records", lines=True)
    assert_reads_as_the_frame(tmp_path / name)


def test_json_keeps_long_ids_mixed_values_and_late_keys(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "BATCH", 2)
    records = [{"g": 10**16 + i, "a": [1, "pass"][i % 2]} for i in range(5)]
    records[3] |= {"x": [4, True]}
    write(tmp_path, {"log.jsonl": "\n\n".join(map(json.dumps, records))})
    log = sl.read_trajectories(tmp_path / "log.jsonl", episode="g", action="a", state="x")
    assert (len(log), list(log.actions)) == (5, ["1", "pass"])
    np.testing.assert_array_equal(log.steps["x_0"], [np.nan] * 3 + [4, np.nan])
    write(tmp_path, {"log.jsonl": '{"g": 1, "a": 1}\n\n{"g": 1, "a'})
    with pytest.raises(ValueError, match="Line 3 is not a JSON object"):
        sl.read_trajectories(tmp_path / "log.jsonl", episode="g", action="a")


@pytest.mark.parametrize("source", ["", "**/*.csv*", "[ab]/?.csv*"])
def test_a_folder_or_glob_whose_files_differ_in_form(tmp_path, source):
    write(tmp_path, {"a/3.csv": "game,t,move,x,side\n", "b/README.md": "Notes", "b/.1.csv": ""})
    ROWS[:3].to_csv(tmp_path / "a/1.csv.gz")
    ROWS[3:][ROWS.columns[::-1]].to_csv(tmp_path / "b/2.csv", sep=";")
    assert_reads_as_the_frame(tmp_path / source)


def test_parquet_files_in_partitions(tmp_path):
    ROWS.to_parquet(tmp_path, partition_cols=["side"])
    assert_reads_as_the_frame(tmp_path / "side={side}/*.parquet")


TRACKS = {"walk/1.csv": "t,x\n0,1\n1,2\n", "walk/007.csv": "t,x\n0,3\n", "run/1.csv": "t,x\n0,4\n"}


@pytest.mark.parametrize("episode", [None, "id", ["kind", "id"]])
def test_a_patterns_fields_become_columns(tmp_path, episode):
    write(tmp_path, TRACKS)
    roles = {"episode": episode, "time": "t", "position": "x", "labels": "kind"}
    log = sl.read_trajectories(tmp_path / "{kind}/{id}.csv", **roles)
    assert log.labels.to_numpy().tolist() == [["run", "1"], ["walk", "007"], ["walk", "1"]]
    assert (log.episode, log.steps["x"].tolist()) == (("kind", "id"), [4, 3, 1, 2])


@pytest.mark.parametrize(
    ("source", "roles", "episodes"),
    [
        ("", {}, [["run/1.csv"], ["walk/007.csv"], ["walk/1.csv"]]),
        ("{kind}/1.csv", {"labels": "kind"}, [["run/1.csv"], ["walk/1.csv"]]),
        ("{scene}/{who}.csv", {"agent": "who"}, [["run"], ["walk"], ["walk"]]),
        ("walk/{who}.csv", {"agent": "who", "time": "t"}, [[0], [0]]),
    ],
)
def test_paths_tell_episodes_apart(tmp_path, source, roles, episodes):
    write(tmp_path, TRACKS)
    log = sl.read_trajectories(tmp_path / source, position="x", **roles)
    assert log.labels[list(log.episode)].to_numpy().tolist() == episodes


@pytest.mark.parametrize(
    ("more", "source", "roles", "message"),
    [
        ({}, "*/{id}.csv", {"episode": "id"}, r"line 2 of .*run.1.csv.*line 2 of .*walk.1.csv"),
        ({}, "*/{id}.csv", {"episode": "id", "time": None}, "name the time"),
        ({}, "{kind}/{id}.csv", {"agent": "id", "labels": "kind"}, "name it in episode"),
        ({}, "*/{id}.csv", {"agent": "id"}, "name it in episode"),
        ({}, "*/*.tsv", {}, "no file"),
        ({"a_b_1.csv": ""}, "{kind}_{id}.csv", {}, r"as \('a_b', '1'\) and as \('a', 'b_1'\)"),
        ({"run/2.csv": "t,y\n0,1\n"}, "", {}, r"2.csv: There is no column 'x'"),
        ({"run/2.csv": "t,x\n\n0,oops\n"}, "", {}, r"'oops' in line 3 of .*2.csv"),
        ({"empty/notes.md": ""}, "empty", {}, "no table in"),
    ],
)
def test_the_file_at_fault_is_named(tmp_path, more, source, roles, message):
    write(tmp_path, TRACKS | more)
    with pytest.raises(ValueError, match=message):
        sl.read_trajectories(tmp_path / source, **{"time": "t", "position": "x"} | roles)


def test_a_path_that_exists_is_no_pattern(tmp_path):
    (tmp_path / "[old] {a}").mkdir()
    ROWS.to_csv(tmp_path / "[old] {a}/log.csv")
    assert_reads_as_the_frame(tmp_path / "[old] {a}/log.csv")
    assert_reads_as_the_frame(tmp_path / "[old] {a}")


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("t,x\n0,1.125\n1,2.375\n", "the files differ in format"),
        ("t\tx\n0\t1.125\n1\t2.375\n", "the files differ in format"),
        ("t;x\n0;1.125\n1;2.250\n", "reads in two ways"),
        ("t;x\n0;1.5\n1;2.25\n", "reads in two ways"),
    ],
)
def test_one_files_decimal_comma_does_not_rescale_another(tmp_path, other, message):
    write(tmp_path, {"a.csv": "t;x\n0;1,5\n1;2,25\n", "b.csv": other})
    with pytest.raises(ValueError, match=message):
        sl.read_trajectories(tmp_path, time="t", state="x")


def test_a_whole_action_is_one_action_with_or_without_its_point(tmp_path):
    write(tmp_path, {"a.csv": "t,move\n0,1\n1,2\n", "b.csv": "t,move\n0,1.0\n1,2.0\n2,\n"})
    assert sl.read_trajectories(tmp_path, time="t", action="move").actions.tolist() == [1, 2]


def test_files_that_only_a_wildcard_parts_are_not_merged_unasked(tmp_path):
    write(tmp_path, {"walk/1.csv": "t,x\n0,0\n1,1\n", "run/1.csv": "t,x\n5,0\n6,3\n"})
    with pytest.raises(ValueError, match="make the wildcard a field"):
        sl.read_trajectories(tmp_path / "*/{id}.csv", time="t", state="x")
    assert len(sl.read_trajectories(tmp_path / "{kind}/{id}.csv", time="t", state="x")) == 2
    assert (
        len(sl.read_trajectories(tmp_path / "*/{id}.csv", episode="id", time="t", state="x")) == 1
    )


def test_a_workbooks_durations_past_a_day_are_seconds(tmp_path):
    rows = [["t", "x"], *([datetime.timedelta(hours=23 + i), i] for i in range(3))]
    log = sl.read_trajectories(workbook(tmp_path / "a.xlsx", log=rows), time="t", state="x")
    assert log.steps["t"].tolist() == [82_800, 86_400, 90_000]
