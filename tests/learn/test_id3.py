import numpy as np
import pandas as pd
import pytest

import treegen
from support import hazards, needs
from support.learning import cross_predictions, reference, table
from treegen import measures

SETS = ["weather", "contact_lenses", "watermelon2", "loan"]
BOOK_GAINS = {
    "weather": [0.247, 0.029, 0.152, 0.048],
    "loan": [0.083, 0.324, 0.420, 0.363],
    "watermelon2": [0.109, 0.143, 0.141, 0.381, 0.289, 0.006],
}


def id3(frame, **options):
    return treegen.train(frame, algorithm="id3", **options)


def test_learns_quinlans_weather_tree():
    model = id3(needs.ROOT / "examples/weather.csv")
    assert model == hazards.weather()
    assert model.predict([["Sunny", "Cool", "High", "False"]]).tolist() == ["No"]


@pytest.mark.parametrize("name", SETS)
def test_matches_wekas_id3(name):
    frame, theirs = table(name), reference("id3", name)
    model = id3(frame)
    assert model.features[model.trees[0].condition(0).feature].name == theirs["root_attribute"]
    assert len(np.unique(model.apply(frame))) == theirs["leaves"] - theirs["empty_leaves"]
    assert model.predict(frame).tolist() == theirs["train_predictions"]
    assert cross_predictions(frame, id3).tolist() == theirs["cv_predictions"]


@pytest.mark.parametrize("name", BOOK_GAINS)
def test_root_gains_are_the_books(name):
    frame = table(name)
    names, expected = frame.columns[:-1], pytest.approx(BOOK_GAINS[name], abs=0.001)
    assert treegen.rank(frame)["gain"][names].tolist() == expected
    assert [measures.information_gain(frame[each], frame.iloc[:, -1]) for each in names] == expected


def test_gini_gives_the_same_tree_on_loan():
    model = id3(table("loan"), criterion="gini")
    assert model == id3(table("loan"))
    assert model.trees[0].condition(0).feature == 2


def test_gain_ratio_resists_a_column_that_names_the_rows():
    frame = table("contact_lenses")
    frame.insert(0, "patient", [f"p{n}" for n in range(24)])
    models = [id3(frame, criterion=by, categorical="patient") for by in ("entropy", "gain-ratio")]
    roots = [model.trees[0].condition(0) for model in models]
    assert [frame.columns[root.feature] for root in roots] == ["patient", "tear-prod-rate"]


def test_variance_gives_a_multiway_regression_tree():
    model = id3(pd.DataFrame({"x": list("aabbc"), "y": [1, 2, 4, 6, 12]}), criterion="variance")
    assert model.predict([["a"], ["b"], ["c"], ["new"]]).tolist() == [1.5, 5, 12, 5]


def test_few_whole_numbers_are_categories_and_few_fractions_get_a_branch_each():
    frame = pd.DataFrame({"n": [1, 1, 1, 5, 5, 9], "x": [0.5, 1.5, 2.5] * 2, "y": list("abaccc")})
    model = id3(frame)
    assert [feature.categories for feature in model.features] == [(1, 5, 9), None]
    assert model.predict(frame).tolist() == list("abaccc")
    assert model.predict([[1, 1.9], [1, 2.1], [3, 1.5]]).tolist() == ["b", "a", "c"]


def test_a_number_is_cut_at_the_midpoint_of_greatest_gain():
    """Zhou's Machine Learning, figure 4.8: texture, then density at 0.381 or touch."""
    model = id3(table("watermelon3"))
    (tree,) = model.trees
    assert [model.features[at].name for at in model.used_features] == ["纹理", "触感", "密度"]
    assert model.features[tree.condition(0).feature].name == "纹理"
    assert tree.threshold[tree.feature >= 0].tolist() == pytest.approx([(0.360 + 0.403) / 2])
    assert len(np.unique(model.apply(table("watermelon3")))) == 5


def test_missing_values_get_a_branch_of_their_own():
    model = id3(pd.DataFrame({"x": ["a", "a", "b", None], "y": list("ppqr")}))
    assert model.predict([["b"], [None], ["new"]]).tolist() == ["q", "r", "p"]


def test_no_gain_makes_a_leaf_as_in_weka():
    xor = pd.DataFrame({"a": list("0011"), "b": list("0101"), "y": list("nyyn")})
    assert len(id3(xor).trees[0]) == 1
