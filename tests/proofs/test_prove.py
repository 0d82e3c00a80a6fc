"""`prove`, and `require` lines in `check` and in every way of exporting."""

import math
from dataclasses import replace

import numpy as np
import pytest

import treegen
from support.commands import run
from support.texts import parse_model
from treegen.ir import Cut, Feature, Leaves, Model, Tree

POLICY = """\
format 2
feature debt: number
feature income: number
feature age: number
feature doors: {2, 4}
target decision: {"approve", "refuse"}

let burden = debt / income
require age < 18 or age is missing implies decision == "refuse"

tree:
    if burden > 0.4 or age < 18%s or doors not in {2, 4}:
        return "refuse"
    return "approve"
"""
SOUND, LEAKY = POLICY % " or age is missing", POLICY % ""


def written(folder, text):
    (folder / "m.tree").write_text(text)
    return folder / "m.tree"


def test_the_command_gives_the_verdict_as_its_status(tmp_path):
    path, then = written(tmp_path, LEAKY), ["--then", 'decision == "refuse"']
    assert run("prove", path, "--when", "age < 18", *then).stdout.startswith("proven: age < 18 ")
    refuted = run("prove", path, "--when", "age is missing", *then, status=1).stdout
    assert refuted.startswith("refuted: ")
    assert 'age = missing, doors = 2 gives decision = "approve"' in refuted
    assert "no input meets" in run("prove", path, "--when", "age < 1 and age > 2", *then).stdout
    assert "give one of" in run("prove", path, status=2).stderr
    assert "Did you mean" in run("prove", path, "--increasing", "agee", status=2).stderr


def test_an_example_is_a_row_that_predict_takes():
    model = parse_model(SOUND)
    proof = treegen.prove(model, "age > 30 and burden < 0.1", 'decision == "approve"')
    assert not proof
    assert list(proof.example) == ["debt", "income", "age", "doors"]
    assert proof.example["debt"] / proof.example["income"] < 0.1
    with pytest.warns(treegen.TreegenWarning, match="unseen"):
        assert model.predict(proof.example) == "refuse"


def test_claims_reach_through_a_ratio():
    model, then = parse_model(SOUND), 'decision == "refuse"'
    assert treegen.prove(model, "debt > 50 and debt < 1e9 and income > 0 and income < 100", then)
    assert treegen.prove(model, "debt > 50 and income == 0", then).example["income"] == 0
    ordinary = "debt >= 0 and debt < 1e9 and income > 0"
    assert treegen.prove(model, ordinary, decreasing="income")
    assert treegen.prove(model, ordinary, increasing="debt")
    poorer, richer = treegen.prove(model, decreasing="income").example
    assert poorer["income"] < richer["income"]
    assert (model.predict(poorer), model.predict(richer)) == ("approve", "refuse")


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_a_ratio_is_monotone_in_each_term_over_a_positive_divisor(precision):
    model = parse_model(SOUND.replace("format 2", f"format 2\nprecision {precision}"))
    assert treegen.prove(model, "income > 0", increasing="debt")
    assert treegen.prove(model, "income > 0", decreasing="income")  # for debts of either sign
    assert treegen.prove(model, "income >= 0", increasing="debt")
    assert treegen.prove(model, "income >= 0", decreasing="income").example[0]["income"] == 0


def test_a_ratio_of_infinities_is_not_overlooked():
    model = parse_model(SOUND.replace("burden > 0.4", "burden >= 0"))
    smaller, larger = treegen.prove(model, "income > 0", increasing="debt").example
    assert (larger["debt"], larger["income"]) == (math.inf, math.inf)
    assert (model.predict(smaller), model.predict(larger)) == ("refuse", "approve")


def test_an_example_has_plain_numbers_and_sets_untested_features_apart():
    model = parse_model(SOUND.replace("feature age", "feature height: number\nfeature age"))
    refuse = treegen.prove(model, "debt > 12000", 'decision == "refuse"')
    for row in (refuse.example, *treegen.prove(model, increasing="income").example):
        assert all(row[name] >= 1 and row[name] % 1 == 0 for name in ("debt", "income", "age"))
    tested, others = refuse.details
    assert "height" not in tested
    assert others == "no test reads the rest, so any values will do: height = 0"


def test_an_example_avoids_the_numbers_that_predict_reads_as_missing():
    header = 'format 2\nfeature x: number\ntarget y: number\nread_as_missing {"0"}\ntree:\n'
    model = parse_model(header + " if x > -0.5 and x < 0.5:\n  return 1\n return 0\n")
    assert model.predict(treegen.prove(model, then="y < 1").example) == 1
    model = parse_model(header + " if x == 0:\n  return 1\n return 0\n")
    assert "exported code takes x = 0 as it is" in str(treegen.prove(model, then="y < 1"))


