"""Every way into a model reads a row alike."""

import csv
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import treegen
from support.cells import CASES, ERROR, KINDS, UNSEEN, model_of, outcomes_of
from support.commands import run
from support.tables import with_warnings
from support.texts import parse_model
from treegen import TreegenError
from treegen.tables.scoring import read_rows


def outcome_of(categories, leaf_of, *arguments):
    try:
        leaf, warned = with_warnings(leaf_of, *arguments)
    except TreegenError:
        return ERROR
    outcome = outcomes_of(categories)[int(np.ravel(leaf)[0])]
    assert ("unseen category" in warned) == (outcome == UNSEEN)
    return outcome


@pytest.mark.parametrize("categories", KINDS)
def test_the_table_of_cells(categories, tmp_path):
    model = model_of(categories)

    def through_a_file(cell):
        with (tmp_path / "t.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, quoting=csv.QUOTE_ALL).writerows([["id", "x"], [1, cell]])
        return model.predict(read_rows(model, tmp_path / "t.csv", decimal=".").rows)

    by_name = [
        lambda cell: model.predict({"x": cell}),
        lambda cell: model.predict([{"x": cell}]),
        lambda cell: model.predict({"x": [cell]}),
        lambda cell: model.predict(pd.DataFrame({"x": [cell]})),
        lambda cell: model.predict(read_rows(model, pd.DataFrame({"x": [cell]})).rows),
    ]
    for case in (each for each in CASES if each.categories == categories):
        # A file's numbers may be in the digits of another script.
        is_for_files = isinstance(case.cell, str) and bool(categories or case.cell.isascii())
        for read in by_name + [through_a_file] * is_for_files:
            assert outcome_of(categories, read, case.cell) == case.by_name, case
        tables = [[[case.cell]], np.array([[case.cell]], object)]
        for table in tables + [np.array([[case.cell]])] * isinstance(case.cell, int | str):
            assert outcome_of(categories, model.predict, table) == case.by_position, case


def test_an_array_of_floats_holds_positions():
    rows = np.array([[0.0], [2.0], [4.0]])
    for table in (rows, list(rows), np.ma.masked_array(rows)):
        assert model_of(("2", "3", "4")).predict(table).tolist() == [1, 3, 4]


def test_times_bins_and_mixed_categories_are_named_by_their_text():
    days = pd.DataFrame({"x": pd.to_datetime(["2024-01-02", None, "2024-01-01"])})
    for table in (days, days.to_records(), days.to_dict("records"), days.to_numpy()):
        assert model_of(("2024-01-01", "2024-01-02")).predict(table).tolist() == [2, 0, 1]
    bins = pd.DataFrame({"x": pd.cut([8, 1], [0, 5, 10])})
    assert model_of(("(0, 5]", "(5, 10]")).predict(bins).tolist() == [2, 1]
    mixed = pd.DataFrame({"x": pd.Categorical(["more", 1])})
    assert model_of(("1", "more")).predict(mixed).tolist() == [2, 1]


TEXT = """\
format 1
feature height: number
feature petal_width: number
feature owner: {"Ann", "Bo"}
target y: {"no", "yes"}
tree:
    if petal_width > 1:
        return "yes"
    return "no"
"""


@pytest.mark.parametrize("prepare", [lambda model: model, treegen.compile])
def test_one_mapping_gets_one_answer_and_needs_only_what_is_tested(prepare):
    model = prepare(parse_model(TEXT))
    for row in ({"petal_width": 2}, {"petal width": 2, "owner": 7, "height": "?", "tags": [1]}):
        assert json.dumps(model.predict(row)) == '"yes"'
        assert model.predict_proba(row).tolist() == model.predict_raw(row).tolist() == [0, 1]
        assert model.apply(row).tolist() == [0]
    assert model.predict([["?", 2, 7]]).tolist() == ["yes"]
    with pytest.raises(TreegenError, match="no column 'petal_width'"):
        model.predict({"height": 1})


def test_a_number_is_answered_in_pythons_own_type():
    assert type(model_of(None).predict({"x": 1.5})) is float


def test_tables_need_only_what_is_tested(tmp_path):
    model, frame = parse_model(TEXT), pd.DataFrame({"y": ["no", "yes"], "petal_width": [0, 2]})
    for table in (frame, frame.to_dict("list"), frame.to_records(), frame.to_dict("series")):
        assert model.predict(table).tolist() == ["no", "yes"]
    assert treegen.evaluate(model, frame).accuracy == 1
    (tmp_path / "m.tree").write_text(TEXT)
    done = run("predict", tmp_path / "m.tree", "-", stdin="petal_width\n2\n")
    assert done.stdout == "prediction\nyes\n"
    with pytest.raises(TreegenError, match="from 1 to 2 cells"):
        model.predict({"petal_width": [1, 2], "y": ["no"]})


def test_a_name_in_another_case_is_taken_with_a_warning_everywhere():
    model, frame = parse_model(TEXT), pd.DataFrame({"Petal Width": [2], "y": ["yes"]})
    for call in (model.predict, lambda data: treegen.evaluate(model, data)):
        for data in (frame, frame.to_dict("records")[0]):
            assert "took column 'Petal Width' for 'petal_width'" in with_warnings(call, data)[1]


def test_another_features_column_is_never_taken():
    model = parse_model(TEXT.replace("height", "PETAL_WIDTH"))
    with pytest.raises(TreegenError, match="no column 'petal_width'"):
        model.predict({"PETAL_WIDTH": 2})


@pytest.mark.parametrize("labels", [[0, 1], [1, 2], [1, 0], [400, 410]])
def test_integer_labels_are_no_names_to_scikit_learn(labels):
    from sklearn.tree import DecisionTreeClassifier

    frame = pd.DataFrame([[0, 1], [1, 0]], columns=labels)
    fitted = DecisionTreeClassifier(random_state=0).fit(frame, [0, 1])
    assert treegen.convert(fitted).predict(frame).tolist() == [0, 1]


def test_one_row_loads_no_pandas_and_the_command_no_numba(tmp_path):
    head = "format 1\nfeature x: number\ntarget y: number\n"
    (tmp_path / "m.tree").write_text(
        head + "tree:\n    if x > 1:\n        return 1\n    return 0\n" * 40
    )
    script = "import sys, treegen; print(treegen.load('m.tree').predict({'x': 2}))"
    for arguments, unwanted in (
        (["-m", "treegen", "predict", "m.tree", "-"], "numba"),
        (["-c", script], "pandas"),
    ):
        command = [sys.executable, "-X", "importtime", *arguments]
        done = subprocess.run(command, input="x\n2\n", cwd=tmp_path, capture_output=True, text=True)
        assert done.stdout.split()[-1] == "40.0"
        assert unwanted not in {
            line.rpartition("|")[2].strip() for line in done.stderr.splitlines()
        }
