"""From trees to the sum of their leaves.

The tree operators add in an order of their own, and the older one returns float32. So for exact
sums each tree only reports its leaf's number. That picks the leaf's scores from a float64 table,
and CumSum, the one reduction with a stated order, adds them.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from treegen.exporters.onnx.builder import GraphBuilder
from treegen.exporters.onnx.ensembles import Ensembles, LeafWeights
from treegen.ir import Model

LEAVES_ROLE = "leaves"
# Trees go in blocks of this many scores a row, which bounds the memory that a row needs.
_BLOCK_SCORES = 128
# An operator that adds scores is fastest if its nodes stay in the cache while all rows pass. But
# each costs a call and an output of its own.
_CACHED_NODES, _MAX_OPERATORS = 6000, 16


def add_leaves(model: Model, ensembles: Ensembles) -> list[str]:
    """For each block, the leaf that each row reaches in each tree: int32, [rows, trees]."""
    found = []
    for block in _blocks(model):
        trees = [
            LeafWeights(number, np.arange(float(len(model.trees[number].leaves)))[:, None], target)
            for target, number in enumerate(block)
        ]
        found.append(ensembles.add(LEAVES_ROLE, trees, len(block), np.int32))
    return found


def add_exact_sum(graph: GraphBuilder, model: Model, leaves: list[str]) -> str:
    """The base plus each tree's leaf, in order: float64, [rows, scores]."""
    total = _base_for_each_row(graph, model, leaves[0]) if any(model.base) else None
    for block, reached in zip(_blocks(model), leaves, strict=True):
        terms = _leaf_scores(graph, model, block, reached)
        if total is not None:
            terms = graph.side_by_side([total, terms])
        if total is not None or len(block) > 1:
            running = graph.node("CumSum", terms, graph.constant("axis", 1, np.int64))
            terms = graph.node("Gather", running, graph.constant("last", [-1], np.int64), axis=1)
        total = terms
    assert total is not None
    return graph.node("Squeeze", total, graph.constant("axis", [1], np.int64), role="sum")


def add_float32_sum(graph: GraphBuilder, model: Model, ensembles: Ensembles) -> str:
    """The same sum as the tree operator makes it, which is faster; returned as float64."""
    groups: list[list[LeafWeights]] = []
    room, share = 0, max(_CACHED_NODES, sum(map(len, model.trees)) // _MAX_OPERATORS)
    for number, tree in enumerate(model.trees):
        if room <= 0:
            groups.append([])
            room = share
        groups[-1].append(LeafWeights(number, tree.leaves.scores, tree.first_score))
        room -= len(tree)
    parts = [ensembles.add("scores", trees, model.n_scores, np.float32) for trees in groups]
    total = graph.cast(graph.node("Sum", *parts) if parts[1:] else parts[0], np.float64)
    if any(model.base):
        total = graph.node("Add", total, graph.constant("base", model.base, np.float64))
    return total


def _blocks(model: Model) -> Iterator[range]:
    """Runs of trees with leaves of one width."""
    max_rounds = max(1, _BLOCK_SCORES // model.n_scores)
    start = 0
    rounds: Counter[int] = Counter()
    for number, tree in enumerate(model.trees):
        same_width = tree.leaves.width == model.trees[start].leaves.width
        if not same_width or rounds[tree.first_score] == max_rounds:
            yield range(start, number)
            start, rounds = number, Counter()
        rounds[tree.first_score] += 1
    yield range(start, len(model.trees))


def _base_for_each_row(graph: GraphBuilder, model: Model, leaves: str) -> str:
    rows = graph.node("Shape", leaves, end=1)
    shape = graph.node("Concat", rows, graph.constant("ones", [1, 1], np.int64), axis=0)
    return graph.node("Expand", graph.constant("base", model.base, np.float64), shape)


def _leaf_scores(graph: GraphBuilder, model: Model, block: range, leaves: str) -> str:
    """What the block adds, as [rows, rounds, scores]. In a round, a score has one tree at most."""
    trees = model.trees[block.start : block.stop]
    table = np.concatenate([tree.leaves.scores for tree in trees])
    starts = np.cumsum([0, *(len(tree.leaves) for tree in trees)])
    if trees[0].leaves.width == model.n_scores:
        starts = starts[:-1]
    else:
        places = _places(model, block)
        table, starts = table[:, 0], starts[places]
        if np.array_equal(places.ravel(), np.arange(len(trees))):
            leaves = graph.node(
                "Reshape", leaves, graph.constant("shape", [0, *places.shape], np.int64)
            )
        else:
            # An empty place reads the last tree's leaf number, and finds a zero under it.
            table = np.append(table, np.zeros(len(trees[-1].leaves)))
            leaves = graph.node(
                "Gather", leaves, graph.constant("places", places, np.int64), axis=1
            )
    if starts.any():
        leaves = graph.node("Add", leaves, graph.constant("first_leaf", starts, np.int32))
    return graph.node("Gather", graph.constant("leaf_scores", table, np.float64), leaves)


def _places(model: Model, block: range) -> NDArray[np.int64]:
    """Which of the block's trees adds to each score in each round, or -1: [rounds, scores]."""
    scores = [model.trees[number].first_score for number in block]
    places = np.full((max(Counter(scores).values()), model.n_scores), -1)
    rounds: Counter[int] = Counter()
    for number, score in enumerate(scores):
        places[rounds[score], score] = number
        rounds[score] += 1
    return places
