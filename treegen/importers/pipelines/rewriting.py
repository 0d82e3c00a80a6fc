"""The final model, with its trees and lets reading the raw columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.importers.intake import Intake
from treegen.importers.pipelines.folding import Folded, View, fold_views
from treegen.importers.pipelines.probing import Prober
from treegen.ir import Compound, Condition, Cut, Let, Member, Model, Table, Test, Tree
from treegen.ir.conditions import combine, fold, is_missing, tests_in
from treegen.ir.expressions import Apply, Read, Step
from treegen.ir.floats import Bools, Floats, Ints, widen
from treegen.ir.transforms import unused_name
from treegen.ir.tree import preorder


class _Splits(NamedTuple):
    """The plain splits of all the trees, end to end, on their way to the raw columns."""

    feature: Ints
    threshold: Floats
    missing: Bools
    conditions: NDArray[np.object_]  # for a split that is no longer plain
    is_turned: Bools  # its children change places


def over_raw_columns(
    final: Model, intakes: Mapping[str, Intake], prober: Prober, absent_is_missing: Sequence[bool]
) -> Model:
    """`absent_is_missing` says for each tree whether it reads a sparse matrix's gaps so."""
    sizes = list(map(len, final.trees))
    feature = np.concatenate([tree.feature for tree in final.trees])
    splits = _Splits(
        feature.copy(),
        widen(np.concatenate([tree.threshold for tree in final.trees]), final.precision),
        np.concatenate([tree.missing for tree in final.trees]),
        np.full(len(feature), None),
        np.zeros(len(feature), np.bool_),
    )
    nodes_of = _nodes_by_view(feature, np.repeat(absent_is_missing, sizes), len(final.features))
    cuts = _thresholds_by_view(final, absent_is_missing, nodes_of, splits.threshold)
    folded = fold_views(prober, final, intakes, cuts)
    rewriter = _Rewriter(final, prober, folded)
    for view, nodes in nodes_of.items():
        _fold_splits(folded[view], nodes, splits)
    splits.feature[feature >= len(final.features)] += rewriter.shift
    of_test = {each: cache(partial(rewriter.condition, each)) for each in (False, True)}
    trees, start = [], 0
    for tree, size, flag in zip(final.trees, sizes, absent_is_missing, strict=True):
        own = _Splits(*(each[start : start + size] for each in splits))  # type: ignore[arg-type]
        for node, condition in tree.side_table.items():
            own.conditions[node] = fold(condition, of_test[flag], combine)
        trees.append(_tree(tree, own))
        start += size
    features = tuple(axis.feature for axis in prober.axes)
    return replace(
        final,
        features=features,
        precision="float64",
        lets=rewriter.lets(),
        trees=tuple(trees),
        requirements=(),
        comments={},
    )


