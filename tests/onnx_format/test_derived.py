"""Lets, tables, several sums and formulas as ONNX nodes."""

from dataclasses import replace

import numpy as np
import pytest

import treegen
from onnx_format.test_export import both_opsets, check
from support.derived_models import ABC, DERIVED_HAZARDS, random_derived_model
from treegen.ir import Cut, Formula, Leaves, Let, Model, Sum, Table, Tree
from treegen.ir.expressions import Number, apply, read

A, B = read(0), read(1)


@both_opsets
@pytest.mark.parametrize("name", DERIVED_HAZARDS)
def test_hazards(name, opset, tmp_path):
    model = DERIVED_HAZARDS[name]()
    check(model, tmp_path, onnx_opset=opset)
    check(model, tmp_path, np.empty((0, len(model.features))), onnx_opset=opset, onnx_leaves=True)


@both_opsets
@pytest.mark.parametrize("scores", ["float64", "float32"])
def test_random_models(opset, scores, tmp_path):
    for seed in range(30):
        options = {"input_type": [None, "float32", "float64"][seed % 3], "onnx_leaves": seed % 2}
        check(random_derived_model(seed), tmp_path, onnx_opset=opset, scores=scores, **options)


def signs_of(lets, threshold=0.0):
    """A tree for each let."""
    nodes = ([Cut(3 + n, threshold), None, None] for n in range(len(lets)))
    trees = tuple(Tree.from_preorder(each, Leaves.of_scores([0, 1])) for each in nodes)
    named = tuple(Let(f"let{n}", each) for n, each in enumerate(lets))
    return Model(ABC, ("y",), None, trees, lets=named)


def tempting_arithmetic():
    """Each let is what remains of a step that an optimiser would leave out."""
    nothing = apply("subtract", A, A)
    nearly_a = [
        apply("multiply", A, 1 + 1e-9),
        apply("multiply", apply("add", 1, 1e-9), A),
        apply("divide", A, 1 - 1e-9),
        apply("float32", A),
    ]
    lets = [apply("subtract", each, A) for each in nearly_a]
    lets += [apply("add", nothing, 1e-60), apply("subtract", nothing, -1e-60), (Number(1.0),)]
    by_reciprocal = apply("multiply", apply("divide", 1, A), B)
    return signs_of([*lets, apply("subtract", by_reciprocal, apply("divide", B, A))])


def wide_table():
    """Its keys have more combinations than a float64 can number."""
    keys = tuple(Cut(0, n / 10 - 6) for n in range(120))
    entries = tuple(((0,) * n + (1,) * (120 - n), float(n % 3)) for n in range(0, 120, 2))
    return signs_of([Table(keys, entries, 1.0), Table(keys[:1], (), 1.0)], 0.5)


@both_opsets
@pytest.mark.parametrize("make", [tempting_arithmetic, wide_table])
def test_what_the_runtime_would_round_differently(make, opset, tmp_path):
    check(make(), tmp_path, np.random.default_rng(0).normal(size=(500, 3)) * 3, onnx_opset=opset)


def test_the_trees_of_two_sums_may_take_turns(tmp_path):
    model = DERIVED_HAZARDS["two_forests"]()
    check(
        replace(model, trees=tuple(model.trees[n] for n in (0, 2, 1))), tmp_path, onnx_leaves=True
    )


def test_a_missing_rank_and_a_sum_without_trees(tmp_path):
    tree = Tree.from_preorder([Cut(0, 0.0), None, None], Leaves.of_scores([0, 4]))
    output = Formula((), ((Number(0.5),), apply("divide", B, A)))
    model = Model(ABC, ("y",), (0, 1), (tree,), sums=(Sum((0,)), Sum((1,))), output=output)
    assert check(model, tmp_path, np.array([[-1.0, 0, 0], [1, 0, 0]]))[0].labels == [1, 0]


@pytest.mark.parametrize(("name", "cause"), [("ratio", '"burden"'), ("two_forests", "a formula")])
def test_import_refuses_by_name(name, cause, tmp_path):
    treegen.export(DERIVED_HAZARDS[name](), tmp_path / "m.onnx")
    with pytest.raises(treegen.TreegenError, match=f"{cause}.*keep the model as a .tree"):
        treegen.load(tmp_path / "m.onnx")
