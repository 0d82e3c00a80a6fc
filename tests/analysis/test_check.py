import itertools
import math

import pandas as pd
import pytest

import treegen
from support.commands import run
from support.hazards import HAZARDS, chain, regression
from support.needs import ROOT
from support.random_models import random_model, random_rows
from support.texts import HEADER, tree_file
from treegen.exporters.text.file import render
from treegen.ir import Cut, Feature, Leaves, Link, Model, Tree
from treegen.ir.conditions import combine

SOUND = """
    if x > 1 or x is missing:
        return "yes"
    elif c == "red":
        return "no" {"no": 2, "yes": 1}
    else:
        return "no"
"""


def warnings_of(path, *data):
    problems = [each for each in treegen.check(path, *data) if each.severity != "note"]
    assert {problem.severity for problem in problems} <= {"warning"}
    return [(each.line, each.message) for each in problems if "unused" not in each.message]


def test_a_sound_model_has_no_problems(tmp_path):
    path = tree_file(tmp_path, SOUND)
    assert treegen.check(path) == []
    assert run("check", "--strict", path).output == f"{path}: ok\n"


@pytest.mark.parametrize(
    ("outer", "inner", "words"),
    [
        ("x > 5", "x < 3", "never true"),
        ("x > 5", "x > 3", "always true"),
        ("x > 5", "x is missing", "never true"),
        ("x >= 5 and x <= 5", "x == 5", "always true"),
        ('c == "red"', 'c in {"green", "blue"}', "never true"),
        ('x > 5 or c == "red"', 'x <= 5 and c != "red"', "never true"),
        ("x > 5", 'x > 3 and c == "red"', "`x > 3` is always true"),
        ("x > 5", 'c == "red" or (x < 3 and c == "blue")', '`x < 3 and c == "blue"` is never true'),
        ("x > 5 or x is missing", "x > 3", None),
        ('c != "red"', 'c in {"green", "blue"}', None),  # an unseen category takes the `else`
        ("x >= 5", "x == 5", None),
        ("x >= 5", "x != 5", None),
    ],
)
def test_a_test_that_the_path_already_settles(tmp_path, outer, inner, words):
    body = f'if {outer}:\n    if {inner}:\n        return "yes"\n    return "no"\nreturn "no"'
    found = warnings_of(tree_file(tmp_path, body))
    assert [(line, words in message) for line, message in found] == ([(8, True)] if words else [])


def test_sides_are_the_same_only_if_their_probabilities_are(tmp_path):
    body = 'if x > 1:\n    return "no" {"no": 4, "yes": 2}\nreturn "no" {"no": %d, "yes": 1}'
    [(line, message)] = warnings_of(tree_file(tmp_path, body % 2))
    assert line == 7
    assert "same answer" in message
    assert warnings_of(tree_file(tmp_path, body % 3)) == []


def test_a_warning_has_its_place_and_strict_makes_it_count(tmp_path):
    path = tree_file(tmp_path, 'if x is missing:\n    return "no"\nreturn "yes"')
    first, line, caret = run("check", path).stderr.splitlines()
    assert first.startswith(f"{path}:3:1: warning: c is unused")
    assert (line, caret) == ('  | feature c: {"red", "green", "blue"}', "  | ^^^^^^^")
    assert run("check", "--strict", path, status=1).stdout == f"{path}: 1 warning\n"


def test_errors_are_returned_and_give_status_2(tmp_path):
    path = tree_file(tmp_path, 'if z > 1:\n    return "No"\nreturn "yes"')
    found = [(each.severity, each.line, each.column) for each in treegen.check(path)]
    assert found == [("error", 7, 8), ("error", 8, 16)]
    result = run("check", tmp_path / "absent.tree", path, status=2)
    assert "absent.tree: No such file" in result.stderr
    assert result.stdout == f"{path}: 2 errors\n"


def test_leaves_that_no_row_reaches(tmp_path):
    frame = pd.DataFrame({"x": [0, 2], "c": ["green", "red"]})
    [(line, message)] = warnings_of(tree_file(tmp_path, SOUND), frame)
    assert line == 10
    assert "no row" in message


def test_the_leaf_for_unseen_categories_needs_no_rows(tmp_path):
    treegen.export(HAZARDS["weather"](), tmp_path / "w.tree")
    assert warnings_of(tmp_path / "w.tree", ROOT / "examples/weather.csv") == []


def test_a_forest_that_forgot_its_mean(tmp_path):
    path = tree_file(tmp_path, SOUND)
    path.write_text(path.read_text() + 'tree:\n    return "no"\n')
    [(line, message)] = warnings_of(path)
    assert line == 14
    assert "combine mean" in message


def test_a_model_without_text_has_no_lines():
    [problem] = treegen.check(regression(chain([Cut(0, 2.0), Cut(0, 1.0)])))
    assert problem.line is None
    assert str(problem).startswith("warning: tree 0, `if x <= 1`: this test is never true")


