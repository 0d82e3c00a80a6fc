import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from support.learning import noisy_table
from treegen import TreegenError, TreegenWarning
from treegen.learn import columns, workers

# Each of these fits every table whose rows can be told apart by one number.
METHODS = {
    "id3": {"algorithm": "id3"},
    "c4.5": {"algorithm": "c4.5", "min_samples_leaf": 1, "prune": "none"},
    "cart": {},
    "binned cart": {"bins": 20},
}
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
EXTREMES = [-np.inf, -1.7e308, -1.0, -1e-300, 0.0, 5e-324, 1e-300, 1e308, 1.7e308, np.inf]


@every_method
@pytest.mark.parametrize("pruning", [{}, {"prune": "cost-complexity"}, {"prune": "error-based"}])
@pytest.mark.parametrize(
    ("data", "label"),
    [
        ({"x": [1.5], "y": ["a"]}, "a"),
        ({"x": [1, 2, 3], "y": [7, 7, 7]}, 7),
        ({"x": [4, 4, 4], "c": list("uuu"), "y": list("abb")}, "b"),
        ({"x": [np.nan] * 3, "c": [None] * 3, "y": [True, True, False]}, True),
        ({"x": [0.0, -0.0], "y": list("ba")}, "a"),
    ],
    ids=["one row", "one class", "constant", "all missing", "signed zeros and a tie"],
)
def test_with_nothing_to_split_on_the_tree_is_a_leaf(method, pruning, data, label):
    frame = pd.DataFrame(data)
    for impute in (None, "mean"):
        model = treegen.train(frame, impute=impute, **method | pruning)
        assert len(model.trees[0]) == 1
        assert model.predict(frame).tolist() == [label] * len(frame)


@every_method
def test_rows_without_a_target_are_left_out(method):
    frame = pd.DataFrame({"x": [1, 2, 1, 2, 3], "y": ["a", "b", "a", "b", None]})
    with pytest.warns(TreegenWarning, match="1 row"):
        assert treegen.train(frame, **method) == treegen.train(frame[:4], **method)


@every_method
def test_extreme_values_are_told_apart(method):
    frame = pd.DataFrame({"x": EXTREMES * 8, "y": list("abcdefghij") * 8})
    model = treegen.train(frame, **method)
    assert model.precision == "float64"
    assert model.predict(frame).tolist() == frame["y"].tolist()


@pytest.mark.parametrize("binning", ["width", "quantile"])
def test_extreme_values_can_be_binned_and_imputed(binning):
    frame = pd.DataFrame({"x": [*EXTREMES, np.nan], "y": list("aaaaaaabbbb")})
    model = treegen.train(frame, bins=4, binning=binning, impute=True)
    assert model.predict([[-np.inf], [0.0], [np.inf]]).tolist() == ["a", "a", "b"]


@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**1019])
def test_a_regression_is_the_same_at_any_scale(scale):
    frame = noisy_table(0, n_classes=None)
    scaled = treegen.train(frame.assign(y=frame["y"] * scale), min_samples_leaf=3)
    plain = treegen.train(frame, min_samples_leaf=3)
    assert np.array_equal(scaled.apply(frame), plain.apply(frame))
    np.testing.assert_allclose(scaled.predict(frame) / scale, plain.predict(frame), atol=1e-13)
    with pytest.raises(TreegenError, match=r"the target 'y'.*rescale"):
        treegen.train(frame.assign(y=frame["y"] * scale), ccp_alpha="cv")


@pytest.mark.parametrize("scale", [1e-300, 1.0, 1e307])
def test_a_regression_is_scored_at_any_scale(scale):
    frame = pd.DataFrame({"x": [0, 0, 1, 1], "y": np.array([-7, -5, 5, 7]) * scale})
    scores = treegen.evaluate(treegen.train(frame, task="regression"), frame)
    figures = scores.rmse / scale, scores.mae / scale, scores.r2
    assert figures == pytest.approx((1, 1, 1 - 1 / 37))


