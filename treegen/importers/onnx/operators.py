"""The attributes of the three tree operators, as one list of trees."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen import limits
from treegen.errors import TreegenError
from treegen.importers.imported import Indices
from treegen.importers.onnx.graph import Node
from treegen.ir.floats import Bools, Floats
from treegen.limits import check_limit

# In the order of opset 5's numbers.
_MODES = ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER")
LEQ, LT, GTE, GT, EQ, NEQ, MEMBER, LEAF = range(8)
_MODE_OF = {f"BRANCH_{name}": mode for mode, name in enumerate(_MODES[:MEMBER])} | {"LEAF": LEAF}


@dataclass(frozen=True)
class RawTree:
    """Arrays by node, the root first. Nodes may be shared, or not reached at all."""

    mode: Indices
    column: Indices
    threshold: Floats
    missing: Bools
    on_true: Indices
    on_false: Indices
    rank: Indices  # of two children, the lower comes first in the model
    members: dict[int, Floats]
    # The weights, as entries: several, or none, may belong to one leaf.
    leaf: Indices
    target: Indices
    weight: Floats

    def weights(self, targets: range) -> Floats:
        """[nodes, targets]"""
        cells = len(self.mode) * len(targets)
        check_limit(cells, limits.MAX_LEAF_SCORES, "the number of leaf scores")
        table = np.zeros((len(self.mode), len(targets)))
        np.add.at(table, (self.leaf, self.target - targets.start), self.weight)
        return table


def count_targets(node: Node) -> int:
    count = node.attributes.get("n_targets")
    if node.operator == "TreeEnsembleClassifier":
        count = len(class_labels(node))
    if not isinstance(count, int) or count < 1:
        raise TreegenError(f"{node} does not say how many targets or classes it has")
    check_limit(count, limits.MAX_FEATURES, "the targets of a tree operator")
    return count


def class_labels(node: Node) -> NDArray[Any]:
    texts = node.array("classlabels_strings", "O")
    return texts if len(texts) else node.array("classlabels_int64s", "i")


def is_plain_sum(node: Node) -> bool:
    """Whether the operator does nothing but add up its leaves."""
    return (
        str(node.attributes.get("aggregate_function", "SUM")) in ("SUM", "1")
        and str(node.attributes.get("post_transform", "NONE")) in ("NONE", "0")
        and not node.array("base_values", "f").any()
    )


def trees_of(node: Node) -> list[RawTree]:
    trees = _of_opset_5(node) if node.operator == "TreeEnsemble" else _of_opset_3(node)
    if not trees:
        raise TreegenError(f"{node} holds no tree")
    targets = np.concatenate([tree.target for tree in trees])
    if ((targets < 0) | (targets >= count_targets(node))).any():
        raise TreegenError(f"{node}: a leaf adds to a target that is out of range")
    return trees


def _per_node(node: Node, thresholds: str, count: int) -> list[NDArray[Any]]:
    """Column, threshold and the answer for NaN."""
    missing = np.zeros(count, np.bool_)
    if len(node.array("nodes_missing_value_tracks_true", "i")):
        missing = node.array("nodes_missing_value_tracks_true", "i", count) == 1
    values = node.array(thresholds, "f", count).astype(np.float64)
    if np.isnan(values).any():
        raise TreegenError(f"{node}: a threshold is NaN")
    return [node.array("nodes_featureids", "i", count), values, missing]


def _of_opset_3(node: Node) -> list[RawTree]:
    try:
        modes = np.array([_MODE_OF[name] for name in node.array("nodes_modes", "O")], np.int64)
    except KeyError as error:
        raise TreegenError(f"{node}: the node mode {error.args[0]!r} is not supported") from None
    tree_ids, ids, on_true, on_false = (
        node.array(f"nodes_{key}ids", "i", len(modes))
        for key in ("tree", "node", "truenode", "falsenode")
    )
    tests = _per_node(node, "nodes_values", len(modes))
    prefix = "class" if node.operator == "TreeEnsembleClassifier" else "target"
    weights = node.array(f"{prefix}_weights", "f")
    weight_trees, leaves, targets = (
        node.array(f"{prefix}_{key}ids", "i", len(weights)) for key in ("tree", "node", "")
    )
    entries_of, nodes_of = _groups(weight_trees), _groups(tree_ids)
    if entries_of.keys() - nodes_of.keys():
        raise TreegenError(f"{node}: a weight belongs to a tree that does not exist")
    trees = []
    for tree_id, at in nodes_of.items():
        entries = entries_of.get(tree_id, at[:0])
        is_split = modes[at] != LEAF
        wanted = [np.where(is_split, each[at], ids[at]) for each in (on_true, on_false)]
        true_child, false_child, leaf = (
            _places(ids[at], each, f"{node}: tree {tree_id}") for each in (*wanted, leaves[entries])
        )
        column, threshold, missing = (each[at] for each in tests)
        splits = (modes[at], column, threshold, missing, true_child, false_child)
        trees.append(RawTree(*splits, ids[at], {}, leaf, targets[entries], weights[entries]))
    return trees


def _groups(keys: Indices) -> dict[int, Indices]:
    """Where each key stands, in the order in which the keys first appear."""
    order = np.argsort(keys, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []
    return {int(keys[group[0]]): group for group in sorted(groups, key=lambda group: group[0])}


def _places(ids: Indices, wanted: Indices, where: str) -> Indices:
    order = np.argsort(ids, kind="stable")
    if not np.diff(ids[order]).all():
        raise TreegenError(f"{where} has two nodes with one number")
    places: Indices = order[np.searchsorted(ids[order], wanted).clip(max=len(ids) - 1)]
    if (absent := ids[places] != wanted).any():
        raise TreegenError(f"{where}: node {wanted[absent][0]} is out of range")
    return places


def _of_opset_5(node: Node) -> list[RawTree]:
    modes = node.array("nodes_modes", "iu").astype(np.int64)
    if ((modes < LEQ) | (modes > MEMBER)).any():
        raise TreegenError(f"{node}: it has a node mode that is not supported")
    tests = [modes, *_per_node(node, "nodes_splits", len(modes))]
    weights = node.array("leaf_weights", "f").astype(np.float64)
    targets = node.array("leaf_targetids", "i", len(weights))
    children = []  # a leaf is written as ~index
    for side in ("true", "false"):
        index = node.array(f"nodes_{side}nodeids", "i", len(modes))
        is_leaf = node.array(f"nodes_{side}leafs", "i", len(modes)) != 0
        if ((index < 0) | (index >= np.where(is_leaf, len(weights), len(modes)))).any():
            raise TreegenError(f"{node}: a node's child is out of range")
        children.append(np.where(is_leaf, ~index, index).tolist())
    sets = _sets_of(node, modes)
    seen = bytearray(len(modes))
    trees = []
    for root in node.array("tree_roots", "i").tolist():
        if not 0 <= root < len(modes):
            raise TreegenError(f"{node}: the root {root} is out of range")
        order, first_child, rank = _level_order(root, children, seen)
        is_leaf, leaves = order < 0, ~order[order < 0]
        mode, column, threshold, missing = (each[order.clip(min=0)] for each in tests)
        mode[is_leaf] = LEAF
        members = {int(at): sets[order[at]] for at in np.flatnonzero(mode == MEMBER)}
        splits = (mode, column, threshold, missing, first_child, first_child + ~is_leaf)
        entries = (np.flatnonzero(is_leaf), targets[leaves], weights[leaves])
        trees.append(RawTree(*splits, rank, members, *entries))
    return trees


def _sets_of(node: Node, modes: Indices) -> dict[int, Floats]:
    values = node.array("membership_values", "f").astype(np.float64)
    sets = [each[~np.isnan(each)] for each in np.split(values, np.flatnonzero(np.isnan(values)))]
    askers = np.flatnonzero(modes == MEMBER).tolist()
    if len(sets) < len(askers):
        raise TreegenError(f"{node}: it has fewer sets than membership tests")
    return dict(zip(askers, sets, strict=False))


def _level_order(
    root: int, children: list[list[int]], seen: bytearray
) -> tuple[Indices, Indices, Indices]:
    """A tree's nodes; where each one's two children stand; and the lowest leaf under each."""
    order, first_child = [root], []
    for place, node in enumerate(order):  # the list grows meanwhile
        first_child.append(place if node < 0 else len(order))
        if node >= 0:
            if seen[node]:
                raise TreegenError(f"node {node} is reached twice: a tree has a cycle or shares it")
            seen[node] = True
            order += children[0][node], children[1][node]
    rank = [~node for node in order]
    for place in reversed(range(len(order))):
        if order[place] >= 0:
            rank[place] = min(rank[first_child[place]], rank[first_child[place] + 1])
    return np.array(order), np.array(first_child), np.array(rank)
