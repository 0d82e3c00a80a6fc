"""The reference evaluator: what a model means. It reads the IR itself and no view of it."""

from __future__ import annotations

from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir.conditions import Condition, Cut, Test, fold
from treegen.ir.expressions import evaluate_expression
from treegen.ir.floats import Bools, Floats, Ints, Rows, round_nearest
from treegen.ir.lets import Table
from treegen.ir.tree import LEAF, SIDE, Tree

if TYPE_CHECKING:
    from treegen.ir.model import Model

_MANY_ROWS = 512


def as_compared(model: Model, rows: Rows) -> Floats:
    """The rows' columns, with numbers, but not category codes, in the model's precision."""
    is_number = [feature.categories is None for feature in model.features]
    inputs = np.where(is_number, round_nearest(rows, model.precision), rows)
    if not model.lets:
        return inputs
    columns = np.empty((len(rows), len(model.columns)), order="F")
    columns[:, : len(model.features)] = inputs
    by_column = list(columns.T)
    for column, let in enumerate(model.lets, len(model.features)):
        if isinstance(let.value, Table):
            values = _looked_up(model, let.value, columns)
        else:
            values = evaluate_expression(let.value, by_column)
        columns[:, column] = round_nearest(values, model.precision)
    return columns


def _looked_up(model: Model, table: Table, compared: Floats) -> Floats:
    parts = [
        model.columns[key].positions(compared[:, key])
        if isinstance(key, int)
        else holds(model, key, compared)
        for key in table.keys
    ]
    distinct, of_row = np.unique(np.column_stack(parts).astype(int), axis=0, return_inverse=True)
    entries = dict(table.entries)
    values = np.array([entries.get(tuple(each), table.default) for each in distinct.tolist()])
    categories = compared[:, [key for key in table.keys if isinstance(key, int)]]
    return np.where(np.isnan(categories).any(axis=1), np.nan, values[of_row.ravel()])


def holds(
    model: Model, condition: Condition, compared: Floats, rows: NDArray[np.intp] | None = None
) -> Bools:
    """The condition's answer for each row of `as_compared`, or for these `rows` of it."""

    def of_test(test: Test) -> Bools:
        values = compared[:, test.feature] if rows is None else compared[:, test.feature][rows]
        if isinstance(test, Cut):
            inside = values <= test.threshold
        else:
            codes = model.columns[test.feature].codes[list(test.members)]
            inside = values == codes[0] if len(codes) == 1 else np.isin(values, codes)
        answers: Bools = inside != test.negated
        answers[np.isnan(values)] = test.missing
        return answers

    return fold(
        condition,
        of_test,
        lambda word, terms: reduce(np.logical_and if word == "and" else np.logical_or, terms),
    )


def leaves(model: Model, rows: Rows) -> Ints:
    """The leaf that each row reaches in each tree: [rows, trees]."""
    compared = as_compared(model, rows)
    found = np.empty((len(rows), len(model.trees)), np.int32, order="F")
    for number, tree in enumerate(model.trees):
        found[:, number] = tree.leaf_number[final_nodes(model, tree, compared)]
    return found


def final_nodes(model: Model, tree: Tree, compared: Floats) -> Ints:
    """Many rows at one node are parted together, which costs little for each row. Then all move
    down one level at a time, which costs little for each node."""
    nodes = np.zeros(len(compared), np.int32)
    waiting = [(0, np.arange(len(compared)))]
    while waiting:
        node, rows = waiting.pop()
        if len(rows) < _MANY_ROWS or tree.feature[node] == LEAF:
            nodes[rows] = node
        else:
            answers = holds(model, tree.condition(node), compared, rows)
            waiting += [(int(tree.false_child[node]), rows[~answers]), (node + 1, rows[answers])]
    moving = np.arange(len(compared))
    while len(moving := moving[tree.feature[nodes[moving]] != LEAF]):
        at = nodes[moving]
        features = tree.feature[at]
        values = compared[moving, features.clip(min=0)]
        answers = np.where(np.isnan(values), tree.missing[at], values <= tree.threshold[at])
        for group in _grouped_by(at, np.flatnonzero(features == SIDE)):
            condition = tree.side_table[int(at[group[0]])]
            answers[group] = holds(model, condition, compared, moving[group])
        nodes[moving] = np.where(answers, at + 1, tree.false_child[at])
    return nodes


def _grouped_by(keys: Ints, indices: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    ordered = indices[np.argsort(keys[indices], kind="stable")]
    return np.split(ordered, np.flatnonzero(np.diff(keys[ordered])) + 1) if len(ordered) else []


def raw_scores(model: Model, reached: Ints) -> Floats:
    """The raw scores of rows that reached these leaves: [rows, scores]."""
    raw = np.tile(np.array(model.base), (len(reached), 1))
    for number, tree in enumerate(model.trees):
        raw[:, tree.score_columns] += tree.leaves.scores[reached[:, number]]
    return np.asarray(raw / model.divisors)


def outputs(model: Model, raw: Floats) -> Floats:
    """Class probabilities, or a regression's values: [rows, outputs]."""
    return model.output.values_of(raw)


def class_positions(model: Model, raw: Floats) -> NDArray[np.intp]:
    return np.asarray(model.costed_output.ranks_of(raw).argmax(axis=1))


def predictions(model: Model, raw: Floats) -> NDArray[Any]:
    if model.classes is not None:
        return model.class_array[class_positions(model, raw)]
    values = outputs(model, raw)
    return values[:, 0] if model.n_outputs == 1 else values