def _nodes_by_view(feature: Ints, flags: Bools, n_features: int) -> dict[View, NDArray[np.intp]]:
    nodes = np.flatnonzero((feature >= 0) & (feature < n_features))
    keys = 2 * feature[nodes] + flags[nodes]
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    groups = np.split(nodes[order], starts[1:])
    return {
        View(key // 2, bool(key % 2)): each
        for key, each in zip(distinct.tolist(), groups, strict=False)
    }


def _thresholds_by_view(
    final: Model,
    flags: Sequence[bool],
    nodes_of: Mapping[View, NDArray[np.intp]],
    thresholds: Floats,
) -> dict[View, Floats]:
    others: dict[View, list[float]] = defaultdict(list, {view: [] for view in nodes_of})
    tests = {
        (test, flag)
        for tree, flag in zip(final.trees, flags, strict=True)
        for test in tree.side_tests
    }
    for let in final.lets:
        others.update({view: others[view] for view in (View(n, False) for n in let.operands)})
        keys = let.value.keys if isinstance(let.value, Table) else ()
        tests.update((key, False) for key in keys if not isinstance(key, int))
    for test, flag in tests:
        others[View(test.feature, flag)] += [test.threshold] if isinstance(test, Cut) else []
    return {
        view: np.union1d(widen(own, final.precision), thresholds[nodes_of.get(view, [])])
        for view, own in sorted(others.items())
        if view.column < len(final.features)
    }


def _fold_splits(folded: Folded, nodes: NDArray[np.intp], splits: _Splits) -> None:
    """Nearly all become a plain split again, and those are never looked at one by one."""
    keys = 2 * np.searchsorted(folded.thresholds, splits.threshold[nodes]) + splits.missing[nodes]
    distinct, test_of = np.unique(keys, return_inverse=True)
    answers = folded.answers_to_cuts(folded.thresholds[distinct // 2], distinct % 2 == 1)
    is_plain = np.zeros(len(distinct), np.bool_)
    if folded.axis.is_number:
        changes = np.diff(answers.in_order, axis=0)
        is_plain = (changes.sum(axis=0) == 1) & answers.in_order[0]
        is_plain[[test for _, test in answers.wavering]] = False
        last = answers.last[changes.argmax(axis=0), np.arange(len(distinct))]
        splits.threshold[nodes], splits.missing[nodes] = last[test_of], answers.missing[test_of]
    conditions, is_turned = np.full(len(distinct), None), np.zeros(len(distinct), np.bool_)
    for test in np.flatnonzero(~is_plain).tolist():
        condition = folded.condition(answers, test)
        # `job in {"Sales"}` reads better than its opposite, and so does one interval.
        if isinstance(condition, Member):
            is_turned[test] = condition.negated
        else:
            is_turned[test] = (
                isinstance(condition, Compound) and answers.in_order[[0, -1], test].all()
            )
        conditions[test] = (
            folded.condition(answers, test, negated=True) if is_turned[test] else condition
        )
    splits.feature[nodes] = folded.root
    splits.conditions[nodes], splits.is_turned[nodes] = conditions[test_of], is_turned[test_of]


def _tree(tree: Tree, splits: _Splits) -> Tree:
    order, leaves = np.arange(len(tree)), tree.leaves
    if splits.is_turned.any():
        true_child = np.where(splits.is_turned, tree.false_child, order + 1)
        false_child = np.where(splits.is_turned, order + 1, tree.false_child)
        order = preorder(np.where(tree.is_leaf, -1, true_child), false_child)
        leaves = leaves.take(tree.leaf_number[order[tree.is_leaf[order]]])
    conditions = enumerate(splits.conditions[order].tolist())
    return Tree(
        splits.feature[order],
        splits.threshold[order],
        splits.missing[order],
        {node: each for node, each in conditions if each is not None},
        leaves,
        tree.first_score,
        frozenset() if splits.is_turned.any() else tree.defaults,
    )


class _Key(NamedTuple):
    """A table's key on the raw columns."""

    keys: list[int | Test]
    combinations: Mapping[int, list[tuple[int, ...]]]  # of these keys, by the old key's value


class _Rewriter:
    def __init__(self, final: Model, prober: Prober, folded: Mapping[View, Folded]) -> None:
        self._final, self._layout, self._folded = final, prober.layout, folded
        self.shift = len(prober.axes) - len(final.features)  # of the lets' numbers

    def condition(self, absent_is_missing: bool, test: Test) -> Condition:
        if isinstance(test, Cut):
            test = replace(test, threshold=float(widen(test.threshold, self._final.precision)))
        if test.feature >= len(self._final.features):
            return replace(test, feature=test.feature + self.shift)
        folded = self._folded[View(test.feature, absent_is_missing)]
        missing = test.missing != test.negated
        if isinstance(test, Cut):
            answers = folded.answers_to_cuts(np.array([test.threshold]), np.array([missing]))
        else:
            codes = self._final.features[test.feature].codes[list(test.members)]
            answers = folded.answers_to_set(codes, missing=missing)
        return folded.condition(answers, 0, negated=test.negated)

    def lets(self) -> tuple[Let, ...]:
        taken, lets = set(self._layout.names), []
        key_of = cache(self._key)
        for let in self._final.lets:
            taken.add(name := unused_name(let.name, taken))
            if not isinstance(table := let.value, Table):
                steps = (new for step in table for new in self._steps(step, let.name))
                lets.append(Let(name, tuple(steps)))
                continue
            keys = list(map(key_of, table.keys))
            entries = [
                (sum(parts, ()), value)
                for old, value in table.entries
                for parts in product(
                    *(key.combinations.get(part, ()) for key, part in zip(keys, old, strict=True))
                )
            ]
            new_keys = tuple(each for key in keys for each in key.keys)
            lets.append(Let(name, Table(new_keys, tuple(sorted(entries)), table.default)))
        return tuple(lets)

    def _steps(self, step: Step, name: str) -> list[Step]:
        if not isinstance(step, Read):
            return [step]
        rounding = [Apply("float32")] * (self._final.precision == "float32")
        if step.index >= len(self._final.features):
            return [Read(step.index + self.shift), *rounding]
        column = self._layout.columns[step.index]
        if not column.is_verbatim or column.is_filled:
            raise TreegenError(
                f"the final model's let {name!r} computes with {self._layout.names[column.root]!r} "
                "after a step has changed it: pass that column through"
            )
        return [Read(column.root), *rounding]

    def _key(self, key: int | Test) -> _Key:
        if isinstance(key, int):
            folded = self._folded[View(key, False)]
            return _key_for(
                folded,
                self._final.features[key].positions(folded.values),
                len(self._final.features[key].codes),
            )
        condition = self.condition(False, key)
        tests = list(dict.fromkeys(tests_in(condition)))
        combinations: dict[int, list[tuple[int, ...]]] = {0: [], 1: []}
        for answers in _possible_answers(tests):
            answer_of = dict(zip(tests, map(bool, answers), strict=True))
            holds = fold(
                condition,
                answer_of.__getitem__,
                lambda word, terms: all(terms) if word == "and" else any(terms),
            )
            combinations[holds].append(answers)
        return _Key(list(tests), combinations)


def _possible_answers(tests: Sequence[Test]) -> list[tuple[int, ...]]:
    """Of one test, or of several cuts of one column."""
    cuts = [test for test in tests if isinstance(test, Cut)]
    if len(tests) == 1:
        return [(0,), (1,)]
    values = [*(cut.threshold for cut in cuts), np.inf]
    present = [
        tuple(int((value <= cut.threshold) != cut.negated) for cut in cuts) for value in values
    ]
    return sorted({*present, tuple(int(cut.missing) for cut in cuts)})


def _key_for(folded: Folded, positions: Ints, n_known: int) -> _Key:
    """`positions` has the final model's category for each end of the axis."""
    axis, root, count = folded.axis, folded.root, len(folded.axis.lows)
    of_pieces, of_missing = positions[:count], int(positions[-1]) if axis.takes_missing else n_known
    combinations: dict[int, list[tuple[int, ...]]] = defaultdict(list)
    keys: list[int | Test]
    if axis.is_number:
        changes = np.flatnonzero(np.diff(of_pieces))
        keys = [Cut(root, end) for end in axis.highs[changes].tolist()]
        for run, piece in enumerate([*changes.tolist(), count - 1]):
            combinations[int(of_pieces[piece])].append(
                (*(int(n >= run) for n in range(len(keys))), 0)
            )
        combinations[of_missing].append((*[0] * len(keys), 1))
        return _Key([*keys, is_missing(root, categorical=False)], combinations)
    own = axis.feature.positions(axis.lows)
    is_known = own < len(axis.feature.codes)
    of_unseen = n_known if is_known.all() else int(of_pieces[~is_known][0])
    if min(of_missing, of_unseen) >= n_known:
        for old, new in zip(of_pieces[is_known].tolist(), own[is_known].tolist(), strict=True):
            combinations[old].append((new,))
        return _Key([root], combinations)
    # A table lists no missing or unseen category, so a test asks for each bit of the position.
    bits = range((n_known + 1).bit_length())
    keys = []
    for bit in bits:
        negated = bool(of_unseen >> bit & 1)
        members = own[is_known & ((of_pieces >> bit & 1) != negated)]
        keys.append(
            Member(root, tuple(sorted(members.tolist())), negated, bool(of_missing >> bit & 1))
        )
    return _Key(keys, {n: [tuple(n >> bit & 1 for bit in bits)] for n in range(n_known)})
