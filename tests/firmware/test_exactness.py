"""The header, compiled for this machine, against the reference evaluator."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import treegen
from firmware.boards import STRICT
from firmware.forests import forest
from firmware.models import boosted, close_votes
from support import needs
from support.agreement import assert_agrees
from support.hazards import HAZARDS, X, chain, regression, stump
from support.random_models import random_model, random_rows
from treegen.errors import TreegenError
from treegen.exporters.c99 import tables
from treegen.exporters.c99.changes import header_answers
from treegen.exporters.c99.plan import choose_scoring
from treegen.exporters.c99.runner import run
from treegen.exporters.input_types import INPUT_TYPES
from treegen.ir import Cut, Feature, Leaves, Link, Member, Model, Tree
from treegen.toolchain import DidNotRun

TRAPS = "-fsanitize=undefined -fsanitize-undefined-trap-on-error"


@pytest.fixture
def check(tmp_path, monkeypatch):
    def check(model, rows=None, flags="", **options):
        monkeypatch.setenv("CC", f"{needs.tool('gcc')} {' '.join(STRICT)} {TRAPS} {flags}")
        treegen.export(model, tmp_path / "m.h", **options)
        rows = random_rows(model) if rows is None else np.array(rows, np.float64)
        outcomes = run(model, tmp_path / "m.h", rows)
        assert_agrees(model, outcomes)
        return outcomes

    return check


@pytest.mark.parametrize("name", HAZARDS)
def test_hazards(check, name):
    check(HAZARDS[name]())


@pytest.mark.parametrize("seed", range(42))
def test_random_models_with_each_input_type(check, seed):
    model, input_type = random_model(seed), list(INPUT_TYPES)[seed % 7]
    codes = np.concatenate([[], *(model.features[n].codes for n in model.used_features)])
    if not INPUT_TYPES[input_type].holds(codes).all():
        with pytest.raises(TreegenError, match=f"{input_type} inputs cannot hold .* int32"):
            check(model, input_type=input_type)
        input_type = "int32"
    check(model, input_type=input_type, scores="int" if seed % 3 == 0 else None)


@pytest.mark.parametrize("input_type", ["int8", "uint8", "int16", "uint16"])
def test_every_small_integer(check, input_type):
    thresholds = [-40000.5, -32768, -129, -128, -0.5, 0, 0.5, 126.9, 127, 255, 32767, 40000.5]
    low, high = INPUT_TYPES[input_type].limits
    model = regression(chain(Cut(0, threshold) for threshold in thresholds))
    check(model, np.arange(low, high + 1)[:, None], input_type=input_type)


def test_an_int32_is_rounded_as_a_float32_model_rounds_it(check):
    model = stump(Cut(0, 2.0**24), precision="float32")
    outcomes = check(model, 2**24 + np.arange(3)[:, None], input_type="int32")
    assert outcomes[0].labels == ["no", "no", "yes"]


@pytest.mark.parametrize("flags", ["", "-DM_NO_DOUBLES"])
def test_ties_that_rounding_decides(check, flags):
    model = close_votes()
    rows = np.random.default_rng(0).integers(0, 8, (20_000, 7))
    raw = model.predict_raw(rows)
    assert (raw.argmax(axis=1) != raw.round(9).argmax(axis=1)).sum() > 20
    check(model, rows, flags)


def test_counts_up_to_the_largest_without_doubles(check):
    rng = np.random.default_rng(0)
    model = close_votes()
    counts = rng.integers(1, 2 ** rng.integers(1, 15, (14, 8, 3)))
    counts[0, 0] = 1, 1, 65533
    leaves = map(Leaves.of_class_weights, counts)
    trees = [replace(tree, leaves=each) for tree, each in zip(model.trees, leaves, strict=True)]
    model = replace(model, trees=tuple(trees))
    assert choose_scoring(model, lossy=False).method == "counts"
    check(model, rng.integers(0, 8, (20_000, 7)), "-DM_NO_DOUBLES")


def test_integers_are_not_trusted_with_a_tie_that_they_would_break(check):
    """0.1 + 0.2 is above 0.3 as doubles, but not once all three are rounded to points."""
    trees = tuple(
        Tree.from_preorder([Cut(0, 0.0), None, None], Leaves.of_scores([amount, 0]))
        for amount in (0.1, 0.2, -0.3)
    )
    model = Model(X, ("y",), (0, 1), trees, output=Link("sigmoid", cutoff=0.0))
    assert check(model, [[0], [1]])[0].labels == [1, 0]


@pytest.mark.parametrize("name", ["digits", "breast_cancer"])
def test_the_forests_keep_scikit_learns_labels(check, name):
    fitted, rows = forest(name)
    assert check(treegen.convert(fitted), rows)[0].labels == fitted.predict(rows).tolist()


@pytest.mark.parametrize("count", [256, 257, 65_536, 65_537])
def test_features_on_both_sides_of_an_index_width(check, count):
    features = tuple(Feature(f"x{n}") for n in range(count))
    rows = np.zeros((4, count))
    rows[:, -2:] = list(product([0, 1], repeat=2))
    check(regression(chain([Cut(count - 1, 0.5), Cut(count - 2, 0.5)]), features), rows)


@pytest.mark.parametrize("count", [127, 128, 255, 256, 257, 32_767, 32_768])
def test_nodes_on_both_sides_of_an_index_width(check, count):
    """A balanced tree of `count` splits, each with a threshold of its own."""
    nodes, waiting = [], [(0, count)]
    while waiting:
        low, high = waiting.pop()
        middle = (low + high) // 2
        nodes.append(Cut(0, float(middle)) if low < high else None)
        waiting += [(middle + 1, high), (low, middle)] if low < high else []
    check(regression(nodes), np.arange(count + 1)[:, None])


def test_fields_too_wide_for_a_32_bit_window(check, monkeypatch):
    monkeypatch.setattr(tables, "_widest_field", lambda plan: 26)  # as from 4 MB of trees on
    check(close_votes())


def test_sets_of_far_apart_codes(check):
    codes = (-(2**31), -5, 0, 16777217, 2**31 - 1)
    model = regression(chain([Member(0, (0, 3)), Member(0, (2, 4))]), (Feature("c", codes),))
    for input_type in ("int32", "float64"):
        check(model, np.add.outer(codes, [-1, 0, 0.5, 1]).reshape(-1, 1), input_type=input_type)


@pytest.mark.parametrize("make", [close_votes, boosted, HAZARDS["many_stumps"]])
def test_the_answers_that_are_counted_are_the_headers_own(check, make):
    model = make()
    rows = np.random.default_rng(0).integers(0, 8, (1000, len(model.features)))
    found = check(model, rows, input_type="uint16" if make is close_votes else None, scores="int")[
        0
    ]
    expected = header_answers(model, found.rows, lossy=True)
    if model.classes:
        assert found.labels == [model.classes[position] for position in expected]
    else:
        assert np.array_equal(found.outputs, expected)


def test_fast_math_is_refused_unless_the_scores_are_integers(check):
    with pytest.raises(DidNotRun, match="-ffast-math would change the scores"):
        check(boosted(), flags="-ffast-math")
    check(boosted(), flags="-ffast-math", scores="int")
