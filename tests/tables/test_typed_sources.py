"""Frames, workbooks, Parquet and ARFF."""

import datetime
import sys
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

import treegen
from support.tables import EXAMPLES, contents, with_warnings
from treegen import TreegenError
from treegen.tables.scoring import read_rows, stream_rows
from treegen.tables.training import read_dataset

CREDIT = EXAMPLES / "credit_g.csv"
ARFF = """% A comment
@RELATION games
@ATTRIBUTE\t'the sky'\t{sunny, 'very cloudy', 雨}  % in this order
@attribute grade {3,1,2}
@attribute count integer
@attribute play {yes,no}
@data
sunny,1,2.5,no
% another
'very cloudy',?,?,yes
{0 雨, 2 7}
"""


def workbook(name="t.xlsx", **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


@pytest.mark.parametrize(
    ("cells", "options", "categories", "column"),
    [
        ([True, False, True], {}, (False, True), [1, 0, 1]),
        ([True, None, False], {}, (False, True), [1, -1, 0]),
        (["7", "", "007"], {}, ("007", "7"), [1, -1, 0]),
        (["?", " a", "NA"], {}, (" a", "?", "NA"), [1, 0, 2]),
        (["?", "a", "b"], {"na": "?"}, ("a", "b"), [-1, 0, 1]),
        (
            pd.Categorical(["hi", None, "lo"], ["lo", "mid", "hi"]),
            {},
            ("lo", "mid", "hi"),
            [2, -1, 0],
        ),
        (pd.cut([1, 5, 1], [0, 2, 9]), {}, ("(0, 2]", "(2, 9]"), [0, 1, 0]),
        ([10.0, np.nan, 2.0], {"categorical": ["x"]}, (2, 10), [1, -1, 0]),
        ([0.5, 2.0, 0.5], {"categorical": ["x"]}, ("0.5", "2.0"), [0, 1, 0]),
        ([2**53 + 1, 2**53, 1], {"categorical": "x"}, ("1", f"{2**53}", f"{2**53 + 1}"), [2, 1, 0]),
        (["a", 1, "a"], {"categorical": ["x"]}, ("1", "a"), [1, 0, 1]),
        (pd.array([1, None, 3], "Int64"), {}, None, [1, np.nan, 3]),
        ([Decimal("0.1"), None, 3], {}, None, [0.1, np.nan, 3]),
    ],
)
def test_a_frames_column_keeps_its_type_and_the_model_reads_it_alike(
    cells, options, categories, column
):
    frame = pd.DataFrame({"x": cells, "y": ["a", "b", "c"]})
    dataset = read_dataset(frame, **options)
    assert repr(dataset.features[0].categories) == repr(categories)
    np.testing.assert_array_equal(dataset.columns[0], column)
    model = treegen.train(frame, **options)
    rows = read_rows(model, frame, na=options.get("na")).rows[:, 0]
    if categories:
        rows = model.features[0].positions(rows)
        column = [len(categories) + 1 if code < 0 else code for code in column]
    np.testing.assert_array_equal(rows, column)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_frame_of_floats_is_not_copied(dtype):
    table = np.random.default_rng(0).random((50, 3)).astype(dtype)
    dataset = read_dataset(pd.DataFrame(table, copy=False))
    assert all(np.shares_memory(column, table) for column in dataset.columns)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"x": [1, "oops"], "y": [0, 1]}), "row 2: 'oops' is not a number"),
        (pd.DataFrame({"x": [[1], [2]], "y": [0, 1]}), "not numbers or text"),
        (pd.DataFrame({"x": [1j, 2j], "y": [0, 1]}), "complex"),
        (pd.DataFrame([[1, 2, 0]], columns=["x", "x", "y"]), "both named 'x'"),
        (pd.DataFrame({"x": [], "y": []}), "no rows"),
        (pd.DataFrame(), "no columns"),
        (42, "a frame or a path"),
    ],
)
def test_a_frame_that_cannot_be_learnt_from_is_refused(data, message):
    with pytest.raises(TreegenError, match=message):
        read_dataset(data)


