"""How much each feature adds to a row's raw scores: path-dependent SHAP values.

The features behind a test play as one, and share what they earn equally. A leaf without a weight
had no training rows behind it, and a split with no weight on either side counts both alike.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir import evaluate
from treegen.ir.conditions import Condition, Member, tests_in
from treegen.ir.floats import Bools, Floats, Rows
from treegen.ir.lets import inputs_behind
from treegen.ir.tree import Tree
from treegen.runtime.contribution_kernels import NODE, add_credit, link_nodes

if TYPE_CHECKING:
    from treegen.ir.model import Model

_BLOCK_ROWS = 256  # whose stack stays in the nearest cache
_BYTES_AT_ONCE = 1 << 25  # of scratch space
_STEPS_AT_ONCE = 1 << 28  # rows x nodes x scores in one call, which bounds the wait for Ctrl-C


class Contributions:
    def __init__(self, model: Model, without: Collection[int] = ()) -> None:
        """`without` holds the numbers of trees to leave out."""
        self._model = model
        self._inputs_of = inputs_behind(model)
        self._players: dict[tuple[int, ...], int] = {}
        self._conditions: dict[Condition, int] = {}  # all but the plain thresholds
        self._player_of_column = np.full(len(model.columns), -1, np.int32)
        for column in model.used_columns:
            self._player_of_column[column] = self._player_for([column])
        base = np.array(model.base)
        self._trees = []
        for tree in (each for number, each in enumerate(model.trees) if number not in without):
            nodes, weights = self._nodes_of(tree), _leaf_weights(tree)
            link_nodes(nodes, weights, np.zeros(len(self._players), np.int32))
            base[tree.score_columns] += weights[tree.is_leaf] @ tree.leaves.scores
            if len(tree) > 1:
                self._trees.append((tree, nodes, _points(int(nodes["n_players"].max()))))
        self._base = base
        self._most_nodes = max(map(len, model.trees))
        self._depth = max((int(nodes["depth"].max()) for _, nodes, _ in self._trees), default=0)

    def _player_for(self, columns: list[int]) -> int:
        features = sorted({feature for column in columns for feature in self._inputs_of[column]})
        return self._players.setdefault(tuple(features), len(self._players))

    def _nodes_of(self, tree: Tree) -> NDArray[Any]:
        nodes = np.zeros(len(tree), NODE)
        nodes["threshold"], nodes["missing"] = tree.threshold, tree.missing
        nodes["false_child"], nodes["leaf"] = tree.false_child, tree.leaf_number
        column, player = nodes["column"], nodes["player"]
        is_plain = tree.feature >= 0
        column[:], player[:] = tree.feature, -1
        player[is_plain] = self._player_of_column[tree.feature[is_plain]]
        for node, condition in tree.side_table.items():
            column[node] = ~self._conditions.setdefault(condition, len(self._conditions))
            player[node] = self._player_for([test.feature for test in tests_in(condition)])
        return nodes

    def of(self, rows: Rows) -> Floats:
        """[rows, features + 1, scores], with the base last."""
        model = self._model
        found = np.zeros((len(rows), len(model.features) + 1, model.n_scores))
        found[:, -1] = self._base
        numbers_a_row = len(model.columns) + len(self._players) * model.n_scores
        size = min(
            _BYTES_AT_ONCE // (8 * numbers_a_row + len(self._conditions)),
            _STEPS_AT_ONCE // max(tree.leaves.scores.size for tree in model.trees),
        )
        size = max(size, 16)
        for first in range(0, len(rows), size):
            credit, part = self._credit(rows[first : first + size]), found[first : first + size]
            for features, player in self._players.items():
                # A let that reads no feature is the same for every row, like the base.
                for feature in features or [-1]:
                    part[:, feature] += credit[:, player].T / max(len(features), 1)
        found /= model.divisors
        return found

    def _credit(self, rows: Rows) -> Floats:
        """[scores, players, rows]"""
        compared = evaluate.as_compared(self._model, rows)
        columns, answers = np.array(compared.T, np.float64, order="C"), self._answers(compared)
        bytes_a_row = self._most_nodes + 24 * self._depth
        block = min(len(rows), _BLOCK_ROWS, max(8, _BYTES_AT_ONCE // bytes_a_row))
        courses = np.empty((self._most_nodes, block), np.uint8)
        stack = np.empty((self._depth + 1, 3, block + 8))  # padded, to spread over the cache's sets
        credit = np.zeros((self._model.n_scores, len(self._players), len(rows)))
        for tree, nodes, points in self._trees:
            own = credit[tree.score_columns]
            add_credit(nodes, tree.leaves.scores, points, columns, answers, courses, stack, own)
        return credit

    def _answers(self, compared: Floats) -> Bools:
        """[conditions, rows]"""
        model = self._model
        answers = np.empty((len(self._conditions), len(compared)), np.bool_)
        positions = cache(lambda column: model.columns[column].positions(compared[:, column]))
        for condition, number in self._conditions.items():
            if isinstance(condition, Member):  # by far the most common, so worth a look-up
                table = np.full(len(model.columns[condition.feature].codes) + 2, condition.negated)
                table[list(condition.members)], table[-1] = not condition.negated, condition.missing
                answers[number] = table[positions(condition.feature)]
            else:
                answers[number] = evaluate.holds(model, condition, compared)
        return answers


def _leaf_weights(tree: Tree) -> Floats:
    """By node. The `else` of a multiway split repeats the weights of the others, and has none."""
    weights = np.zeros(len(tree))
    weights[tree.is_leaf] = np.nan_to_num(tree.leaves.weights)
    weights[list(tree.defaults)] = 0
    return weights / (weights.max() or 1)  # so that no sum overflows


@cache
def _points(n_players: int) -> Floats:
    """Gauss-Legendre points in [0, 1], each with its weight.

    Half as many as the players are exact. With n points the error is also of the order of
    exp(-2 n^2 / players), so on a very long path fewer already leave nothing but rounding.
    """
    count = math.ceil(min(n_players / 2, math.sqrt(20 * n_players)))
    points, weights = np.polynomial.legendre.leggauss(count)
    return np.column_stack([(points + 1) / 2, weights / 2])
