"""Costs in training, refitting and scoring."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import treegen
from support.commands import run
from support.learning import table
from support.needs import ROOT

CREDIT = ROOT / "examples/credit_g.csv"
COSTS = {("bad", "good"): 5}


@pytest.mark.parametrize("algorithm", ["cart", "c4.5", "id3"])
def test_leaves_keep_true_counts_and_take_the_cheapest_label(algorithm):
    frame = table("credit_g")
    model = treegen.train(frame, algorithm=algorithm, costs=COSTS, max_depth=3)
    leaves, is_bad = model.apply(frame)[:, 0], frame["class"] == "bad"
    bad, rows = (is_bad.groupby(leaves).transform(how) for how in ("sum", "size"))
    assert model.predict_proba(frame)[:, 0].tolist() == (bad / rows).tolist()
    assert model.predict(frame).tolist() == np.where(5 * bad >= rows - bad, "bad", "good").tolist()


@pytest.mark.parametrize("options", [{"max_leaves": 8}, {"ccp_alpha": 0.004}])
def test_two_classes_are_split_and_pruned_as_if_weighted(options):
    costed = treegen.train(CREDIT, costs=COSTS, **options)
    weighted = treegen.train(CREDIT, class_weight={"bad": 5}, **options)
    frame = table("credit_g")
    assert costed.apply(frame).tolist() == weighted.apply(frame).tolist()


@pytest.mark.parametrize("options", [{"prune": "reduced-error"}, {"algorithm": "c4.5"}])
def test_pruning_keeps_a_split_that_saves_cost_but_no_errors(options):
    frame = pd.DataFrame({"x": [0] * 60 + [1] * 60, "y": list("a" * 57 + "ccc" + "aab" * 20)})
    assert len(treegen.train(frame, **options).trees[0]) == 1
    model = treegen.train(frame, costs={("b", "a"): 9}, **options)
    assert model.predict([[0], [1]]).tolist() == ["a", "b"]


@pytest.mark.parametrize("algorithm", ["cart", "c4.5", "id3"])
def test_error_based_pruning_charges_each_of_three_classes_mistakes_its_own_cost(algorithm):
    # "a" is the heaviest on both sides. On the second, "c" costs 300 + 200, and "a" costs 1,800.
    frame = pd.DataFrame({"x": [0] * 500 + [1] * 500, "y": list("a" * 499 + "c" + "aaabb" * 100)})
    costs = {("a", "b"): 20, ("b", "a"): 9}
    model = treegen.train(frame, algorithm=algorithm, costs=costs, prune="error-based")
    assert model.predict([[0], [1]]).tolist() == ["a", "c"]


def test_the_figures_are_scikit_learns():
    frame = table("credit_g")
    model = treegen.train(frame, costs=COSTS, max_leaves=8)
    true, said, scores = frame["class"], model.predict(frame), treegen.evaluate(model, frame)
    precision, recall, *_ = metrics.precision_recall_fscore_support(true, said)
    assert list(scores.precision.values()) == pytest.approx(precision)
    assert list(scores.recall.values()) == pytest.approx(recall)
    assert scores.auc == pytest.approx(
        metrics.roc_auc_score(true, model.predict_proba(frame)[:, 1])
    )
    assert scores.cost == (metrics.confusion_matrix(true, said) * [[0, 5], [1, 0]]).sum()


def test_the_commands_report_costs_and_refit_follows_them(tmp_path):
    plain, costed = tmp_path / "plain.tree", tmp_path / "costed.tree"
    run("train", CREDIT, "--max-depth", 0, "-o", plain)
    summary = run(
        "train", CREDIT, "--max-depth", 0, "--cost", "bad:good=5", "--cv", 2, "-o", costed
    )
    assert summary.stdout.count("cost 700 (0.7 a row), AUC 0.5000") == 2
    assert 'return "bad" {"bad": 300, "good": 700}' in costed.read_text()
    assert (
        "cost      1,500 (1.5 a row)" in run("eval", plain, CREDIT, "--cost", "bad:good=5").stdout
    )
    changes = run("diff", plain, costed, "--data", CREDIT, status=1).stdout
    assert "cost: 1500 -> 700" in changes
    assert '"bad": precision - -> 0.3000, recall 0.0000 -> 1.0000' in changes
    assert treegen.refit(costed, CREDIT).changes == ()
    frame = table("credit_g")
    (change,) = treegen.refit(costed, frame.sort_values("class")[100:]).changes
    assert (change.new, change.flips_label) == ('"bad" {"bad": 200, "good": 700}', False)
    (change,) = treegen.refit(costed, frame.sort_values("class")[200:]).changes
    assert (change.new, change.flips_label) == ('"good" {"bad": 100, "good": 700}', True)


@pytest.mark.parametrize(
    ("cost", "words"),
    [
        ("bad=5", "not one true and one predicted class"),
        ("bad:god=5", 'The classes are "bad", "good"'),
        ("bad:good", "TRUTH:PREDICTED=N"),
        ("bad:good=-1", "above 0"),
    ],
)
def test_a_bad_cost_is_refused(cost, words):
    assert words in run("train", CREDIT, "--cost", cost, status=2).stderr


def test_the_unseen_label_is_for_unseen_categories_alone():
    frame = pd.DataFrame({"x": list("aaaaaabbbb"), "y": ["bad"] * 3 + ["good"] * 7})
    costs = {("bad", "good"): 10, ("good", "bad"): 3}
    model = treegen.train(frame, algorithm="id3", costs=costs, unseen_label="refer")
    with pytest.warns(treegen.TreegenWarning, match="new"):
        labels = model.predict([{"x": value} for value in ("a", "b", None, "new")])
    assert labels.tolist() == ["bad", "good", "bad", "refer"]  # 3 * 10 > 7 * 3 for a blank
