"""Training below the leaves of a tree that a person wrote."""

import numpy as np
import pandas as pd
import pytest

import treegen
from support.commands import run
from support.learning import table
from support.needs import ROOT
from support.texts import parse_model, tree_text
from treegen import TreegenError, TreegenWarning

pytestmark = pytest.mark.filterwarnings("ignore:start. no row reaches")  # nobody has a castle

CREDIT = ROOT / "examples/credit_g.csv"
POLICY = """\
format 1

feature age: number  # in years
feature housing: {"rent", "castle"}
target class: {"good", "bad"}

tree:
    # Too young.
    if age < 21 or age is missing:
        return "bad"
    elif housing == "rent":
        # Tenants.
        return "good" {"good": 1}  # to be learnt
    elif housing == "castle":
        return "good" {"good": 7}
    else:
        return "good" {"good": 1}
"""


def grown(data=CREDIT, text=POLICY, **options):
    return treegen.train(data, start=parse_model(text), **options)


def test_the_files_own_target_never_becomes_a_feature():
    frame = table("credit_g")
    model = grown(frame.assign(outcome=frame["class"]), target="outcome", max_depth=4)
    assert "class" not in [feature.name for feature in model.features]


def test_training_says_that_a_requirement_broke_even_if_nothing_is_written(tmp_path):
    claim = 'require age > 60 implies class == "bad"\ntree:'
    (tmp_path / "p.tree").write_text(POLICY.replace("format 1", "format 2").replace("tree:", claim))
    printed = run("train", CREDIT, "--start", tmp_path / "p.tree", "--max-depth", 4).stdout
    assert 'refuted: age > 60 implies class == "bad"' in printed


def test_a_place_to_learn_that_gets_no_rows_is_pointed_out():
    with pytest.warns(TreegenWarning, match='no row reaches 1 of .* and housing == "castle"$'):
        grown(max_depth=4)


@pytest.mark.parametrize("algorithm", ["cart", "c4.5", "id3"])
@pytest.mark.parametrize("options", [{"max_depth": 3}, {"ccp_alpha": 0.005}, {"confidence": 0.1}])
def test_each_leaf_gets_the_tree_of_its_own_rows(algorithm, options):
    frame = table("credit_g")
    frame = frame[["age", "housing", "checking_status", "credit_history", "credit_amount", "class"]]
    model = grown(
        frame, POLICY.replace('"good", "bad"', '"bad", "good"'), algorithm=algorithm, **options
    )
    assert set(model.predict(frame[frame["age"] < 21])) == {"bad"}
    assert model.predict(frame[:1].assign(age=np.nan)).tolist() == ["bad"]
    tenants = frame[(frame["age"] >= 21) & (frame["housing"] == "rent")]
    own = {"max_depth": 1, "ccp_alpha": 0.005 * len(frame) / len(tenants), "confidence": 0.1}
    alone = treegen.train(tenants, algorithm=algorithm, **{name: own[name] for name in options})
    np.testing.assert_allclose(model.predict_proba(tenants), alone.predict_proba(tenants))


@pytest.mark.parametrize(
    "options",
    [
        ["--max-leaves", 9, "--cv", 3],
        ["--prune", "cost-complexity", "--max-depth", 5, "--test-size", 0.2],
        ["--prune", "reduced-error", "--algorithm", "id3", "--bins", 3],
        ["--validation", CREDIT, "--max-depth", 4, "--impute"],
        ["--ccp-alpha", 1, "--algorithm", "c4.5", "--trace"],
    ],
)
def test_the_written_part_survives(tmp_path, options):
    start, out = tmp_path / "policy.tree", tmp_path / "out.tree"
    start.write_text(POLICY)
    run("train", CREDIT, "--start", start, "-o", out, *options)
    text = out.read_text()
    for written in (
        '    # Too young.\n    if age < 21 or age is missing:\n        return "bad"\n',
        'if housing == "castle":\n        return "good" {"good": 7}\n',
        'feature housing: {"rent", "castle", "for free", "own"}',
        *("# in years", "# Tenants.", "# to be learnt", 'if housing == "rent":'),
    ):
        assert written in text
    assert treegen.refit(out, CREDIT).decided == (
        text.split("\n").index('        return "bad"') + 1,
    )