def test_weights_follow_the_rows_that_stay():
    frame = pd.DataFrame({"x": list("pqr"), "y": [0, None, 1], "w": [2, None, 0.5]})
    dataset, _ = with_warnings(read_dataset, frame, weight="w")
    assert dataset.weights.tolist() == [2, 0.5]
    assert (dataset.features[0].categories, dataset.classes) == (("p", "r"), (0, 1))


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_a_table_that_pandas_saved_reads_as_its_csv(tmp_path, suffix):
    path, frame = tmp_path / f"credit.{suffix}", pd.read_csv(CREDIT)
    frame.index = frame.index[::-1].tolist()
    frame.to_parquet(path) if suffix == "parquet" else frame.to_excel(path)
    assert contents(path) == contents(CREDIT)
    model = treegen.train(CREDIT, max_depth=2)
    np.testing.assert_array_equal(read_rows(model, path).rows, read_rows(model, CREDIT).rows)


def test_parquet_carries_large_identifiers_exactly(tmp_path):
    frame = pd.DataFrame({"id": pd.array([2**60 + 1, None], "Int64"), "x": [1, 2], "y": [0, 1]})
    frame.to_parquet(tmp_path / "t.parquet")
    [cases] = stream_rows(treegen.train(frame, ignore=["id"]), tmp_path / "t.parquet", carry=["id"])
    assert cases.carried == ([str(2**60 + 1), ""],)


def test_a_sheet_reads_as_it_shows(saved):
    rows = [
        [None, "Report"],
        [],
        [None, "size", "ok", "code", "y"],
        [None, 1.234, True, "007", "a"],
        [None, "2,5", False, "B", "b"],
        [None, None, False, "C", "b"],
    ]
    book = workbook(Notes=[["Made by Ann"]], Data=rows)
    text = "size,ok,code,y\n1.234,TRUE,007,a\n2.5,FALSE,B,b\n,FALSE,C,b\n"
    assert contents(book) == contents(saved(text))


def test_the_sheet_is_chosen_by_name_or_number(saved):
    book = workbook(One=[["a", "y"], [1, "u"]], Two=[["b", "z"], [1, "u"]])
    dataset, said = with_warnings(read_dataset, book)
    assert (dataset.target, "--sheet" in said) == ("y", True)
    assert read_dataset(book, sheet="Two").target == read_dataset(book, sheet=2).target == "z"
    with pytest.raises(TreegenError, match="The sheets are 'One', 'Two'"):
        read_dataset(book, sheet="Three")


def test_a_sheets_errors_and_dates_are_named(saved):
    with pytest.raises(TreegenError, match=r"t\.xlsx:3:1: '#DIV/0!'"):
        read_dataset(workbook(Data=[["a", "y"], [1, "u"], ["#DIV/0!", "v"]]))
    book = workbook(Data=[["day", "y"], [datetime.date(2024, 1, 31), "u"]])
    assert "dates, such as '2024-01-31'" in with_warnings(read_dataset, book)[1]


def test_a_small_workbook_does_not_expand_without_bound(saved, monkeypatch):
    monkeypatch.setattr("treegen.tables.workbook.MAX_WORKBOOK_EXPANSION", 2)
    book = workbook(Data=[{1: "a", 16_384: "y"}, *([row] for row in range(100))])
    with pytest.raises(TreegenError, match=r"t\.xlsx:13: the sheet's text, for a file this small"):
        read_dataset(book)


def test_arff_reads_a_date_as_text_and_a_name_as_a_name(saved):
    text = "@relation r\n@attribute at date 'y M'\n@attribute date {a,b}\n@data\n'2024 1',b\n"
    dataset = read_dataset(saved(text, "t.arff"))
    assert (dataset.features[0].categories, dataset.classes) == (("2024 1",), ("a", "b"))


