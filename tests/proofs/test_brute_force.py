"""Every verdict on small random models, against a grid that holds every distinct input."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

import treegen
from support.derived_models import random_derived_model
from support.grids import FEATURES, GRID, grid_condition, grid_model
from support.random_models import pick, random_rows
from treegen.ir import (
    Cut,
    Feature,
    Formula,
    Leaves,
    Let,
    Link,
    Member,
    Model,
    Monotonic,
    Requirement,
    Sum,
    Table,
    Tree,
    evaluate,
)
from treegen.ir.conditions import combine
from treegen.ir.expressions import apply, read
from treegen.ir.requirements import claim_holds, outcomes
from treegen.proofs.hunt import Hunt
from treegen.proofs.proving import decide
from treegen.runtime.rows import encode_rows

pytestmark = pytest.mark.filterwarnings("ignore:.*unseen")

KINDS = ["tree", "value", "boosted", "forest", "costs", "softmax", "formula", "table"]
SEEDS = [range(12), pytest.param(range(12, 50), marks=pytest.mark.thorough)]


@pytest.fixture(autouse=True)
def only_the_solver_finds_rows(monkeypatch):
    """Otherwise a solver that called everything proven would pass."""
    monkeypatch.setattr(Hunt, "greedy", lambda *_: None)
    monkeypatch.setattr("treegen.proofs.monotonic._CELLS_TO_TRY", 0)
    monkeypatch.setattr("treegen.proofs.differences._CELLS_TO_TRY", 0)


def small_model(kind, rng):
    shapes = [grid_model(rng.integers(1 << 30), 4).trees[0] for _ in range(4)]
    step = pick(rng, [1, 0.1, 0.1])  # ties are exact with the one, and rounded with the other

    def scored(width):
        return tuple(
            replace(
                tree,
                leaves=Leaves.of_scores(step * rng.integers(-3, 4, len(tree.leaves))),
                first_score=number % width,
            )
            for number, tree in enumerate(shapes)
        )

    two = FEATURES, ("y",), ("no", "yes")
    if kind == "tree":
        return Model(*two, tuple(shapes[:1]))
    if kind in ("forest", "costs"):
        costs = {("no", "yes"): 3} if kind == "costs" else {}
        return Model(*two, tuple(shapes[:3]), sums=(Sum((0, 0), average=True),), costs=costs)
    if kind == "boosted":
        return Model(*two, scored(1), sums=(Sum((step,)),), output=Link("sigmoid", cutoff=0.0))
    if kind == "softmax":
        return Model(FEATURES, ("y",), ("p", "q", "r"), scored(3), output=Link("softmax"))
    if kind == "formula":
        mean = apply(
            "divide", apply("add", apply("sigmoid", read(0)), apply("sigmoid", read(1))), 2
        )
        output = Formula((), (apply("subtract", 1, mean), mean))
        return Model(*two, scored(2), sums=(Sum((0,)), Sum((0,))), output=output)
    model = Model(FEATURES, ("y",), None, scored(1))
    if kind == "table":
        table = Table((2, Cut(0, 0.0)), (((0, 1), 1.0), ((1, 0), 2.0), ((1, 1), 3.0)), 0.0)
        tests = [Cut(3, 1.0, missing=True), None, Cut(3, 2.0), None, None]
        tree = Tree.from_preorder(tests, Leaves.of_scores(step * rng.integers(-3, 4, 3)))
        model = replace(model, lets=(Let("rate", table),), trees=(*model.trees, tree))
    return model


def meeting(model, when, rows):
    if when is None:
        return np.ones(len(rows), bool)
    return evaluate.holds(model, when, evaluate.as_compared(model, rows))


def claims_near_the_truth(model, found, rng):
    """Bounds at the very extremes, and just short of them."""
    outcome = found.shape[1] - 1
    values = np.unique(found[:, outcome]) if len(found) else np.zeros(1)
    yield Cut(outcome, values[-1])
    yield Cut(outcome, np.nextafter(values[-1], -math.inf))
    yield Cut(outcome, values[0] - 1e-6, negated=True)
    yield Cut(outcome, values[0], negated=True)
    middle = pick(rng, values) + pick(rng, [-1e-3, 0.02])
    yield combine("or", [Cut(outcome, middle - 0.01), Cut(outcome, middle + 0.01, negated=True)])
    if model.classes:
        label = Member(0, (int(rng.integers(model.n_outputs)),), negated=bool(rng.integers(2)))
        yield label
        yield combine(pick(rng, ["and", "or"]), [label, Cut(outcome, pick(rng, values) + 1e-6)])


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_claims_under_a_condition(kind, seeds):
    verdicts = set()
    for seed in seeds[::2]:
        rng = np.random.default_rng(seed)
        model = small_model(kind, rng)
        when = grid_condition(rng) if rng.random() < 0.8 else None
        found = outcomes(model, GRID)[meeting(model, when, GRID)]
        for claim in claims_near_the_truth(model, found, rng):
            proof = decide(model, Requirement(when, claim), 60)
            is_true = claim_holds(claim, found).all()
            assert proof.verdict == ("proven" if is_true else "refuted"), (seed, proof)
            verdicts.add(proof.verdict)
            if not is_true:
                rows = encode_rows(model.features, [proof.example])
                assert meeting(model, when, rows)
                assert not claim_holds(claim, outcomes(model, rows))
    assert verdicts == {"proven", "refuted"}


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_monotonic_claims(kind, seeds):
    verdicts = set()
    for seed, increasing in itertools.product(seeds, (True, False)):
        rng = np.random.default_rng(seed)
        model = small_model(kind, rng)
        when = grid_condition(rng) if rng.random() < 0.7 else None
        found = outcomes(model, GRID)
        values = np.where(meeting(model, when, GRID), found[:, -1], np.nan).reshape(5, -1)[:4]
        values = values if increasing else -values
        drop = np.nan_to_num([a - b for a, b in itertools.combinations(values, 2)]).max()
        proof = decide(model, Requirement(when, Monotonic(found.shape[1] - 1, 0, increasing)), 60)
        verdicts.add(proof.verdict)
        if not (kind == "softmax" and 0 < drop < 1e-15):  # which is softmax's own rounding
            assert proof.verdict == ("refuted" if drop > 0 else "proven"), (seed, proof)
        if proof.example:
            smaller, larger = proof.example
            assert smaller["a"] < larger["a"]
            assert {**smaller, "a": 0} == {**larger, "a": 0}
            before, after = outcomes(model, encode_rows(model.features, [smaller, larger]))[:, -1]
            assert after < before if increasing else after > before
    assert verdicts == {"proven", "refuted"}


@pytest.mark.parametrize("kind", ["value", "boosted", "softmax"])
def test_edits_that_may_cancel(kind, monkeypatch):
    monkeypatch.setattr("treegen.analysis.diff._ENSEMBLE_ROWS", 1)
    verdicts = set()
    for seed in range(12):
        rng = np.random.default_rng(seed)
        old = small_model(kind, rng)
        rule = grid_condition(rng)
        undoing = rule if seed % 2 else combine("and", [rule, grid_condition(rng)])
        added = [
            Tree.from_preorder([test, None, None], Leaves.of_scores([amount, 0]))
            for test, amount in ((rule, 2), (undoing, -2))
        ]
        new = replace(old, trees=(added[0], *old.trees, added[1]))
        found = treegen.diff(old, new)
        is_same = np.array_equal(outcomes(old, GRID), outcomes(new, GRID))
        assert found.verdict == ("equivalent" if is_same else "different"), seed
        verdicts.add(found.verdict)
        if not is_same:
            largest = np.abs(old.predict_raw(GRID) - new.predict_raw(GRID)).max()
            assert float(found.notes[1].split()[-1]) == pytest.approx(largest, abs=1e-6)
    assert len(verdicts) == 2


@pytest.mark.parametrize(
    "seeds", [range(8), pytest.param(range(8, 40), marks=pytest.mark.thorough)]
)
def test_no_monotonic_claim_over_a_let_is_proven_that_a_pair_breaks(seeds):
    values = [-math.inf, -1e308, -2, -0.5, 0, 1e-300, 0.5, 2, 1e308, math.inf]
    grid = np.array(list(itertools.product(values, [*values, math.nan])))
    verdicts = set()
    for seed in seeds:
        rng = np.random.default_rng(seed)
        operands = map(read, rng.permutation(2).tolist())
        let = Let("r", apply(pick(rng, ["divide", "divide", "multiply", "subtract"]), *operands))
        test = Cut(2, pick(rng, [-1.0, 0.0, 1.0]), missing=bool(rng.integers(2)))
        tree = Tree.from_preorder([test, None, None], Leaves.of_scores([0, 1]))
        model = Model((Feature("a"), Feature("b")), ("y",), None, (tree,), "float64", lets=(let,))
        when = Cut(int(rng.integers(2)), 0.0, negated=bool(rng.integers(2)))
        found = np.where(meeting(model, when, grid), outcomes(model, grid)[:, 0], np.nan)
        steps = [b - a for a, b in itertools.combinations(found.reshape(len(values), -1), 2)]
        for sign in (1, -1):
            proof = decide(model, Requirement(when, Monotonic(0, 0, sign > 0)), 60)
            verdicts.add(proof.verdict)
            assert not (proof and (sign * np.array(steps) < 0).any()), (seed, proof)
    assert verdicts >= {"proven", "refuted"}


def test_no_claim_over_lets_and_formulas_is_proven_that_a_row_breaks():
    for seed in range(30):
        model = random_derived_model(seed, max_leaves=5)
        found = outcomes(model, random_rows(model, 1000))[:, -1]
        outcome = model.n_outputs - (model.classes is None)
        claim = Cut(outcome, float(np.nextafter(np.nanmax(found), -math.inf)))
        assert decide(model, Requirement(None, claim), 2).verdict != "proven", seed