def test_no_row_takes_a_side_that_is_called_unreachable(tmp_path):
    checked = 0
    for seed in range(80):
        model = random_model(seed, n_trees=1)
        text = render(model).content
        (tmp_path / "m.tree").write_bytes(text)
        taken = {
            (step.line, step.holds)
            for explanation in treegen.explain(tmp_path / "m.tree", random_rows(model, 60))
            for step in explanation.routes[0].steps
        }
        for line, message in warnings_of(tmp_path / "m.tree"):
            if "no input can reach" in message:
                assert (line, "never" in message) not in taken
                checked += 1
    assert checked > 50


def test_a_question_past_the_budget_is_undecided_and_not_guessed():
    """Nine pigeons do not fit in eight holes, but that takes very long to find out."""
    pigeons, holes = range(9), range(8)

    def sits(pigeon, hole, truly):
        return Cut(pigeon * len(holes) + hole, 0.0, negated=not truly, missing=not truly)

    clauses = [[sits(pigeon, hole, True) for hole in holes] for pigeon in pigeons]
    for hole, pair in itertools.product(holes, itertools.combinations(pigeons, 2)):
        clauses.append([sits(pigeon, hole, False) for pigeon in pair])
    condition = combine("and", [combine("or", clause) for clause in clauses])
    features = tuple(Feature(f"x{n}") for n in range(len(pigeons) * len(holes)))
    [problem] = treegen.check(regression(chain([condition]), features))
    assert "undecided" in problem.message


def test_a_tree_just_trained_has_no_problems(tmp_path):
    run("train", ROOT / "examples/credit_g.csv", "--max-leaves", 8, "-o", tmp_path / "c.tree")
    assert treegen.check(tmp_path / "c.tree") == []


@pytest.mark.parametrize(
    ("rule", "rest", "slipping"),
    [
        ('x < 21 and c == "red"', "", ["x", "c"]),
        ('(x < 21 or x is missing) and c == "red"', "", ["c"]),
        ("x < 21 and x is not missing", "", []),
        ("x < 21", 'if x is missing:\n    return "yes" {"yes": 2, "no": 1}\n', []),
        ("x < 21", 'if x > 50 or x is missing:\n    return "no" {"no": 3}\n', []),  # still "no"
        ("x < 21", 'if x > 50:\n    return "no" {"no": 3}\n', ["x"]),
    ],
)
def test_a_decision_that_a_missing_value_slips_past(tmp_path, rule, rest, slipping):
    path = tree_file(tmp_path, f'if {rule}:\n    return "no"\n{rest}return "yes" {{"yes": 2}}')
    found = [(each.severity, each.line, each.message.split()[3]) for each in treegen.check(path)]
    assert found == [("note", 7, name) for name in slipping]
    assert run("check", "--strict", path).stderr.count("slips past") == len(slipping)


def test_with_data_only_the_features_that_it_lacks_get_a_note(tmp_path):
    path = tree_file(
        tmp_path, 'if x < 21 and c == "red":\n    return "no"\nreturn "yes" {"yes": 2}'
    )
    rows = [{"x": 1, "c": "red"}, {"x": 30, "c": "red"}]
    assert treegen.check(path, rows) == []
    [note] = treegen.check(path, [*rows, {"x": None, "c": "red"}])
    assert "with x missing slips past" in note.message


def test_a_score_that_is_meant_as_a_class():
    def warnings(value, classes):
        leaves = Leaves.of_scores([value, 1.0, -0.5], [math.nan, 30, 20])
        tree = Tree.from_preorder(chain([Cut(0, 1.0, missing=True), Cut(0, 2.0)]), leaves)
        model = Model((Feature("x"),), ("y",), classes, (tree,), output=Link("sigmoid", cutoff=0))
        return [each.message for each in treegen.check(model)]

    assert warnings(1, (0, 1))[0].startswith("tree 0, leaf 0: `return 1` adds 1 to the score")
    assert [len(warnings(value, (0, 1))) for value in (1, 0, 1000)] == [1, 1, 0]


@pytest.mark.parametrize(
    ("test", "precision", "is_blurred"),
    [
        ("x == 1700000001", "float32", True),
        ("x == 1700000000", "float32", True),  # it holds for 1700000060 too
        ("x > 1700000001", "float32", True),
        ("x > 1700000000", "float32", False),
        ("x == 0.1", "float32", False),
        ("x == 1700000001", "float64", False),
    ],
)
def test_a_number_that_float32_cannot_tell_apart(tmp_path, test, precision, is_blurred):
    header = HEADER.replace("\n", f"\nprecision {precision}\n", 1)
    path = tree_file(
        tmp_path, f'if {test}:  # x == 1700000003\n    return "no"\nreturn "yes"', header
    )
    found = [(line, "are 128 apart" in message) for line, message in warnings_of(path)]
    assert found == [(8, True)] * is_blurred