def test_refit_and_compile_let_no_broken_requirement_out(tmp_path):
    path = written(tmp_path, SOUND.replace('return "refuse"', 'return "refuse" {"refuse": 1}'))
    before = path.read_text()
    loans = tmp_path / "loans.csv"
    loans.write_text("debt,income,age,doors,decision\n1,9,17,2,approve\n")
    refusal = run("refit", path, loans, "--force", status=2).stderr
    assert "is not written" in refusal
    assert "refuted: age < 18" in refusal
    assert path.read_text() == before
    with pytest.raises(treegen.TreegenError, match="not compiled"):
        treegen.compile(parse_model(LEAKY))


def test_check_proves_the_requirements(tmp_path):
    assert "error" not in {each.severity for each in treegen.check(written(tmp_path, SOUND))}
    error = treegen.check(written(tmp_path, LEAKY))[0]
    assert (error.severity, error.line) == ("error", 9)
    assert "is refuted" in error.message
    assert "age = missing" in run("check", tmp_path / "m.tree", status=2).stderr
    assert treegen.check(parse_model(LEAKY))[0].severity == "error"


@pytest.mark.parametrize("name", ["out.py", "out.hpp", "out.onnx", "out.tree"])
def test_a_model_that_breaks_a_requirement_is_not_exported(tmp_path, name):
    path = written(tmp_path, LEAKY)
    assert "refuted" in run("export", path, "-o", tmp_path / name, "--force", status=2).stderr
    with pytest.raises(treegen.TreegenError, match="age = missing"):
        treegen.export(parse_model(LEAKY), tmp_path / name, force=True)
    assert list(tmp_path.iterdir()) == [path]
    treegen.export(parse_model(SOUND), tmp_path / name)
    assert (tmp_path / name).exists()


def test_an_undecided_requirement_stops_an_export_too(tmp_path):
    text = SOUND.replace("debt / income", "debt - debt").replace(
        'age < 18 or age is missing implies decision == "refuse"',
        'burden > 1 implies decision == "approve"',
    )
    with pytest.raises(treegen.TreegenError, match="undecided"):
        treegen.export(written(tmp_path, text), tmp_path / "out.py", force=True)
    assert "is undecided" in treegen.check(tmp_path / "m.tree")[0].message


def tangled(n_trees, n_features=30):
    """Random trees of depth 3, whose largest sum is as hard to find as MAX-SAT."""
    rng, trees = np.random.default_rng(0), []
    for _ in range(n_trees):
        cuts = (Cut(int(feature), 0.0) for feature in rng.choice(n_features, 7, replace=False))
        nodes = [next(cuts) if kind == "s" else None for kind in "sssllsllssllsll"]
        trees.append(Tree.from_preorder(nodes, Leaves.of_scores(rng.normal(size=8))))
    return Model(tuple(Feature(f"x{n}") for n in range(n_features)), ("y",), None, tuple(trees))


def test_past_the_seconds_the_verdict_is_undecided_with_true_bounds():
    model = tangled(400, 80)
    proof = treegen.prove(model, then="y < 250", seconds=2)
    assert (proof.verdict, proof.example) == ("undecided", None)
    assert "--seconds" in str(proof)
    low, high = proof.bounds
    values = model.predict(np.random.default_rng(0).normal(size=(200, 80)))
    assert low <= values.min() < values.max() < 250 <= high
    assert high <= math.fsum(tree.leaves.scores.max() for tree in model.trees) + 1e-9


def test_without_the_solver_an_ensemble_gets_what_needs_none(monkeypatch):
    monkeypatch.setattr("treegen.proofs.hunt.find_spec", lambda _: None)
    model = tangled(40)
    assert treegen.prove(model, then="y < 1000")
    assert treegen.prove(model, then="y < 5").verdict == "refuted"
    assert "pip install ortools" in str(treegen.prove(model, then="y < 50"))


def test_a_booster_trained_to_be_monotone_is_proven_so():
    import lightgbm

    rng = np.random.default_rng(0)
    rows = rng.normal(size=(500, 3))
    labels = rows[:, 0] + np.sin(3 * rows[:, 1]) + rng.normal(size=500) > 0
    options = {"n_estimators": 20, "num_leaves": 8, "verbose": -1, "n_jobs": 1}
    fitted = lightgbm.LGBMClassifier(monotone_constraints=[1, 0, 0], **options).fit(rows, labels)
    model = treegen.convert(fitted, feature_names=["a", "b", "c"])
    assert treegen.prove(model, increasing="a")
    pair = treegen.prove(model, increasing="b").example
    before, after = fitted.predict_proba(np.array([list(row.values()) for row in pair], float))
    assert after[1] < before[1]


def test_diff_bounds_the_change_that_a_hand_edit_makes():
    old = tangled(10)
    rules = [([Cut(0, 1.0), None, None], [0.5, 0]), ([Cut(0, 2.0), None, None], [-0.25, 0.125])]
    added = (Tree.from_preorder(nodes, Leaves.of_scores(values)) for nodes, values in rules)
    found = treegen.diff(old, replace(old, trees=(*old.trees, *added)))
    assert found.verdict == "different"
    assert "no raw score changes by more than 0.25" in found.notes  # and not 0.5 + 0.125
