"""The part of a graph that makes the raw scores, as trees and a base."""

import math
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from treegen import limits
from treegen.errors import TreegenError
from treegen.importers.imported import Indices
from treegen.importers.onnx.columns import Columns
from treegen.importers.onnx.graph import Graph, Node
from treegen.importers.onnx.operators import LEAF, RawTree, count_targets, is_plain_sum, trees_of
from treegen.importers.onnx.trees import TreeBuilder
from treegen.ir import Leaves, Tree
from treegen.ir.floats import Floats
from treegen.limits import check_limit

FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)
_REGRESSORS = ("TreeEnsemble", "TreeEnsembleRegressor")
_GATHERS = ("Gather", "GatherElements")
_AXIS_1 = {"axis": 1}
_LAST_OF_RUNNING_SUM = ("Gather", _AXIS_1, ("CumSum", "terms", 1), [-1])
_TOTAL = (*_LAST_OF_RUNNING_SUM[:-1], -1)  # the same without the axis of the rounds
_BY_COLUMN = ("GatherElements", "table", "leaves")
_BASE = ("Expand", "base", ("Concat", {"axis": 0}, ("Shape", {"end": 1}, "rows"), [1, 1]))


class Total(NamedTuple):
    trees: list[Tree]
    base: Floats  # one for each score
    average: bool = False


