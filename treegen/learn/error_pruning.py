"""C4.5's error-based pruning with subtree raising, by the rules of Weka's J48."""

from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from treegen.ir.floats import Bools, Floats
from treegen.ir.tree import LEAF
from treegen.learn.growing_tree import GrowingTree, as_traced, branches_of
from treegen.learn.kernels.records import J48_TOLERANCE, NO_BRANCH, Longs
from treegen.learn.kernels.tracing import divide, leaf_errors, leaf_estimate, subtree_estimate
from treegen.learn.preparing import weights_of
from treegen.learn.workers import Workers
from treegen.tables.dataset import Dataset

SIMPLER_WINS_WITHIN = 0.1 + J48_TOLERANCE  # estimated errors


@dataclass(slots=True, eq=False)
class _Visit:
    """A node with the cases that now reach it, which raising a subtree above it changes."""

    node: int  # -1 for a new leaf: a category that only the raising brought here
    value: int  # of the branch that leads here
    cases: tuple[Longs, Floats] | None  # rows and weights, until the node is settled
    class_weights: Floats
    children: list["_Visit"] = field(default_factory=list)
    estimate: float = 0.0


def leaf_estimates(class_weights: Floats, blame: Floats, confidence: float) -> Floats:
    """The estimated errors of each node, as a leaf."""
    z, weights = -NormalDist().inv_cdf(confidence), class_weights.sum(axis=1)
    least = (
        (class_weights @ blame).min(axis=1) if len(blame) else weights - class_weights.max(axis=1)
    )
    pairs = zip(weights.tolist(), least.tolist(), strict=True)
    return np.array([leaf_estimate(weight, errors, confidence, z) for weight, errors in pairs])


def prune_and_raise(
    growing: GrowingTree, dataset: Dataset, blame: Floats, confidence: float, workers: Workers
) -> GrowingTree:
    tests, table = as_traced(growing, dataset)
    z = -NormalDist().inv_cdf(confidence)
    test_from = np.arange(len(growing))  # the node whose test each one now has

    def visit(node: int, value: int, rows: Longs, weights: Floats) -> _Visit:
        class_weights = np.bincount(table.labels[rows], weights, table.n_classes)
        return _Visit(node, value, (rows, weights), class_weights.astype(np.float64, copy=False))

    def is_split(node: int) -> bool:
        return node >= 0 and bool(tests.column[node] >= 0)

    root = visit(0, -1, np.arange(len(dataset)), weights_of(dataset).copy())
    waiting, n_settled = [root], 0
    while waiting:
        at = waiting[-1]
        assert at.cases is not None
        if is_split(at.node) and not at.children:
            groups = divide(tests, table, at.node, *at.cases)
            at.children = [
                visit(child, value, rows, weights)
                for value, child, rows, weights in branches_of(groups)
            ]
            waiting += at.children
            if at.children:
                continue
        weight = sum(at.class_weights.tolist())
        errors = leaf_errors(weight, at.class_weights, blame)
        at.estimate = leaf_estimate(weight, errors, confidence, z)
        if at.children:
            as_tree, heaviest = sum(child.estimate for child in at.children), _heaviest(at.children)
            raised = at.estimate
            if is_split(heaviest):
                raised = subtree_estimate(tests, table, heaviest, *at.cases, blame, confidence, z)
            if at.estimate <= min(as_tree, raised) + SIMPLER_WINS_WITHIN:
                tests.column[at.node], at.children = -1, []
            elif raised <= as_tree + SIMPLER_WINS_WITHIN:
                for array in (
                    tests.column,
                    tests.threshold,
                    tests.first_child,
                    tests.n_children,
                    test_from,
                ):
                    array[at.node] = array[heaviest]
                at.children = []
                continue
            else:
                at.estimate = as_tree
            n_settled += 1
            workers.show(f"pruning: {n_settled:,} splits weighed")
        waiting.pop().cases = None
    return _rebuilt(root, growing, test_from, np.isnan(tests.threshold))


def _heaviest(children: list[_Visit]) -> int:
    """The last wins a tie."""
    best, node = 0.0, -1
    for child in children:
        if (weight := sum(child.class_weights.tolist())) >= best - J48_TOLERANCE:
            best, node = weight, child.node
    return node


def _rebuilt(root: _Visit, old: GrowingTree, test_from: Longs, is_multiway: Bools) -> GrowingTree:
    visits, parents, depths, members = [root], [-1], [0], []
    for number, visit in enumerate(visits):
        for child in visit.children:
            if is_multiway[visit.node]:
                members.append((len(visits), child.value))
            visits.append(child)
            parents.append(number)
            depths.append(depths[number] + 1)
    source = test_from[[visit.node for visit in visits]]
    is_split = [bool(visit.children) for visit in visits]
    sums = np.array([visit.class_weights for visit in visits])
    member_node, member_category = np.array(members, np.int32).reshape(-1, 2).T
    return GrowingTree(
        parent=np.array(parents, np.int32),
        depth=np.array(depths, np.int32),
        weight=sums.sum(axis=1),
        sums=sums,
        feature=np.where(is_split, old.feature[source], LEAF),
        missing_branch=np.full(len(visits), NO_BRANCH, np.int32),
        low=old.low[source],
        high=old.high[source],
        threshold=old.threshold[source],
        member_node=member_node,
        member_category=member_category,
    )