def test_arff_keeps_its_declared_types_and_order(saved):
    features, columns, _, classes, answers = contents(saved(ARFF, "t.arff"))
    assert [(each.name, each.categories) for each in features] == [
        ("the sky", ("sunny", "very cloudy", "雨")),
        ("grade", (3, 1, 2)),
        ("count", None),
    ]
    assert columns == [["0", "1", "2"], ["1", "-1", "0"], ["2.5", "nan", "7.0"]]
    assert (classes, answers) == (("yes", "no"), [1, 0, 0])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sunny,1,", "foggy,1,", ":8: a value is not in its attribute's list"),
        ("2.5", "many", ":8: a numeric attribute has a value that is not a number"),
        (",?,yes", ",yes", ":10: this row does not have one value for each"),
        ("2.5,no", "2.5,no,{2}", ":8: this row ends in a weight"),
        ("integer", "relational", ":5: the type must be"),
    ],
)
def test_a_fault_in_arff_is_named_by_line(saved, old, new, message):
    with pytest.raises(TreegenError, match=message):
        read_dataset(saved(ARFF.replace(old, new), "t.arff"))


@pytest.mark.parametrize(
    ("name", "module", "package"),
    [
        ("t.xlsx", "openpyxl", "openpyxl"),
        ("t.arff", "arff", "liac-arff"),
    ],
)
def test_an_absent_library_is_named(saved, monkeypatch, name, module, package):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(TreegenError, match=f"pip install {package}"):
        read_dataset(saved("", name))


def test_arff_values_may_be_parted_by_tabs(saved):
    tabbed = ARFF.replace("sunny,1,2.5,no", "sunny\t1 \t2.5,\tno").replace("',?,?,", "'\t?\t?\t")
    assert contents(saved(tabbed, "tabs.arff")) == contents(saved(ARFF, "t.arff"))


@pytest.mark.parametrize("drop", [True, False])
@pytest.mark.parametrize("keys", [pd.RangeIndex(10, 25, 3), pd.Index([1, 4, 9, 16, 25])])
def test_a_named_index_is_one_column_of_a_parquet_file(saved, monkeypatch, keys, drop):
    monkeypatch.setattr("treegen.tables.frames._BLOCK_ROWS", 2)
    frame = pd.DataFrame({"x": 1.5, "y": list("ababa")}, keys.rename("key"))
    if not drop:
        frame.insert(0, "key", keys)
    frame.to_parquet("t.parquet")
    assert contents("t.parquet")[1][0] == [repr(float(key)) for key in keys]
    blocks = stream_rows(treegen.train(frame[["x", "y"]]), "t.parquet", carry=["key"])
    assert [key for cases in blocks for key in cases.carried[0]] == list(map(str, keys))


def test_a_folder_of_parquet_files_is_named_as_that(tmp_path):
    (tmp_path / "t.parquet").mkdir()
    with pytest.raises(TreegenError, match="a folder of Parquet files"):
        read_dataset(tmp_path / "t.parquet")


def test_a_formula_without_its_value_is_refused_where_it_is_needed(saved):
    book = workbook(Data=[["a", "b", "y"], [1, 2, "u"], [3, "=20+30", "v"]])
    with pytest.raises(TreegenError, match=r"t\.xlsx:3:2: this formula was saved without"):
        read_dataset(book)
    assert read_dataset(book, ignore="b").columns[0].tolist() == [1, 3]


def test_merged_cells_share_their_value(saved):
    rows = [["Sales"], ["shop", "a", "b", "y"], ["P", 1, 2, "u"], [None, 3, None, "v"], ["Q", 5, 6]]
    book = openpyxl.load_workbook(workbook(Data=rows))
    for span in ("A1:D1", "A3:A4", "B4:C4", "D4:D5"):
        book.active.merge_cells(span)
    book.save("t.xlsx")
    assert contents("t.xlsx") == contents(saved("shop,a,b,y\nP,1,2,u\nP,3,3,v\nQ,5,6,v\n"))


def test_a_sheets_own_numbers_do_not_depend_on_the_decimal_mark(saved):
    book = workbook(Data=[["a", "y"], [1.234, "u"], ["12.500", "v"]])
    assert read_dataset(book, decimal=",").columns[0].tolist() == [1.234, 12500]
