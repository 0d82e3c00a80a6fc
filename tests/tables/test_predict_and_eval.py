import csv
import io
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import treegen
from support import needs
from support.commands import run
from support.tables import EXAMPLES, with_warnings
from treegen.tables.scoring import read_rows, stream_rows

TREE = """format 1
feature agent: {"007", "7", "NA"}
feature size: number
target verdict: {"no", "yes"}
tree:
    if agent == "007" or agent == "NA":
        return "yes" {"no": 1, "yes": 3}
    if size > 2:
        return "yes"
    return "no"
"""
VALUES = "format 1\nfeature x: number\ntarget y: number\ntree:\n    return -0.1\n"


@pytest.fixture
def model(saved):
    return saved(TREE, "m.tree")


def predictions(*arguments, **options):
    return run("predict", *arguments, **options).stdout.split()[1:]


def test_columns_are_found_by_name_and_read_by_the_models_types(model):
    data = "note,note,size,agent\nx,,1,007\ny,,1,7\nz,,2.5,7\n,,1,NA\n,,?,?\n"
    result = run("predict", model, "-", stdin=data)
    assert (result.stdout, result.stderr) == ("prediction\nyes\nno\nyes\nyes\nno\n", "")


def test_probabilities_and_identifiers_follow_the_prediction(model):
    result = run("predict", model, "-", "--proba", "--id", "id", stdin="id,agent,size\n01,007,1\n")
    assert result.stdout == "prediction,probability_no,probability_yes,id\nyes,0.25,0.75,01\n"


def test_unseen_categories_are_counted_in_one_warning(model, saved):
    result = run("predict", model, saved("agent,size\n" + "7,1\nQ,3\n" * 20_000))
    assert result.stdout.split()[1:] == ["no", "yes"] * 20_000
    assert result.stderr == (
        "warning: column 'agent' has an unseen category in 20,000 rows, such as 'Q' at t.csv:3:1\n"
    )


def test_names_spelt_another_way_are_taken_with_a_warning(model):
    result = run("predict", model, "-", stdin="SIZE,Agent\n3,7\n")
    assert (result.stdout, "took column 'Agent'" in result.stderr) == ("prediction\nyes\n", True)


def test_a_row_of_missing_features_keeps_its_place(model, saved):
    assert predictions(model, "-", stdin="agent,size\n007,1\n,\n\n7,3\n") == ["yes", "no", "yes"]
    untested = saved(TREE.replace("size > 2", 'agent == "7"'), "u.tree")
    assert predictions(untested, "-", stdin="agent,size\n007,1\n,\n7,3\n") == ["yes", "no", "yes"]
    assert len(predictions(saved(VALUES, "v.tree"), "-", stdin='x\n1\n""\n2,5\n')) == 3


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r\r\n"])
def test_in_one_column_a_blank_line_between_rows_is_a_missing_value(saved, end):
    model = treegen.load(saved(VALUES, "v.tree"))
    cases, said = with_warnings(read_rows, model, saved("x\n1\n\n2\n\n\n".replace("\n", end)))
    assert str(cases.rows.tolist()) == "[[1.0], [nan], [2.0]]"
    assert "a row of empty cells" in said


@pytest.mark.parametrize("data", ["007,1\n7,1\n", "007,1,yes\n7,1,no\n"])
def test_without_a_header_columns_are_in_the_models_order(model, data):
    assert predictions(model, "-", "--no-header", stdin=data) == ["yes", "no"]


def test_names_from_a_header_are_not_taken_for_positions(saved):
    model = treegen.train(saved("x1,x2,y\n1,5,0\n2,6,1\n"))
    cases = read_rows(model, saved("1,5,0\n"), answers="required", no_header=True)
    assert (cases.rows.tolist(), cases.answers.tolist()) == ([[1, 5]], [0])