class Sums:
    def __init__(self, graph: Graph, columns: Columns) -> None:
        self._graph, self._columns = graph, columns
        self._read: set[Node] = set()
        self._cells = 0
        self.added_by_runtime = False  # in float32, and with the tree operator's own quirks

    def read(self, raw: str) -> Total:
        graph = self._graph
        divided = graph.match(raw, ("Div", "sum", "count"))
        tensor = divided["sum"] if divided else raw
        found = graph.match(tensor, ("Squeeze", "sum", [1]))
        if found and not graph.match(found["sum"], _TOTAL):
            total = self._of_tables(found["sum"])
        elif graph.match(tensor, _TOTAL):
            total = self._of_tables(tensor)
        elif graph.match(tensor, _LAST_OF_RUNNING_SUM) or graph.match(tensor, _BY_COLUMN):
            total = self._of_tables(tensor, is_flat=True)
        else:
            shifted = graph.match(tensor, ("Add", "sum", "base"))
            total = self._of_regressors(shifted["sum"] if shifted else tensor, bool(divided))
            if shifted:
                total = total._replace(base=total.base + self._base(shifted["base"], total.base))
        return self._divided(total, graph.number(divided["count"]), raw) if divided else total

    def _divided(self, total: Total, divisor: float, tensor: str) -> Total:
        counts = np.zeros(len(total.base))
        for tree in total.trees:
            counts[tree.score_columns] += 1
        if (counts == divisor).all() and not total.average and not total.base.any():
            return total._replace(average=True)
        if not self.added_by_runtime or not divisor:
            raise self._graph.refusal(tensor)
        # onnxmltools divides a LightGBM forest by 100, however many trees it has.
        trees = [
            replace(tree, leaves=Leaves.of_scores(tree.leaves.scores / divisor))
            for tree in total.trees
        ]
        return Total(trees, total.base / divisor, total.average)

    def of_operator(self, operator: Node, n_scores: int, *, averaged: bool = False) -> list[Tree]:
        """The trees of an operator whose weights are the scores. With one score, all add to it."""
        self.added_by_runtime = True
        raw_trees, builder = self._open(operator)
        spans = [
            range(t.target.min(), t.target.max() + 1) if len(t.target) else range(1)
            for t in raw_trees
        ]
        counts = Counter(span.start for span in spans)
        all_wide = averaged and [counts[n] for n in range(n_scores)] != [counts[0]] * n_scores
        all_wide |= averaged and any(len(span) > 1 for span in spans)
        trees = []
        for tree, span in zip(raw_trees, spans, strict=True):
            targets = range(n_scores) if n_scores > 1 and (all_wide or len(span) > 1) else span
            self._count_cells(len(tree.mode) * len(targets) // 2)
            scores = tree.weights(targets)[tree.mode == LEAF]
            trees.append(builder.build(tree, scores, targets.start if n_scores > 1 else 0))
        return trees

    def _open(self, operator: Node) -> tuple[list[RawTree], TreeBuilder]:
        if operator in self._read:
            raise TreegenError(f"{operator} is added to the scores more than once")
        self._read.add(operator)
        trees = trees_of(operator)
        return trees, TreeBuilder(self._columns, self._columns.read_by(operator, trees))

    def _count_cells(self, cells: int) -> None:
        self._cells += cells
        check_limit(self._cells, limits.MAX_LEAF_SCORES, "the number of leaf scores")

    def _base(self, tensor: str, like: Floats) -> Floats:
        base = self._graph.constant(tensor, "f")
        if base.shape != like.shape:
            raise self._graph.refusal(tensor)
        return base.astype(np.float64)

    def _of_regressors(self, tensor: str, averaged: bool) -> Total:
        """One operator that adds up scores, or the Total of several."""
        added = self._graph.producer(self._graph.uncast(tensor, *FLOATS), "Sum")
        if added is None:
            return self._of_regressor(tensor, averaged)
        parts = [self._of_regressor(each, averaged) for each in added.inputs]
        if any(part.average or part.base.shape != parts[0].base.shape for part in parts):
            raise self._graph.refusal(added.outputs[0])
        trees = [tree for part in parts for tree in part.trees]
        return Total(trees, np.sum([part.base for part in parts], axis=0))

    def _of_regressor(self, tensor: str, averaged: bool) -> Total:
        tensor = self._graph.uncast(tensor, *FLOATS)
        operator = self._graph.producer(tensor, *_REGRESSORS)
        if operator is None:
            raise self._graph.refusal(tensor)
        aggregate = str(operator.attributes.get("aggregate_function", "SUM"))
        transform = str(operator.attributes.get("post_transform", "NONE"))
        if aggregate not in ("SUM", "1", "AVERAGE", "0"):
            raise TreegenError(f"{operator}: aggregate_function {aggregate!r} is not supported")
        n_scores, average = count_targets(operator), aggregate in ("AVERAGE", "0")
        is_ignored = (transform, n_scores) == ("LOGISTIC", 1)  # by onnxruntime
        if transform not in ("NONE", "0") and not is_ignored:
            raise TreegenError(f"{operator}: post_transform {transform!r} is not supported")
        trees = self.of_operator(operator, n_scores, averaged=averaged or average)
        return Total(trees, base_values(operator, n_scores), average)

    def _of_tables(self, total: str, *, is_flat: bool = False) -> Total:
        """treegen's exact form: blocks of trees whose leaf numbers pick scores from tables.

        A block adds [rows, rounds, scores], or if it is flat, [rows, rounds] to one score.
        """
        graph = self._graph
        blocks: list[tuple[str, bool]] = []  # the last first, and whether its rounds are summed
        earlier: str | None = total
        while earlier and not graph.match(earlier, _BASE):
            summed = graph.match(earlier, _LAST_OF_RUNNING_SUM)
            summed = summed or (None if blocks else graph.match(earlier, _TOTAL))
            terms = summed["terms"] if summed else earlier
            joined = graph.match(terms, ("Concat", _AXIS_1, "earlier", "terms")) if summed else None
            blocks.append((joined["terms"] if joined else terms, bool(summed)))
            earlier = joined["earlier"] if joined else None
        read = [self._of_block(terms, summed, is_flat) for terms, summed in reversed(blocks)]
        if len({n_scores for _, n_scores in read}) != 1:
            raise graph.refusal(total)
        base = np.zeros(read[0][1])
        if earlier and (found := graph.match(earlier, _BASE)):
            base = self._base(found["base"], base)
        trees = [tree for trees, _ in read for tree in trees]
        if self._starts_with_base(blocks[-1][0]) and not earlier:
            return _with_base_apart(trees, len(base))
        return Total(trees, base)

    def _starts_with_base(self, terms: str) -> bool:
        reshaped = self._graph.producer(terms, "Reshape")
        gather = self._graph.producer(reshaped.inputs[0] if reshaped else terms, *_GATHERS)
        return gather is not None and gather.inputs[0].startswith("base_")

    def _of_columns(self, found: dict[str, str], summed: bool) -> tuple[list[Tree], int]:
        """A block whose table has a column for each tree. The scores take turns."""
        graph, table = self._graph, self._graph.constant(found["table"], "f")
        operator, places = self._places_of(found["leaves"])
        raw_trees, builder = self._open(operator)
        shape = [0, len(raw_trees), 1]
        shape = graph.constant(found["shape"], "i").ravel().tolist() if "shape" in found else shape
        if (
            table.dtype != np.float64
            or table.shape[1:] != (len(raw_trees),)
            or [set(tree.target.tolist()) for tree in raw_trees]
            != [{n} for n in range(len(places))]
            or places.tolist() != list(range(count_targets(operator)))
            or (len(shape), shape[:1], math.prod(shape[1:])) != (3, [0], len(raw_trees))
            or shape[1] < 0
            or (shape[1] != 1 and not summed)
        ):
            raise graph.refusal(found["leaves"])
        self._count_cells(sum(len(tree.mode) for tree in raw_trees) // 2)
        trees = [
            builder.build(tree, _scores_of(tree, n, table[:, n], 0), n % shape[2])
            for n, tree in enumerate(raw_trees)
        ]
        return trees, shape[2]

    def _of_block(self, terms: str, summed: bool, is_flat: bool) -> tuple[list[Tree], int]:
        graph = self._graph
        if found := graph.match(terms, _BY_COLUMN if is_flat else ("Reshape", _BY_COLUMN, "shape")):
            return self._of_columns(found, summed)
        found = graph.match(terms, ("Gather", "table", "rows"))
        if not found or is_flat:
            raise graph.refusal(terms)
        table = graph.constant(found["table"], "f")
        shifted = graph.match(found["rows"], ("Add", "leaves", "starts"))
        operator, places = self._places_of(shifted["leaves"] if shifted else found["rows"])
        starts = graph.constant(shifted["starts"], "i") if shifted else np.zeros_like(places)
        raw_trees, builder = self._open(operator)
        if (
            table.dtype != np.float64
            or (table.ndim + places.ndim, starts.shape) != (3, places.shape)
            or not (table.size and table.ndim and places.ndim)
            or (len(places) != 1 and not summed)
            or [set(tree.target.tolist()) for tree in raw_trees]
            != [{n} for n in range(count_targets(operator))]
        ):
            raise graph.refusal(terms)
        n_scores = (table if table.ndim == 2 else places).shape[1]
        places, starts = places.reshape(len(places), -1), starts.reshape(len(places), -1)
        # The trees must stand in order, and an empty place (-1) must find only zeros.
        last, padding = len(raw_trees) - 1, np.unique(starts[places == -1])
        if (
            sorted(places[places != -1].tolist()) != list(range(last + 1))
            or not all(np.all(np.diff(column[column != -1]) > 0) for column in places.T)
            or len(padding) > 1
            or any(_scores_of(raw_trees[last], last, table, start).any() for start in padding)
        ):
            raise graph.refusal(terms)
        trees = []
        for number, row, score in sorted(
            (places[at], *at) for at in zip(*np.nonzero(places != -1), strict=True)
        ):
            tree = raw_trees[number]
            self._count_cells(len(tree.mode) * table[0].size // 2)
            scores = _scores_of(tree, number, table, starts[row, score])
            trees.append(builder.build(tree, scores, score))
        return trees, n_scores

    def _places_of(self, leaves: str) -> tuple[Node, Indices]:
        """The operator that gives the leaf numbers, and which of its trees stands at each place."""
        graph = self._graph
        reshaped = graph.match(leaves, ("Reshape", "leaves", "shape"))
        gathered = graph.match(leaves, ("Gather", _AXIS_1, "leaves", "places"))
        arranged = reshaped or gathered
        numbers = graph.uncast(arranged["leaves"] if arranged else leaves, TensorProto.INT32)
        operator = graph.producer(numbers, *_REGRESSORS)
        if operator is None or not is_plain_sum(operator):
            raise graph.refusal(numbers)
        if gathered:
            return operator, graph.constant(gathered["places"], "i")
        places = np.arange(count_targets(operator))
        if reshaped:
            shape = graph.constant(reshaped["shape"], "i").ravel().tolist()
            if (
                len(shape) != 3
                or (shape[0], shape[1] * shape[2]) != (0, len(places))
                or shape[1] < 0
            ):
                raise graph.refusal(leaves)
            places = places.reshape(shape[1:])
        return operator, places


def _with_base_apart(trees: list[Tree], n_scores: int) -> Total:
    """Leading trees of one leaf, one for each score, add up to the same as a base."""
    count = n_scores // trees[0].leaves.width
    shapes = [(len(tree), tree.first_score, tree.leaves.width * count) for tree in trees[:count]]
    if not trees[count:] or shapes != [(1, score, n_scores) for score in range(count)]:
        return Total(trees, np.zeros(n_scores))
    return Total(trees[count:], np.concatenate([tree.leaves.scores[0] for tree in trees[:count]]))


def base_values(operator: Node, n_scores: int) -> Floats:
    if not len(operator.array("base_values", "f")):
        return np.zeros(n_scores)
    return operator.array("base_values", "f", n_scores).astype(np.float64)


def _scores_of(tree: RawTree, target: int, table: Floats, start: int) -> Floats:
    numbers = tree.weights(range(target, target + 1))[tree.mode == LEAF, 0]
    rows = numbers + start
    if not ((rows >= 0) & (rows < len(table)) & (numbers == numbers.round())).all():
        raise TreegenError("a leaf's number is out of range for the table of scores")
    return np.asarray(table[rows.astype(np.intp)])
