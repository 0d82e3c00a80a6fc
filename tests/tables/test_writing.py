"""`predict -o`."""

import csv
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest
from openpyxl.utils.escape import unescape

from support.commands import run
from treegen.tables.writing import Column, write_table

TREE = """format 1
feature x: number
target y: {"=no", "007"}
tree:
    if x > 5:
        return "007"
    return "=no" {"=no": 6, "007": 1}
"""
TEXTS = ["007", "=1+1", "+A1", "#N/A", "1e5", "TRUE", " pad ", "a\nb", "bell\a", "_x0041_", "好"]
SUFFIXES = [".csv", ".xlsx", ".parquet"]


@pytest.fixture
def job(saved):
    with Path(saved("", "rows.csv")).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(
            [["x", "=id"], *([1, text] for text in TEXTS)]
        )
    return ["predict", saved(TREE, "m.tree"), "rows.csv", "--id", "=id"]


def test_csv_is_what_would_be_printed(job):
    run(*job, "-o", "new/out.csv")
    assert Path("new/out.csv").read_bytes() == run(*job).stdout_bytes


def test_csv_says_so_if_it_had_to_mark_a_text(tmp_path, recwarn):
    path = tmp_path / "out.csv"
    write_table(path, [[Column("prediction", str, ["007", "-5", "+ve"])]], [], force=False)
    assert path.read_text().split() == ["prediction", "007", "-5", "+ve"]
    assert not recwarn
    write_table(path, [[Column("prediction", str, ["a", "=1+1"])]], [], force=False)
    assert path.read_text().split() == ["prediction", "a", "'=1+1"]
    assert "Write .xlsx or .parquet" in str(recwarn.pop().message)


def test_a_workbook_has_typed_cells_and_every_digit(job):
    run(*job, "--proba", "-o", "out.xlsx")
    header, *rows = openpyxl.load_workbook("out.xlsx").active.rows
    assert [(cell.value, cell.data_type) for cell in header[-1:]] == [("=id", "s")]
    assert {tuple(cell.data_type for cell in row) for row in rows} == {("s", "n", "n", "s")}
    assert [cell.value for cell in rows[0]] == ["=no", 6 / 7, 1 / 7, "007"]
    assert [unescape(row[-1].value) for row in rows] == TEXTS


def test_parquet_has_typed_columns(job):
    run(*job, "--proba", "-o", "out.parquet")
    columns = pq.read_table("out.parquet").to_pydict()
    assert columns.pop("=id") == TEXTS
    assert [values[0] for values in columns.values()] == ["=no", 6 / 7, 1 / 7]
    assert "two columns" in run(*job, "--id", "=id", "-o", "out.parquet", status=2).stderr


def test_blocks_follow_each_other_and_labels_keep_their_type(tmp_path):
    blocks = [[Column("n", int, [n]), Column("b", bool, [n > 1])] for n in (1, 2**60)]
    for suffix in SUFFIXES:
        write_table(tmp_path / f"out{suffix}", blocks, [], force=False)
    assert (tmp_path / "out.csv").read_text() == f"n,b\n1,false\n{2**60},true\n"
    columns = pq.read_table(tmp_path / "out.parquet").to_pydict()
    assert columns == {"n": [1, 2**60], "b": [False, True]}
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)
    assert rows == [("n", "b"), (1, False), (str(2**60), True)]  # Excel would round the number


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_only_its_own_output_is_replaced_freely(job, suffix, tmp_path, monkeypatch):
    out, copy = Path(f"out{suffix}"), Path(f"out{suffix}.bak")
    run(*job, "-o", out)
    run(*job, "--proba", "-o", out)
    assert not copy.exists()

    earlier = out.read_bytes()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another machine"))
    run(*job, "-o", out)
    assert copy.read_bytes() == earlier

    out.write_text("my notes")
    assert "did not write" in run(*job, "-o", out, status=2).stderr
    assert out.read_text() == "my notes"
    run(*job, "-o", out, "--force")
    assert Path(f"{out}.2.bak").read_text() == "my notes"


def test_the_input_is_not_replaced(job):
    assert "also an input" in run(*job, "-o", "rows.csv", status=2).stderr
    assert ".parquet" in run(*job, "-o", "out.txt", status=2).stderr


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failure_leaves_the_old_file(job, suffix):
    run(*job, "-o", f"out{suffix}")
    Path("rows.csv").write_text("x,=id\nmany,1\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    run(*job, "-o", f"out{suffix}", status=2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_text_too_long_for_excel_is_not_cut(job):
    Path("rows.csv").write_text("x,=id\n1," + "a" * 40_000)
    assert "32,767" in run(*job, "-o", "out.xlsx", status=2).stderr