def test_a_model_learnt_without_a_header_reads_rows_with_or_without_the_target(saved):
    model = treegen.train(saved("a,1,5\nb,2,6\n"), no_header=True, target="x0")
    for data in ("a,1,5\n", "1,5\n"):
        assert read_rows(model, saved(data), no_header=True).rows.tolist() == [[1, 5]]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("agent,sise\n7,1\n", [], "<stdin>:1: there is no column 'size'. Did you mean 'sise'?"),
        ("agent,size\n7,big\n", [], "<stdin>:2:2: 'big' is not a number"),
        ("agent,size,size\n7,1,2\n", [], "both named 'size'"),
        ("agent,size\n", [], "no rows"),
        ("7,1\n7,2\n", [], "--no-header"),
        ("7,1,2,3\n", ["--no-header"], "4 columns and no header, but the model has 2 features"),
        ("agent,size\n7,1\n", ["--id", "key"], "no column 'key'"),
    ],
)
def test_a_table_that_is_refused_prints_nothing(model, data, options, message):
    result = run("predict", model, "-", *options, stdin=data, status=2)
    assert (result.stdout, message in result.stderr) == ("", True)


def test_a_regression_has_no_probabilities(saved):
    assert (
        "no probabilities"
        in run("predict", saved(VALUES, "v.tree"), "-", "--proba", status=2).stderr
    )


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(saved):
    formulas = ["=1+1", "+A1", "-A1", "@SUM(1)", "-1+2", "\t=1", '=HYPERLINK("a","b")']
    formulas += ["+SUM(A)", "-cmd|' /c calc'!A0", "+1+A1"]
    harmless = [
        "+ve",
        "-ve",
        "+44 20 7946",
        "+1 (555) 010-99",
        "-5",
        "+1.5e-3",
        "-",
        "007",
        'a,"b"',
        "a;b",
        "two\nlines",
        "好",
    ]
    data = io.StringIO()
    csv.writer(data).writerows([["x", "=id"], *([1, text] for text in formulas + harmless)])
    result = run("predict", saved(VALUES, "v.tree"), saved(data.getvalue()), "--id", "=id")
    expected = ["'" + text for text in formulas] + harmless
    assert list(csv.reader(io.StringIO(result.stdout))) == [
        ["prediction", "'=id"],
        *(["-0.1", text] for text in expected),
    ]
    labelled = saved(TREE.replace('"yes"', json.dumps("=cmd")), "m.tree")
    assert predictions(labelled, "-", stdin="agent,size\n007,1\n") == ["'=cmd"]


def test_compiled_predictions_are_the_same(saved):
    needs.tool("g++")
    data = EXAMPLES / "credit_g.csv"
    treegen.export(treegen.train(data, max_depth=4), "m.tree")
    arguments = ["m.tree", data, "--proba"]
    assert predictions(*arguments, "--compiled") == predictions(*arguments)


def test_a_closed_pipe_ends_the_command_quietly(model, saved):
    data = saved("agent,size\n" + "7,1\n" * 200_000)
    command = [sys.executable, "-m", "treegen", "predict", model, data]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"prediction\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_streaming_holds_no_more_for_more_rows(model, saved):
    loaded = treegen.load(model)

    def peak(count):
        path = saved("agent,size\n" + "007,1.5\n" * count)
        tracemalloc.start()
        assert sum(len(cases.rows) for cases in stream_rows(loaded, path)) == count
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(400_000) < 1.1 * peak(130_000)


def test_eval_prints_accuracy_and_the_confusion_matrix(model, saved):
    data = saved("agent,size,verdict\n007,1,yes\n7,1,yes\n7,1,no\n7,1,no\n7,3,maybe\n7,1,\n")
    result = run("eval", model, data)
    assert result.stdout.splitlines() == [
        "rows      5",
        "accuracy  0.6000 (3 of 5)",
        "AUC       0.7500",  # of the four pairs, two are in order and two tie
        "",
        "class  precision  recall",
        '"no"   0.6667     1.0000',
        '"yes"  0.5000     0.5000',
        "",
        'true \\ predicted  "no"  "yes"',
        '"no"                 2      0',
        '"yes"                1      1',
        '"maybe"              0      1',
    ]
    assert "t.csv:7:3: the target is missing in 1 row" in result.stderr
    assert 'labels that the model lacks, such as "maybe"' in result.stderr