def test_small_errors_count_beside_a_huge_target():
    frame = pd.DataFrame({"x": [0, 0, 1, 1], "y": [1e200, 1e200, 1.5, 3.5]})
    assert treegen.evaluate(treegen.train(frame), frame).rmse == pytest.approx(0.5**0.5)


def test_a_huge_target_does_not_blind_the_search_among_the_others():
    frame = pd.DataFrame(
        {"x": range(7), "y": [1e308, 1e-300, 1e-300, 1e-300, 3e-300, 3e-300, 3e-300]}
    )
    model = treegen.train(frame)
    assert len(model.trees[0].leaves) == 3
    assert model.predict(frame).tolist() == frame["y"].tolist()


def test_a_large_offset_in_the_target_changes_no_split():
    frame = noisy_table(0, n_classes=None).assign(y=lambda frame: (frame["y"] * 64).round() + 0.5)
    shifted = frame.assign(y=frame["y"] + 2.0**50)
    assert np.array_equal(treegen.train(shifted).apply(frame), treegen.train(frame).apply(frame))


def test_a_tree_1500_deep():
    frame = pd.DataFrame({"x": range(1501), "y": np.arange(1501) % 2})
    model = treegen.train(frame, ccp_alpha=1e-9)
    assert model.trees[0].depth == 1500
    assert model.predict(frame).tolist() == frame["y"].tolist()


@pytest.mark.parametrize("algorithm", ["id3", "c4.5", "cart"])
def test_thousands_of_categories(algorithm):
    codes = np.arange(20_000) % 5_000
    frame = pd.DataFrame({"x": [f"v{code}" for code in codes], "y": codes % 3})
    assert (treegen.train(frame, algorithm=algorithm).predict(frame) == frame["y"]).all()


@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        (2, {}),
        (4, {}),
        (None, {}),
        (3, {"algorithm": "c4.5"}),
        (3, {"algorithm": "id3", "bins": 5}),
    ],
)
def test_threads_and_blocks_do_not_change_the_tree(n_classes, options, monkeypatch):
    frame = noisy_table(3, rows=3000, n_classes=n_classes)
    alone = treegen.train(frame, threads=1, **options)
    monkeypatch.setattr(columns, "_ENTRIES_IN_A_BLOCK", 1)
    monkeypatch.setattr(workers, "_FEWEST_CELLS_TO_SHARE", 0)
    assert treegen.train(frame, threads=3, **options) == alone


@settings(max_examples=150)
@given(
    rows=st.lists(
        st.tuples(
            st.floats(),
            st.floats(width=32),
            st.sampled_from(["a", "b", "c", None]),
            st.integers(0, 3),
        ),
        min_size=1,
        max_size=25,
    ),
    options=st.fixed_dictionaries(
        {
            "algorithm": st.sampled_from(["id3", "cart"]),
            "criterion": st.sampled_from(["gini", "entropy", "gain-ratio", "variance"]),
            "bins": st.sampled_from([None, 2, 5]),
            "impute": st.sampled_from([None, "mean"]),
            "min_samples_leaf": st.integers(1, 3),
        }
    ),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_every_training_row_reaches_the_leaf_that_counted_it(rows, options):
    frame = pd.DataFrame(rows, columns=["wide", "narrow", "text", "y"]).astype(
        {"narrow": "float32"}
    )
    if options["algorithm"] == "id3":
        options["bins"] = options["bins"] or 30
    model = treegen.train(frame, **options)
    counts = np.bincount(model.apply(frame)[:, 0], minlength=len(model.trees[0].leaves))
    assert np.array_equal(counts[counts > 0], model.trees[0].leaves.weights[counts > 0])
    assert counts[counts > 0].min() >= min(options["min_samples_leaf"], len(frame))


def test_categories_that_are_all_alike_are_halved_and_not_peeled_off():
    frame = pd.DataFrame({"x": pd.Categorical(np.arange(2048) // 2), "y": np.arange(2048) % 2})
    assert treegen.train(frame).trees[0].depth == 10
