"""A model's trees as one graph of simple tests, in which equal subtrees are one node.

A test is `x <= threshold` or `x in set`. An `and` or an `or` becomes a split for each of
its tests, which share the two subtrees, so it needs no code of its own in the header.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treegen.errors import TreegenError
from treegen.exporters.input_types import INPUT_TYPES, InputType
from treegen.ir import Condition, Cut, Model, Test
from treegen.ir.floats import Ints, next_above
from treegen.lower.jumps import FAILS, HOLDS, jumps_of
from treegen.lower.thresholds import Lowered, PlainTree

_MAX_VISITS = 100_000

Operand = float | tuple[float, ...]  # a threshold, or a set's ascending codes


class Split(NamedTuple):
    feature: int
    operand: Operand
    missing: bool  # the answer for NaN
    yes: int
    no: int


class Graph(NamedTuple):
    nodes: list[Split | int]  # children come first; an int is a leaf's value
    roots: list[int]

    def longest_walk(self) -> int:
        """The most tests that one row can meet in all the trees together."""
        depths: list[int] = []
        for node in self.nodes:
            below = (depths[node.yes], depths[node.no]) if isinstance(node, Split) else (-1,)
            depths.append(1 + max(below))
        return sum(depths[root] for root in self.roots)


class Tests(NamedTuple):
    """The tests of all the streams of a header. Operands number the thresholds, then the sets."""

    thresholds: list[float]
    sets: list[tuple[float, ...]]
    operand_numbers: dict[Operand, int]
    feature_bits: int
    operand_bits: int
    has_missing: bool

    @property
    def split_bits(self) -> int:
        return 1 + self.feature_bits + self.operand_bits + 1


def build_graph(
    model: Model, lowered: Lowered, inputs: InputType, leaf_values: Sequence[Ints]
) -> Graph:
    """`leaf_values` has a number for each leaf of each tree. Leaves with equal numbers merge."""
    builder = _Builder(model, lowered.derived, inputs)
    roots = [builder.tree(*each) for each in zip(lowered.trees, leaf_values, strict=True)]
    return Graph(list(builder.numbers), roots)


def collect_tests(graphs: Sequence[Graph], *, has_missing: bool) -> Tests:
    splits = [node for graph in graphs for node in graph.nodes if isinstance(node, Split)]
    operands = {split.operand for split in splits}
    thresholds = sorted(each for each in operands if isinstance(each, float))
    sets = sorted(each for each in operands if isinstance(each, tuple))
    ordered: list[Operand] = [*thresholds, *sets]
    return Tests(
        thresholds,
        sets,
        {operand: number for number, operand in enumerate(ordered)},
        feature_bits=max((split.feature for split in splits), default=0).bit_length(),
        operand_bits=max(len(ordered) - 1, 0).bit_length(),
        has_missing=has_missing,
    )


class _Builder:
    """Each method adds what is not there yet, and returns the number of the node to start at."""

    def __init__(self, model: Model, derived: Sequence[Condition], inputs: InputType) -> None:
        self.model, self.derived, self.inputs = model, derived, inputs
        self.lowest, self.highest = inputs.limits
        self.has_missing = inputs.precision is not None
        self.numbers: dict[Split | int, int] = {}

    def tree(self, tree: PlainTree, leaf_values: Ints) -> int:
        thresholds = self.inputs.thresholds(tree.threshold, self.model.precision)
        values = leaf_values[tree.source.leaf_number]
        columns = (tree.column, thresholds, tree.missing_left, tree.left, tree.right, values)
        rows = list(zip(*(column.tolist() for column in columns), strict=True))
        n_columns = len(self.model.columns)
        made = [0] * len(rows)
        for node in reversed(range(len(rows))):
            column, threshold, missing, left, right, value = rows[node]
            if column < 0:
                made[node] = self._add(value)
            elif column < n_columns:
                made[node] = self._cut(column, threshold, missing, made[left], made[right])
            else:
                condition = self.derived[column - n_columns]
                made[node] = self._condition(condition, made[right], made[left])
        return made[0]

    def _condition(self, condition: Condition, yes: int, no: int) -> int:
        """Wire the tests from the last to the first, so that each knows where to go on."""
        made = {HOLDS: yes, FAILS: no}
        for number, jump in reversed(list(enumerate(jumps_of(condition)))):
            exits = (made[way if way < 0 else number + way] for way in jump[1:])
            made[number] = self._test(jump.test, *exits)
        return made[0]

    def _test(self, test: Test, yes: int, no: int) -> int:
        missing = test.missing != test.negated
        if test.negated:
            yes, no = no, yes
        if isinstance(test, Cut):
            threshold = float(self.inputs.thresholds(test.threshold, self.model.precision))
            return self._cut(test.feature, threshold, missing, yes, no)
        if not test.members:  # no value is in it, just as none is above infinity
            return self._cut(test.feature, math.inf, not missing, no, yes)
        codes = np.sort(self.model.columns[test.feature].codes[list(test.members)])
        return self._split(test.feature, tuple(codes.tolist()), missing, yes, no)

    def _cut(self, feature: int, threshold: float, missing: bool, yes: int, no: int) -> int:
        if threshold < self.lowest:
            return no
        if threshold >= self.highest and (missing or not self.has_missing):
            return yes
        return self._split(feature, threshold, missing, yes, no)

    def _split(self, feature: int, operand: Operand, missing: bool, yes: int, no: int) -> int:
        if yes == no:
            return yes
        return self._add(Split(feature, operand, missing and self.has_missing, yes, no))

    def _add(self, node: Split | int) -> int:
        return self.numbers.setdefault(node, len(self.numbers))


def check_categories(model: Model, inputs: InputType) -> None:
    """Refuse a category that would turn into another value on its way into a row."""
    for feature in (model.columns[position] for position in model.used_features):
        lost = np.flatnonzero(~inputs.holds(feature.codes))
        if feature.categories and len(lost):
            fitting = [
                name for name, each in INPUT_TYPES.items() if each.holds(feature.codes).all()
            ]
            code = f", whose code is {lost[0]}" if feature.kind == "text" else ""
            raise TreegenError(
                f"{inputs.name} inputs cannot hold the category "
                f"{feature.categories[lost[0]]!r} of {feature.name!r}{code}: "
                f"choose the input type {' or '.join(fitting)}"
            )


def is_constant(graph: Graph, inputs: InputType, n_features: int) -> bool:
    """Whether each tree is shown to have one value for all rows of this type."""
    visits = 0
    for root in graph.roots:
        values = set()
        # With each node, the least and the most of each feature that was tested on the way.
        waiting: list[tuple[int, dict[int, tuple[float, float]]]] = [(root, {})]
        while waiting:
            number, ranges = waiting.pop()
            node = graph.nodes[number]
            if not isinstance(node, Split):
                values.add(node)
            elif isinstance(node.operand, tuple) or node.feature >= n_features:
                waiting += (node.yes, ranges), (node.no, ranges)
            else:
                least, most = ranges.get(node.feature, inputs.limits)
                cut = float(inputs.thresholds(node.operand, "float64"))
                above = float(next_above(cut, inputs.precision)) if inputs.precision else cut + 1
                ways = (node.yes, least, min(cut, most)), (node.no, max(above, least), most)
                of_missing = inputs.precision and ways[not node.missing]
                waiting += [
                    (way[0], ranges | {node.feature: way[1:]})
                    for way in ways
                    if way[1] <= way[2] or way is of_missing
                ]
            if len(values) > 1 or (visits := visits + 1) > _MAX_VISITS:
                return False
    return True