def test_eval_names_an_absent_target(model, saved):
    data = saved("agent,size,truth\n007,1,yes\n")
    assert "no column 'verdict'" in run("eval", model, data, status=2).stderr
    assert "1.0000" in run("eval", model, data, "--target", "truth").stdout


def test_eval_takes_the_last_column_for_a_target_that_was_named_on_import(saved):
    model = saved(TREE.replace("verdict", "label"), "m.tree")
    assert treegen.evaluate(model, saved("agent,size,truth\n007,1,yes\n7,1,yes\n")).accuracy == 0.5


def test_with_many_classes_eval_lists_the_commonest_mistakes():
    frame = pd.DataFrame({"x": range(40), "y": [f"c{number}" for number in range(40)]})
    model = treegen.train(frame, task="classification")
    scores = treegen.evaluate(
        model, pd.DataFrame({"x": [0, 1, 1, 2], "y": ["c5", "c6", "c6", "c2"]})
    )
    assert [line.strip() for line in str(scores).split("\n\n")[-1].splitlines()] == [
        '2  "c6" predicted as "c1"',
        '1  "c5" predicted as "c0"',
    ]


def test_optional_answers_never_cost_a_row(model, saved):
    data = saved("agent,size,verdict\n7,1,no\n7,2,\n")
    cases, _ = with_warnings(read_rows, treegen.load(model), data, answers="optional")
    assert (len(cases.rows), cases.answers) == (2, None)


def test_a_classifiers_scores_are_scikit_learns():
    frame = pd.read_csv(needs.ROOT / "tests/data/tables/soybean.csv")
    model = treegen.train(frame, max_depth=4)
    scores, true, predicted = treegen.evaluate(model, frame), frame["class"], model.predict(frame)
    assert scores.accuracy == metrics.accuracy_score(true, predicted)
    assert [*map(list, scores.confusion)] == metrics.confusion_matrix(true, predicted).tolist()
    assert '#19 "rhizoctonia-root-rot"' in str(scores)


def test_a_regressions_scores_are_scikit_learns():
    path = EXAMPLES / "cpu.csv"
    model, frame = treegen.train(path, max_depth=2), pd.read_csv(path)
    scores, pair = treegen.evaluate(model, path), (frame["class"], model.predict(frame))
    assert (scores.rmse, scores.mae, scores.r2) == pytest.approx(
        [
            metrics.root_mean_squared_error(*pair),
            metrics.mean_absolute_error(*pair),
            metrics.r2_score(*pair),
        ],
        rel=1e-12,
    )


def test_a_model_keeps_the_markers_that_it_was_trained_with(saved):
    data = saved("x,y\n" + "1,low\n9,high\n-999,high\n" * 3)
    run("train", data, "--na", "-999", "-o", "m.tree")
    assert "1.0000 (9 of 9)" in run("eval", "m.tree", data).stdout
    assert predictions("m.tree", data)[:3] == ["low", "high", "high"]
    assert predictions("m.tree", data, "--na", "?")[:3] == ["low", "high", "low"]


def test_the_markers_apply_in_python_too_and_an_export_says_that_code_lacks_them(saved):
    data = saved("x,y\n" + "1,low\n9,high\n-999,high\nn/a,high\n" * 3)
    model = treegen.train(data, na=["-999", "n/a"])
    tables = [
        pd.DataFrame({"x": [1.0, -999.0]}),
        pd.DataFrame({"x": ["1", "n/a"]}),
        [{"x": 1}, {"x": "-999.0"}],
        [[1.0], [-999.0]],
        np.array([[1], [-999]]),
    ]
    for scorer in (model, treegen.compile(model)):
        assert [scorer.predict(each).tolist() for each in tables] == [["low", "high"]] * 5
    [note] = treegen.export(model, "m.py", "m.tree")
    assert note.startswith("m.py: training read -999 as missing")
