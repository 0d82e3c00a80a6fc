"""A growing tree -> a Model.

A grown node keeps its number as a node of the binary tree. A split with several branches is a
chain of tests, whose further links and `else` leaf get new numbers.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.ir import Condition, Label, Leaves, Member, Model, Tree
from treegen.ir.costs import cheapest, cost_matrix
from treegen.ir.floats import Bools, Floats, Ints, Precision
from treegen.ir.tree import LEAF
from treegen.learn.growing_tree import GrowingTree
from treegen.learn.kernels.ordering import list_in_preorder
from treegen.learn.kernels.records import NO_BRANCH
from treegen.learn.options import Options
from treegen.learn.preparing import Edges, Prepared
from treegen.learn.thresholds import narrowed
from treegen.learn.workers import return_freed_memory
from treegen.lower.class_options import costs_among, find_class

# What a leaf says: its node's weights or mean; the same, as the default of that node's split;
# only its node's majority; or `unseen_label`.
_OWN_ANSWER, _DEFAULT, _OWN_LABEL, _UNSEEN_LABEL = range(4)


class _Link(NamedTuple):
    """One test of a chain: a set, or else a cut on the chain's feature."""

    child: int
    missing: bool
    members: tuple[int, ...] | None = None
    cut: tuple[float, float, float] = (0.0, 0.0, np.nan)  # low, threshold, high


@dataclass
class _Binary:
    """The binary tree, as arrays by node with room for the new ones."""

    size: int
    true_child: Ints  # -1 at a leaf
    false_child: Ints
    feature: Ints
    missing: Bools
    cuts: Floats  # [nodes, 3]: low, threshold, high
    origin: Ints  # the growing tree's node whose answer a leaf gives
    answer: NDArray[np.int8]  # and in which way
    sets: dict[int, Condition] = field(default_factory=dict)

    def add_leaf(self, origin: int, answer: int) -> int:
        self.origin[self.size], self.answer[self.size] = origin, answer
        self.size += 1
        return self.size - 1

    def write_chain(self, node: int, links: list[_Link], otherwise: int) -> None:
        feature = int(self.feature[node])
        places = [node, *range(self.size, self.size + len(links) - 1)]
        self.size += len(links) - 1
        for place, link, following in zip(places, links, [*places[1:], otherwise], strict=True):
            self.true_child[place], self.false_child[place] = link.child, following
            self.feature[place], self.missing[place] = feature, link.missing
            self.cuts[place] = link.cut
            if link.members is not None:
                self.sets[place] = Member(feature, link.members, missing=link.missing)


class _Ordered(NamedTuple):
    """The binary tree in a Tree's order."""

    feature: Ints
    threshold: Floats
    missing: Bools
    sets: dict[int, Condition]
    precision: Precision
    origin: Ints  # these two by leaf
    answer: NDArray[np.int8]


def finalise(growing: GrowingTree, prepared: Prepared, options: Options) -> Model:
    return_freed_memory(len(growing))
    nodes = _in_order(_binary(growing, prepared, options), prepared.precision)
    return_freed_memory(len(growing))
    return _model(nodes, growing, prepared, options)


def nodes_reached(growing: GrowingTree, prepared: Prepared, options: Options, rows: Floats) -> Ints:
    """The grown node at which each row stops: a leaf, or a split that has no branch for it."""
    nodes = _in_order(_binary(growing, prepared, options), prepared.precision)
    return np.asarray(nodes.origin[_model(nodes, growing, prepared, options).apply(rows)[:, 0]])


def _binary(growing: GrowingTree, prepared: Prepared, options: Options) -> _Binary:
    """Every split starts as a cut, and those on categories are then rewritten."""
    is_category = np.array([bool(each.categories) for each in prepared.dataset.features] + [False])
    chains = np.flatnonzero(is_category[growing.feature])
    room = int((growing.n_children[chains] + 2).sum())

    def padded(values: NDArray[Any], filler: float) -> NDArray[Any]:
        return np.concatenate([values, np.full(room, filler, values.dtype)])

    cuts = np.full((len(growing) + room, 3), np.nan)
    for column, values in enumerate((growing.low, growing.threshold, growing.high)):
        np.copyto(cuts[: len(growing), column], values, where=growing.is_split)
    binary = _Binary(
        size=len(growing),
        true_child=padded(np.where(growing.is_split, growing.first_child, -1), -1),
        false_child=padded(growing.first_child + 1, -1),
        feature=padded(growing.feature, -1),
        missing=padded(growing.missing_branch == 0, False),
        cuts=cuts,
        origin=padded(np.arange(len(growing), dtype=np.int32), 0),
        answer=np.full(len(growing) + room, _OWN_ANSWER, np.int8),
    )
    for feature, edges in prepared.edges.items():
        if not is_category[feature]:
            at = np.flatnonzero((growing.feature == feature) & np.isfinite(growing.threshold))
            binary.cuts[at] = np.column_stack(edges)[growing.threshold[at].astype(np.intp)]
    for node in chains.tolist():
        if edges_of_node := prepared.edges.get(int(growing.feature[node])):
            _write_bins(binary, growing, node, edges_of_node)
        else:
            _write_sets(binary, growing, node, options)
    return binary