def test_the_leaves_compete_for_max_leaves():
    frame = pd.DataFrame(
        {"x": [0] * 4 + [1] * 4, "z": [0, 0, 1, 1] * 2, "y": [0, 0, 1, 1, 0, 0, 9, 9]}
    )
    header = "format 1\nfeature x: number\ntarget y: number\n"
    text = tree_text("if x <= 0:\n    return 0 weight 1\nreturn 0 weight 1", header)
    assert grown(frame, text, max_leaves=3).predict(frame).tolist() == [0.5] * 4 + [0, 0, 9, 9]
    with pytest.warns(TreegenWarning, match="nothing can grow"):
        assert grown(frame, text, max_leaves=2).predict(frame).tolist() == [0.5] * 4 + [4.5] * 4


def test_a_let_is_split_on_and_a_requirement_keeps_its_meaning(tmp_path):
    header = """format 2
feature debt: number
feature income: number
target y: {"no", "yes"}
let burden = debt / income
require burden > 2 implies y == "no"
"""
    text = tree_text('if burden > 2:\n    return "no"\nreturn "no" {"no": 1}', header)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(1, 99, (300, 4)), columns=["other", "income", "debt", "w"])
    frame["y"] = np.where(frame["debt"] / frame["income"] < 0.5, "yes", "no")
    model = grown(frame, text, weight="w", cv=3, report=lambda _: None)
    assert len(model.trees[0].leaves) == 3
    assert model.predict(frame).tolist() == frame["y"].tolist()
    treegen.export(model, tmp_path / "m.tree")
    assert 'require burden > 2 implies y == "no"' in (tmp_path / "m.tree").read_text()
    assert treegen.refit(tmp_path / "m.tree", frame).changes == ()


def test_an_ignored_column_is_read_by_the_rules_alone():
    (tree,) = grown(ignore=["age"]).trees
    assert np.count_nonzero(tree.feature == 0) == 1
    assert np.count_nonzero(grown().trees[0].feature == 0) > 1
    assert tree.condition(0) == parse_model(POLICY).trees[0].condition(0)


def test_cells_match_the_written_categories_as_in_predict():
    header = 'format 1\nfeature Flag: {"TRUE"}\nfeature doors: {"4", "2"}\ntarget y: {"1", "0"}\n'
    body = 'if Flag == "TRUE" and doors == "2":\n    return "1"\nreturn "0" {"0": 1}'
    frame = pd.DataFrame({"flag": [True, True, False], "doors": [2, 3, 2], "y": [0, 0, 0]})
    model = grown(frame, tree_text(body, header))
    assert [each.categories for each in model.features] == [("TRUE", "False"), ("4", "2", "3")]
    assert model.trees[0].leaves.weights[1] == 2


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("age", "years", "tests 'years', which the data lacks"),
        ("age", "purpose", "declares 'purpose' a number"),
        ('"bad"', '"poor"', 'the class "bad", which the tree lacks'),
        ("tree:", 'combine mean\ntree:\n    return "bad"\ntree:', "not several trees"),
    ],
)
def test_a_start_that_does_not_fit_is_refused(old, new, words):
    with pytest.raises(TreegenError, match=words):
        grown(text=POLICY.replace(old, new))


def test_the_written_part_keeps_its_spelling_through_retraining(tmp_path):
    written = [
        "let monthly = (credit_amount / duration) * 1.0",
        'require age < 21.0 implies class != "good"',
        "if age is missing or age < 21.0:",
        'if monthly > 1000.00 or (duration == 60 and housing in {"rent", "own"}):',
    ]
    let, requirement, young, large = written
    (tmp_path / "0.tree").write_text(
        "format 2\nfeature age: number\nfeature credit_amount: number\nfeature duration: number\n"
        f'feature housing: {{"own", "rent"}}\ntarget class: {{"good", "bad"}}\n'
        f"{let}\n{requirement}\n"
        f'tree:\n {young}\n  return "bad"\n {large}\n  return "bad"\n return "good" {{"good": 1}}\n'
    )
    for month in (1, 2):
        old, new = (tmp_path / f"{number}.tree" for number in (month - 1, month))
        assert (
            "importance"
            in run("train", CREDIT, "--start", old, "--max-depth", 3 + month, "-o", new).stdout
        )
        assert all(line in new.read_text() for line in written)
        assert not treegen.fmt(new, check=True)
