"""From trees to the sum of their leaves.

The tree operators add in an order of their own, and the older one returns float32. So for exact
sums each tree only reports its leaf's row in a float64 table of scores, and CumSum, the one
reduction with a stated order, adds those. The base goes first, as trees of one leaf.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.exporters.onnx.builder import GraphBuilder
from treegen.exporters.onnx.ensembles import Ensembles, LeafWeights
from treegen.ir import Model, Sum
from treegen.ir.features import FLOAT32_INTEGERS
from treegen.ir.floats import Floats
from treegen.ir.output import placed_sums

LEAVES_ROLE = "leaves"
# Trees go in blocks of this many scores a row, which bounds the memory that a row needs.
_BLOCK_SCORES = 512
# Fewer blocks are quicker for one row, and smaller ones for a batch, whose sums stay in the cache.
_BLOCK_TREES = 255
# A table with a column for each tree is the quickest to read. It is as long as the largest tree,
# so a block ends before it has this many cells for each leaf, unless it is small.
_CELLS_A_LEAF, _SMALL_TABLE = 4, 1 << 14
# An operator that adds scores is fastest if its nodes stay in the cache while all rows pass. But
# each costs a call and an output of its own.
_CACHED_NODES, _MAX_OPERATORS = 6000, 16


class Block(NamedTuple):
    """Trees of one sum with leaves of one width. Their targets are counted within the sum."""

    trees: list[LeafWeights]
    starts: NDArray[np.int64]  # by tree: the table's row for its first leaf, and then the end
    offsets: NDArray[np.int64]  # by tree: what the operator adds to its leaves' numbers
    places: NDArray[np.int64] | None  # which tree adds to each score in each round, if not in turn
    reached: str  # int32, [rows, trees]


def add_blocks(model: Model, ensembles: Ensembles) -> list[list[Block]]:
    """The blocks of each sum."""
    return [
        [
            _add_block(ensembles, trees, each.width)
            for trees in _runs(_terms(model, each, first), each.width)
        ]
        for each, first in placed_sums(model)
    ]


def leaf_columns(sums: list[list[Block]]) -> tuple[list[int], list[int]]:
    """By the model's tree: its column among all that the blocks reach, and its offset there."""
    blocks = [block for blocks in sums for block in blocks]
    numbers = [tree.tree for block in blocks for tree in block.trees]
    column_of = {number: column for column, number in enumerate(numbers) if number is not None}
    columns = [column_of[number] for number in range(len(column_of))]
    return columns, np.concatenate([block.offsets for block in blocks])[columns].tolist()


def add_leaves(graph: GraphBuilder, sums: list[list[Block]]) -> str:
    """The leaf that each row reaches in each tree: int32, [rows, trees]."""
    columns, offsets = leaf_columns(sums)
    reached = graph.side_by_side([block.reached for blocks in sums for block in blocks])
    ordered = graph.node("Gather", reached, graph.constant("trees", columns, np.int64), axis=1)
    return graph.node("Sub", ordered, graph.constant("first_leaf", offsets, np.int32))


def add_exact_sum(graph: GraphBuilder, blocks: list[Block], n_scores: int) -> str:
    """One sum's base plus each tree's leaf, in order: float64, [rows, scores]."""
    total = None
    for block in blocks:
        terms = _leaf_scores(graph, block, n_scores)
        if total is None and len(block.trees) == 1:
            total = terms
            continue
        terms = graph.side_by_side([total, terms]) if total else terms
        running = graph.node("CumSum", terms, graph.constant("axis", 1, np.int64))
        drops_axis = block is blocks[-1] and n_scores > 1
        last = graph.constant("last", -1 if drops_axis else [-1], np.int64)
        total = graph.node("Gather", running, last, axis=1)
    assert total is not None
    if total == terms and n_scores > 1:
        return graph.node("Squeeze", total, graph.constant("axis", [1], np.int64))
    return total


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