def _write_sets(binary: _Binary, growing: GrowingTree, node: int, options: Options) -> None:
    missing_branch = growing.missing_branch[node]
    links = [
        _Link(child, bool(branch == missing_branch), tuple(growing.members(child).tolist()))
        for branch, child in enumerate(growing.children(node))
    ]
    if options.unseen_label is not None:
        if missing_branch == NO_BRANCH:  # a missing value is not an unseen one
            links.append(_Link(binary.add_leaf(node, _OWN_LABEL), True, ()))
        otherwise = binary.add_leaf(node, _UNSEEN_LABEL)
    elif options.algorithm == "cart":
        otherwise = links.pop().child
    else:
        otherwise = binary.add_leaf(node, _DEFAULT)
    binary.write_chain(node, links, otherwise)


def _write_bins(binary: _Binary, growing: GrowingTree, node: int, edges: Edges) -> None:
    """Bins that no row of the node is in are shared out between their neighbours."""
    children = growing.children(node)
    bins = [int(number) for child in children for number in growing.members(child)]
    links = []
    for branch, child in enumerate(children[:-1]):
        if branch + 1 < len(bins):
            edge = (bins[branch] + bins[branch + 1]) // 2
            cut = edges.low[edge], edges.threshold[edge], edges.high[edge]
        else:  # only the branch for missing values is left
            cut = np.inf, np.inf, np.nan
        links.append(_Link(child, bool(branch == growing.missing_branch[node]), cut=cut))
    binary.write_chain(node, links, children[-1])


def _in_order(binary: _Binary, precision: Precision | None) -> _Ordered:
    threshold = binary.cuts[:, 1]
    if precision != "float64":
        threshold, precision = narrowed(*binary.cuts.T)
    order = np.empty(binary.size, np.int32)
    list_in_preorder(binary.true_child, binary.false_child, order)
    is_split = binary.true_child[order] >= 0
    leaves = order[~is_split]
    places = np.flatnonzero(np.isin(order, list(binary.sets))).tolist()
    return _Ordered(
        feature=np.where(is_split, binary.feature[order], LEAF),
        threshold=threshold[order],
        missing=binary.missing[order],
        sets={place: binary.sets[int(order[place])] for place in places},
        precision=precision,
        origin=binary.origin[leaves],
        answer=binary.answer[leaves],
    )


def _model(nodes: _Ordered, growing: GrowingTree, prepared: Prepared, options: Options) -> Model:
    dataset, origin, answer = prepared.dataset, nodes.origin, nodes.answer
    classes = dataset.classes
    if classes is None:
        leaves = Leaves.of_scores(growing.sums[origin], growing.weight[origin])
    elif options.unseen_label is None:
        leaves = Leaves.of_class_weights(growing.sums[origin])
    else:
        classes, position = _with_label(classes, options.unseen_label, dataset.target)
        weights = np.zeros((len(origin), len(classes)))
        weights[:, : growing.sums.shape[1]] = growing.sums[origin]
        if options.costs:
            matrix = cost_matrix(costs_among(options.costs, dataset.classes), dataset.classes or ())
            sums = growing.sums[origin[answer == _OWN_LABEL]]
            labels = cheapest(sums / sums.sum(axis=1, keepdims=True), matrix)
            weights[answer == _OWN_LABEL] = np.arange(len(classes)) == labels[:, None]
        weights[answer == _UNSEEN_LABEL] = np.arange(len(classes)) == position
        leaves = Leaves.of_class_weights(weights, decided=answer != _OWN_ANSWER)
    defaults = frozenset(np.flatnonzero(nodes.feature == LEAF)[answer == _DEFAULT].tolist())
    tree = Tree(nodes.feature, nodes.threshold, nodes.missing, nodes.sets, leaves, 0, defaults)
    return Model(prepared.features, (dataset.target,), classes, (tree,), nodes.precision)


def _with_label(
    classes: tuple[Label, ...], label: Label, target: str
) -> tuple[tuple[Label, ...], int]:
    """The classes, with this one last if it is new, and its position."""
    position = find_class(classes, label)
    if position is not None:
        return classes, position
    if isinstance(classes[0], str):
        return (*classes, str(label)), len(classes)
    if not isinstance(classes[0], bool) and str(label).removeprefix("-").isdecimal():
        return (*classes, int(label)), len(classes)
    kind = "booleans" if isinstance(classes[0], bool) else "integers"
    raise TreegenError(
        f"unseen_label: the classes of {target!r} are {kind}, and {label!r} is not. "
        "Choose a label of that type, or write the classes as text"
    )
