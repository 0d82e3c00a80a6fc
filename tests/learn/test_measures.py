import numpy as np
import pandas as pd
import pytest

import treegen
from support import hazards
from support.learning import table
from treegen import TreegenError, measures


def test_the_weather_figures_of_quinlan_1986():
    weather = table("weather")
    outlook, play = weather["outlook"], weather["play"]
    assert measures.entropy(play) == pytest.approx(0.940, abs=1e-3)
    assert measures.conditional_entropy(outlook, play) == pytest.approx(0.694, abs=1e-3)
    assert measures.split_information(outlook, play) == pytest.approx(1.578, abs=1e-3)
    assert measures.gain_ratio(outlook, play) == pytest.approx(0.156, abs=1e-3)
    assert measures.gini(play) == pytest.approx(90 / 196)
    assert measures.gini_index(outlook, play) == pytest.approx(10 / 14 * 12 / 25)


def test_a_missing_value_counts_as_in_the_c45_book():
    """One overcast day's outlook is unknown: gain 0.199, split information 1.809."""
    weather = table("weather")
    outlook = [*weather["outlook"][:11], None, *weather["outlook"][12:]]
    assert measures.information_gain(outlook, weather["play"]) == pytest.approx(0.199, abs=1e-3)
    assert measures.split_information(outlook, weather["play"]) == pytest.approx(1.809, abs=1e-3)


def test_numbers_are_ranked_at_the_thresholds_of_the_watermelon_book():
    frame = table("watermelon3")
    numbers = treegen.rank(frame).dropna()
    assert numbers["threshold"].tolist() == pytest.approx([0.126, 0.381], abs=1e-3)
    assert numbers["gain"].tolist() == pytest.approx([0.349, 0.262], abs=1e-3)
    sugar, labels = frame[numbers.index[0]], frame.iloc[:, -1]
    assert measures.best_threshold(sugar, labels) == 0.126
    assert measures.information_gain(sugar, labels, threshold=0.126) == numbers["gain"].iloc[0]


def test_rank_of_a_regression_and_of_columns_that_tell_nothing():
    frame = pd.DataFrame({"same": 1, "none": np.nan, "x": [1, 2, 3, 4], "y": [0.5, 1.5, 4.5, 5.5]})
    ranks = treegen.rank(frame)
    assert ranks.index.tolist() == ["x", "same", "none"]
    assert ranks.loc["x"].tolist() == [0.25, 4, 2.5]
    assert ranks["gain"].tolist()[1:] == [0, 0]
    assert treegen.rank(frame.assign(y=list("aabb")))["gain"].tolist() == [1, 0, 0]


def test_weights_and_missing_labels():
    assert measures.entropy(["a", "b", None, "", np.nan]) == 1
    assert measures.gini(["a", "b"], weights=[3, 1]) == 0.375
    assert measures.best_threshold([2, 2], ["a", "b"]) is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: measures.entropy([]), "no labels"),
        (lambda: measures.entropy("abc"), "one item a row"),
        (lambda: measures.gini([1, 2], weights=[1, -1]), "not negative"),
        (lambda: measures.gain_ratio([1], [1, 2]), "2 labels, but 1 values"),
        (lambda: measures.best_threshold(["a", "b"], [1, 2]), "must be numbers"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(TreegenError, match=message):
        call()


def test_importances_of_a_multiway_tree_leave_out_its_else_leaves():
    """Outlook removes 0.247 of the 0.940 bits, and each of the others 5/14 of 0.971."""
    shares = measures.importances(hazards.weather(), "entropy")
    assert list(shares.values()) == pytest.approx([0.262, 0, 0.369, 0.369], abs=1e-3)
