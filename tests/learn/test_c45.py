import numpy as np
import pandas as pd
import pytest

import treegen
from support.learning import cross_predictions, differences_from_j48, noisy_table, reference, table
from support.weka import j48_tree
from treegen.learn import growing

J48_SETS = ["weather", "weather_numeric", "contact_lenses", "iris", "vote", "soybean", "credit_g"]
J48_SETS += ["breast_cancer", "diabetes", "titanic", "watermelon3", "watermelon2", "loan"]
PRUNE = {"pruned": None, "unpruned": "none"}


def c45(frame, **options):
    return treegen.train(frame, algorithm="c4.5", **options)


@pytest.mark.parametrize("kind", PRUNE)
@pytest.mark.parametrize("name", J48_SETS)
def test_gives_j48s_tree(name, kind):
    model = c45(table(name), prune=PRUNE[kind])
    assert differences_from_j48(model, reference("j48_trees", name)[kind]) == []


@pytest.mark.parametrize("kind", PRUNE)
def test_segment_differs_only_where_j48_takes_values_a_millionth_apart_for_equal(kind):
    model = c45(table("segment"), prune=PRUNE[kind])
    differences = differences_from_j48(model, reference("j48_trees", "segment")[kind])
    for difference in differences:
        ours, theirs = difference.split("threshold ")[1].split(", not ")
        assert float(ours) - float(theirs) == pytest.approx(1e-6, rel=0.05)
    assert len(differences) == {"pruned": 1, "unpruned": 2}[kind]


def test_segment_in_larger_units_gives_j48s_tree(tmp_path):
    frame = table("segment")
    frame = (frame.iloc[:, :-1] * 2.0**20).assign(y=frame.iloc[:, -1])
    assert differences_from_j48(c45(frame, prune="none"), j48_tree(frame, ["-U"], tmp_path)) == []


@pytest.mark.parametrize("kind", PRUNE)
def test_glass_differs_only_because_j48_will_not_cut_between_close_values(kind, tmp_path):
    frame = table("glass")
    theirs = reference("j48_trees", "glass")[kind]
    assert len(differences_from_j48(c45(frame, prune=PRUNE[kind]), theirs)) == 1
    frame["RI"] = (frame["RI"] * 1000).round(2)
    theirs = j48_tree(frame, ["-U"] if PRUNE[kind] else [], tmp_path)
    assert differences_from_j48(c45(frame, prune=PRUNE[kind]), theirs) == []


@pytest.mark.parametrize(
    ("seed", "flags", "options"),
    [
        (0, [], {}),
        (1, ["-U"], {"prune": "none"}),
        (2, ["-C", "0.5"], {"confidence": 0.5}),
        (3, ["-C", "0.05", "-M", "7"], {"confidence": 0.05, "min_samples_leaf": 7}),
        (4, ["-M", "1"], {"min_samples_leaf": 1}),
    ],
)
def test_gives_the_tree_of_a_live_j48_on_noisy_data_with_blanks(seed, flags, options, tmp_path):
    frame = noisy_table(seed)
    model = c45(frame, **options)
    assert len(model.trees[0].leaves) > 10
    assert differences_from_j48(model, j48_tree(frame, flags, tmp_path)) == []


@pytest.mark.parametrize("kind", PRUNE)
def test_cross_validates_as_well_as_j48(kind):
    ours, theirs = [], []
    for name in [*J48_SETS, "glass", "segment"]:
        frame = table(name)
        predicted = cross_predictions(frame, lambda part: c45(part, prune=PRUNE[kind]))
        ours.append(np.mean(predicted == frame.iloc[:, -1]))
        theirs.append(reference("j48", name)[kind]["cv_accuracy"])
    assert abs(np.mean(ours) - np.mean(theirs)) < 0.005


def test_small_units_train_like_any_other():
    frame = table("iris")
    tiny = frame.copy()
    tiny.iloc[:, :-1] *= 2.0**-60
    assert np.array_equal(c45(tiny).apply(tiny), c45(frame).apply(frame))


def test_a_category_of_many_values_stays_out_of_the_average_gain(tmp_path):
    """Counted in, its gain of 1 would lift the average above that of `good`, the best ratio."""
    frame = pd.DataFrame(
        {"many": [f"v{n // 2:02}" for n in range(20)], "good": ["a"] * 9 + ["b"] * 11}
    ).assign(y=["p"] * 10 + ["q"] * 10)
    model = c45(frame, prune="none")
    assert model.features[model.trees[0].condition(0).feature].name == "good"
    assert differences_from_j48(model, j48_tree(frame, ["-U"], tmp_path)) == []


def test_the_last_of_equally_heavy_children_is_the_one_raised(tmp_path):
    frame = noisy_table(1, rows=40, blanks=0)
    assert differences_from_j48(c45(frame), j48_tree(frame, [], tmp_path)) == []


def test_a_missing_value_takes_the_branch_that_suits_such_rows_not_the_heaviest():
    x = [1.0] * 30 + [2.0] * 10 + [np.nan] * 4
    model = c45(pd.DataFrame({"x": x, "y": ["a"] * 30 + ["b"] * 14}))
    assert model.predict([[np.nan]]).tolist() == ["b"]
    assert model.trees[0].leaves.class_weights.tolist() == [[30, 3], [0, 11]]


def test_growing_a_level_in_halves_gives_the_same_tree(monkeypatch):
    frame = noisy_table(5, blanks=0.5)
    whole = c45(frame, prune="none")
    halved, halves = [], growing.Frontier.halves
    monkeypatch.setattr(growing, "_CASES_GROWN_TOGETHER", 50)
    monkeypatch.setattr(
        growing.Frontier, "halves", lambda *given: halved.append(1) or halves(*given)
    )
    assert c45(frame, prune="none") == whole
    assert halved