def _terms(model: Model, each: Sum, first: int) -> list[LeafWeights]:
    trees = [
        LeafWeights(number, tree.leaves.scores, tree.first_score - first)
        for number, tree in enumerate(model.trees)
        if first <= tree.first_score < first + each.width
    ]
    if trees and not any(each.base):
        return trees
    width = trees[0].weights.shape[1] if trees else each.width
    parts: Floats = np.reshape(each.base, (-1, 1, width))
    return [*(LeafWeights(None, part, score) for score, part in enumerate(parts)), *trees]


def _runs(trees: list[LeafWeights], n_scores: int) -> Iterator[list[LeafWeights]]:
    max_rounds = max(1, _BLOCK_SCORES // n_scores)
    start = n_leaves = longest = 0
    rounds: Counter[int] = Counter()
    for number, tree in enumerate(trees):
        size = len(tree.weights)
        cells = max(longest, size) * (number + 1 - start) if tree.weights.shape[1] == 1 else 0
        if (
            tree.weights.shape[1] != trees[start].weights.shape[1]
            or rounds[tree.first_target] == max_rounds
            or (tree.first_target == 0 and number - start >= _BLOCK_TREES)
            or n_leaves + size > FLOAT32_INTEGERS
            or cells > max(_SMALL_TABLE, _CELLS_A_LEAF * (n_leaves + size))
        ):
            yield trees[start:number]
            start, n_leaves, longest, rounds = number, 0, 0, Counter()
        rounds[tree.first_target] += 1
        n_leaves, longest = n_leaves + size, max(longest, size)
    yield trees[start:]


def _add_block(ensembles: Ensembles, trees: list[LeafWeights], n_scores: int) -> Block:
    starts = np.cumsum([0, *(len(tree.weights) for tree in trees)])
    places = None if trees[0].weights.shape[1] == n_scores else _places(trees, n_scores)
    if places is not None and np.array_equal(places.ravel(), np.arange(len(trees))):
        places = None
    offsets = starts[:-1] if trees[0].weights.shape[1] > 1 else np.zeros(len(trees), np.int64)
    numbering = [
        LeafWeights(tree.tree, offset + np.arange(float(len(tree.weights)))[:, None], target)
        for target, (tree, offset) in enumerate(zip(trees, offsets, strict=True))
    ]
    reached = ensembles.add(LEAVES_ROLE, numbering, len(trees), np.int32)
    return Block(trees, starts, offsets, places, reached)


def _leaf_scores(graph: GraphBuilder, block: Block, n_scores: int) -> str:
    """What the block adds, as [rows, rounds, scores], or [rows, rounds] for a single score.

    In a round, a score has one tree at most.
    """
    trees, rows = block.trees, block.reached
    role = "leaf_scores" if trees[0].tree is not None else "base_and_leaf_scores"
    if block.places is None and trees[0].weights.shape[1] == 1:
        table: Floats = np.zeros((max(len(tree.weights) for tree in trees), len(trees)))
        for column, tree in enumerate(trees):
            table[: len(tree.weights), column] = tree.weights[:, 0]
        scores = graph.node("GatherElements", graph.constant(role, table, np.float64), rows)
        if n_scores == 1:
            return scores
        shape = [0, len(trees) // n_scores, n_scores]
        return graph.node("Reshape", scores, graph.constant("shape", shape, np.int64))
    table = np.concatenate([tree.weights for tree in trees])
    if block.places is not None:
        # An empty place reads the last tree's leaf number, and finds a zero under it.
        table = np.append(table, np.zeros(len(trees[-1].weights)))
        rows = graph.node("Gather", rows, graph.constant("places", block.places, np.int64), axis=1)
        starts = graph.constant("first_leaf", block.starts[block.places], np.int32)
        rows = graph.node("Add", rows, starts)
    return graph.node("Gather", graph.constant(role, table, np.float64), rows)


def _places(trees: list[LeafWeights], n_scores: int) -> NDArray[np.int64]:
    """Which of the trees adds to each score in each round, or -1: [rounds, scores]."""
    scores = [tree.first_target for tree in trees]
    places = np.full((max(Counter(scores).values()), n_scores), -1)
    rounds: Counter[int] = Counter()
    for number, score in enumerate(scores):
        places[rounds[score], score] = number
        rounds[score] += 1
    return places
