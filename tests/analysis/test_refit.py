import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

import treegen
from support.commands import run
from support.hazards import HAZARDS
from support.needs import ROOT
from support.texts import HEADER, tree_file, tree_text

REGRESSION = HEADER.replace('{"no", "yes"}', "number")
ROWS = pd.DataFrame(
    {
        "x": [0, 0, 0, 2, 2, 9],
        "c": ["red"] * 6,
        "y": ["yes", "yes", "no", "no", "no", "yes"],
        "w": [1, 1, 5, 0.5, 0, 1],
    }
)
BODY = """
    # A decision.
    if x>=9 :
        return "no"
    if x <= 1:
        return "no" {"no": 7}   # stale
    elif c == "blue":
        return "yes"  {"yes": 1}
    else:
        return "no" {"no": 3, "yes": 1}
"""
REFITTED = BODY.replace('"no" {"no": 7}', '"yes" {"no": 1, "yes": 2}').replace(
    '{"no": 3, "yes": 1}', '{"no": 2}'
)


def test_only_the_leaves_change_and_the_report_says_how(tmp_path):
    path = tree_file(tmp_path, BODY)
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    assert run("refit", path, tmp_path / "rows.csv").stdout.splitlines() == [
        "2 of 4 leaves changed, on 6 rows",
        '  line 11: "no" {"no": 7} -> "yes" {"no": 1, "yes": 2}   (the label changed)',
        '  line 15: "no" {"no": 3, "yes": 1} -> "no" {"no": 2}',
        "kept as written, having no weights: line 9",
        "kept as written, since no row gets there: line 13",
        f"wrote {path}",
    ]
    assert path.read_text() == tree_text(REFITTED)
    again = treegen.refit(path, ROWS)
    assert (again.changes, again.written) == ((), None)


def test_line_ends_and_a_bom_stay(tmp_path):
    def as_on_windows(body):
        return tree_text(body).rstrip().replace("\n", "\r\n").encode("utf-8-sig")

    (tmp_path / "m.tree").write_bytes(as_on_windows(BODY))
    treegen.refit(tmp_path / "m.tree", ROWS)
    assert (tmp_path / "m.tree").read_bytes() == as_on_windows(REFITTED)


def test_comments_inside_a_leaf_stay(tmp_path):
    body = 'if x <= 1:\n    return "no" {  # a\n\n        "no": 1,  # b\n    }  # c\nreturn "no"'
    result = treegen.refit(tree_file(tmp_path, body), ROWS)
    new = 'if x <= 1:\n    # a\n    # b\n    return "yes" {"no": 1, "yes": 2}  # c\nreturn "no"'
    assert result.written.read_text() == tree_text(new)
    assert (result.changes[0].line, result.decided) == (10, (11,))


def test_another_output_leaves_the_original(tmp_path):
    path = tree_file(tmp_path, BODY)
    treegen.refit(path, ROWS, output=tmp_path / "new.tree")
    assert path.read_text() == tree_text(BODY)
    assert (tmp_path / "new.tree").read_text() == tree_text(REFITTED)


def test_rows_may_have_weights(tmp_path):
    result = treegen.refit(tree_file(tmp_path, BODY), ROWS, weight="w")
    assert [each.new for each in result.changes] == ['"no" {"no": 5, "yes": 2}', '"no" {"no": 0.5}']


def test_a_regression_gets_means(tmp_path):
    body = "if x >= 9:\n    return 100\nif x <= 1:\n    return %s\nreturn %s"
    path = tree_file(tmp_path, body % ("0 weight 1", "0 weight 0"), REGRESSION)
    treegen.refit(path, ROWS.assign(y=[1, 2, 6, 10, 11, 0]))
    assert path.read_text() == tree_text(body % ("3 weight 3", "10.5 weight 2"), REGRESSION)


def test_the_else_of_a_split_gets_the_split_rows():
    days = pd.read_csv(ROOT / "examples/weather.csv", dtype=str)
    assert treegen.refit(HAZARDS["weather"](), days).changes == ()
    model = treegen.refit(HAZARDS["weather"](), days[days["outlook"] != "Overcast"]).model
    unseen = [["Foggy", "Hot", "High", "True"], ["Rainy", "Hot", "High", "Gusty"]]
    assert model.predict_proba(unseen).tolist() == [[0.5, 0.5], [0.4, 0.6]]


@pytest.mark.parametrize(
    ("table", "algorithm"),
    [("weather", "id3"), ("credit_g", "c4.5"), ("credit_g", "cart"), ("cpu", "cart")],
)
def test_the_training_rows_change_nothing(table, algorithm):
    path = ROOT / f"examples/{table}.csv"
    model = treegen.train(path, algorithm=algorithm)
    assert treegen.refit(model, path).model == model


def test_each_tree_of_a_forest_gets_the_means_of_its_own_leaves():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"]), rng.normal(size=(200, 2))
    forest = RandomForestRegressor(3, max_depth=2, random_state=0).fit(X, y)
    model = treegen.convert(forest)
    refitted = treegen.refit(model, X.assign(**dict(zip(model.targets, y.T, strict=True)))).model
    means = [pd.DataFrame(y).groupby(leaves).transform("mean") for leaves in forest.apply(X).T]
    np.testing.assert_allclose(refitted.predict(X), np.mean(means, axis=0), rtol=1e-12)


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (ROWS.replace("yes", "maybe"), {}, 'classes that the model lacks: "maybe"'),
        (ROWS.drop(columns="y"), {}, "y"),
        (ROWS.drop(columns="x"), {}, "x"),
        (ROWS.assign(w=-1), {"weight": "w"}, "every weight"),
        (ROWS, {"output": "m.hpp"}, "name a .tree file"),
    ],
)
def test_a_failure_leaves_the_file(tmp_path, data, options, words):
    path = tree_file(tmp_path, BODY)
    with pytest.raises(treegen.TreegenError, match=words):
        treegen.refit(path, data, **options)
    assert path.read_text() == tree_text(BODY)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("tree:\n    return 1\n", "as boosting does"),
        ("link exp\n", "link exp"),
        ("base 1\n", "base"),
        ("scale 2\n", "scale"),
    ],
)
def test_what_cannot_be_refitted_is_refused_by_name(tmp_path, rules, words):
    with pytest.raises(treegen.TreegenError, match=f"cannot refit .*{words}"):
        treegen.refit(tree_file(tmp_path, "return 1 weight 1", REGRESSION + rules), ROWS)


@pytest.mark.parametrize("weighting", ["bad=5", "balanced"])
def test_class_weights_are_kept_and_shown(tmp_path, weighting):
    path, data = tmp_path / "m.tree", ROOT / "examples/credit_g.csv"
    trained = run("train", data, "--class-weight", weighting, "--max-leaves", 8, "-o", path)
    refitted = run("refit", path, data)
    assert refitted.stdout.startswith("0 of ")
    shown = run("show", path), run("predict", path, data, "--proba")
    for result in (trained, refitted, *shown, run("explain", path, data, "--row", 0)):
        assert "weighted" in result.output


def test_the_weight_column_is_kept(tmp_path):
    path = tmp_path / "m.tree"
    treegen.export(treegen.train(ROWS, "y", weight="w"), path)
    assert treegen.refit(path, ROWS).changes == ()
    with pytest.raises(treegen.TreegenError, match="delete the line `row_weight`"):
        treegen.refit(path, ROWS.drop(columns="w"))
