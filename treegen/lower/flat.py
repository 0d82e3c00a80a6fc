"""Any trees as a few flat tables, for a walk that has no branches and only integer arithmetic.

A row is first turned into *keys*, one for each *slot*. A slot is a group of tests of one column,
and its key says how all of them come out. Only this step reads floats, so missing values, float32
rounding and categories are all settled in its tables:

    at = first_edges[slot]
    while at < first_edges[slot + 1] - 1 and not x[slot_columns[slot]] <= edges[at]:   # by halving
        at += 1
    keys[first_slot + slot] = edge_keys[at]              # the keys before `first_slot` stay 0

A node is two int32s, a test and a child, and node n is the root of tree n. One step is:

    total = test + keys[test >> slot_shift]
    next = child - (total < 0)                           # if `answers` is empty
    next = child - bit `total` of `answers`              # if the model tests sets of categories

A leaf's step leads to itself, so several trees can be walked abreast until all have arrived, and
no tree is padded to a full one. A node is a leaf if its test is below `first_test`. The test is
then the position of the leaf's first number in `scores`.

A compound condition is a node for each of its tests. Two ways to one node are two copies of its
eight bytes, so the tables grow in step with the model.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.ir import Cut, Model, Tree
from treegen.ir.floats import Bools, Floats, Ints, next_below, widen
from treegen.limits import check_limit
from treegen.lower.jumps import FAILS, HOLDS, jumps_of

_MOST_LANES = 8  # enough to hide a load's latency, and few enough to stay in registers
_WIDEST_SHIFT = 24
_SETS_IN_A_SLOT = 1024  # a slot has a bit for each of its sets and each category that they name

_Longs = NDArray[np.int64]
_Set = tuple[tuple[int, ...], bool]  # its members, and whether a missing value is in it
_MISSING_BELOW, _MISSING_ABOVE, _SETS = range(3)  # the kinds of slot


@dataclass(frozen=True)
class FlatTrees:
    lanes: int  # how many trees to walk abreast
    n_roots: int  # the trees, and then leaves up to a multiple of `lanes`
    first_test: int  # a power of two, so that one comparison can serve the OR of several tests
    slot_shift: int
    slot_columns: Ints
    first_edges: Ints  # by slot, and then the end
    edges: Floats  # ascending in each slot to infinity; then a place that only NaN reaches
    edge_keys: Ints
    answers: NDArray[np.uint8]  # the lowest bit first
    nodes: _Longs  # the child in the high half and the test in the low half
    scores: Floats
    score_starts: Ints  # by tree: where its leaves begin in `scores`
    widths: Ints  # by tree: the numbers in a leaf
    first_scores: Ints  # by tree: the first raw score that it adds to

    @property
    def first_slot(self) -> int:
        return self.first_test >> self.slot_shift

    @property
    def n_keys(self) -> int:
        return self.first_slot + len(self.slot_columns)


class _Tests(NamedTuple):
    """Each entry asks if a value is above a threshold, or in a set.

    A destination is another entry's position, or `~n` for the leaf at position n of the scores.
    """

    group: _Longs  # 3 * column + the kind of slot
    value: Floats  # the threshold, or the set's number among those of its column
    on_yes: _Longs
    on_no: _Longs


class _Group(NamedTuple):
    column: int
    kind: int
    values: Floats  # distinct and ascending
    entries: _Longs
    positions: _Longs  # of each entry's value


class _Slot(NamedTuple):
    column: int
    edges: Floats
    keys: _Longs  # before the slot's own number is taken off


def flatten(model: Model) -> FlatTrees:
    starts = np.cumsum([0, *(tree.leaves.scores.size for tree in model.trees)])
    sets: dict[int, dict[_Set, int]] = defaultdict(dict)
    parts, roots, count = [], [], 0
    for tree, start in zip(model.trees, starts.tolist(), strict=False):
        root, part = _tests_of(tree, count, start, sets)
        parts.append(part)
        roots.append(root)
        count += len(part.group)
    tests = _Tests(*map(np.concatenate, zip(*parts, strict=True)))
    groups = _groups_of(tests)
    shift, first_test = _bit_layout(groups, int(starts[-1]))

    # With sets, thresholds read their answers too: from a run of ones and then a run of zeros.
    run = max((len(each.values) for each in groups if each.kind != _SETS), default=0)
    bits = [np.repeat([False, True, False], [starts[-1], run, run])] if sets else []
    n_bits = sum(map(len, bits))
    first_zero = n_bits - run if sets else 0
    slots: list[_Slot] = []
    words = np.empty(count, np.int64)
    for column, kind, values, entries, positions in groups:
        size = _slot_size(kind, shift)
        words[entries] = first_test + ((len(slots) + positions // size) << shift) + positions % size
        listed = list(sets.get(column, ()))
        for first in range(0, len(values), size):
            if kind == _SETS:
                slot, answers = _set_slot(model, column, listed[first : first + size], n_bits)
                bits.append(answers)
                n_bits += len(answers)
            else:
                slot = _threshold_slot(model, column, kind, values[first:][:size], first_zero)
            slots.append(slot)
    check_limit(n_bits, (1 << 31) - 1, "the bits in the tables of category sets")

    lanes = min(len(roots), _MOST_LANES)
    roots += [~0] * (-len(roots) % lanes)
    keys = [each.keys - first_test - (number << shift) for number, each in enumerate(slots)]
    return FlatTrees(
        lanes=lanes,
        n_roots=len(roots),
        first_test=first_test,
        slot_shift=shift,
        slot_columns=np.array([each.column for each in slots], np.int32),
        first_edges=np.cumsum([0, *map(len, keys)]).astype(np.int32),
        edges=_joined([each.edges for each in slots], np.float64),
        edge_keys=_joined(keys, np.int32),
        answers=np.packbits(_joined(bits, np.bool_), bitorder="little"),
        nodes=_nodes(roots, tests, words),
        scores=np.concatenate([tree.leaves.scores.ravel() for tree in model.trees]),
        score_starts=starts[:-1].astype(np.int32),
        widths=np.array([tree.leaves.width for tree in model.trees], np.int32),
        first_scores=np.array([tree.first_score for tree in model.trees], np.int32),
    )


def _tests_of(
    tree: Tree, first_entry: int, first_score: int, sets: dict[int, dict[_Set, int]]
) -> tuple[int, _Tests]:
    """The root's destination, and the tests level by level, so the top shares a cache line."""
    jumps = {node: jumps_of(condition) for node, condition in tree.side_table.items()}
    sizes = (~tree.is_leaf).astype(np.int64)
    sizes[list(jumps)] = list(map(len, jumps.values()))
    by_level = np.argsort(tree.node_depth, kind="stable")
    own = np.empty(len(tree), np.int64)
    own[by_level] = np.cumsum(sizes[by_level]) - sizes[by_level]
    leaf = first_score + tree.leaf_number.astype(np.int64) * tree.leaves.width
    destination = np.where(tree.is_leaf, ~leaf, first_entry + own)

    group, on_yes, on_no = np.empty((3, sizes.sum()), np.int64)
    value = np.empty(len(group))
    plain = np.flatnonzero(tree.feature >= 0)
    kinds = np.where(tree.missing[plain], _MISSING_BELOW, _MISSING_ABOVE)
    group[own[plain]], value[own[plain]] = 3 * tree.feature[plain] + kinds, tree.threshold[plain]
    on_yes[own[plain]] = destination[tree.false_child[plain]]
    on_no[own[plain]] = destination[plain + 1]
    for node, steps in jumps.items():
        exits = {HOLDS: destination[node + 1], FAILS: destination[tree.false_child[node]]}
        for entry, (test, *ways) in enumerate(steps, own[node]):
            if isinstance(test, Cut):
                kind = _MISSING_ABOVE if test.missing == test.negated else _MISSING_BELOW
                value[entry], yes_holds = test.threshold, test.negated
            else:
                known, key = sets[test.feature], (test.members, test.missing != test.negated)
                kind, yes_holds = _SETS, not test.negated
                value[entry] = known.setdefault(key, len(known))
            group[entry] = 3 * test.feature + kind
            targets = [exits.get(way, first_entry + entry + way) for way in ways]
            on_yes[entry], on_no[entry] = targets if yes_holds else targets[::-1]
    return int(destination[0]), _Tests(group, value, on_yes, on_no)


def _groups_of(tests: _Tests) -> list[_Group]:
    order = np.argsort(tests.group, kind="stable")
    numbers, firsts = np.unique(tests.group[order], return_index=True)
    groups = []
    for number, entries in zip(numbers.tolist(), np.split(order, firsts[1:]), strict=False):
        values, positions = np.unique(tests.value[entries], return_inverse=True)
        groups.append(_Group(number // 3, number % 3, values, entries, positions))
    return groups


def _slot_size(kind: int, shift: int) -> int:
    return min(1 << shift, _SETS_IN_A_SLOT) if kind == _SETS else 1 << shift


def _bit_layout(groups: Sequence[_Group], n_scores: int) -> tuple[int, int]:
    """The widest shift that leaves room in 31 bits for the slots' numbers, and the first test."""
    for shift in range(_WIDEST_SHIFT, -1, -1):
        first_test = 1 << max(shift, (n_scores - 1).bit_length())
        n_slots = sum(-(-len(each.values) // _slot_size(each.kind, shift)) for each in groups)
        if first_test + (n_slots << shift) < 1 << 31:
            return shift, first_test
    raise TreegenError("the model has too many distinct tests for 32-bit tables")


def _threshold_slot(
    model: Model, column: int, kind: int, thresholds: Floats, first_zero: int
) -> _Slot:
    """The key takes off the number of thresholds that are below the value."""
    count = len(thresholds)
    below = np.append(np.arange(count + 1), count if kind == _MISSING_ABOVE else 0)
    edges = np.append(widen(thresholds, model.precision), [np.inf, np.inf])
    return _Slot(column, edges, first_zero - below)


def _set_slot(model: Model, column: int, sets: list[_Set], first_bit: int) -> tuple[_Slot, Bools]:
    """The key finds a row of bits: one for each category named, for any other, and for missing."""
    all_codes = model.columns[column].codes
    codes = np.unique(all_codes[[member for members, _ in sets for member in members]])
    other, missing = len(codes), len(codes) + 1
    answers = np.zeros((len(codes) + 2, len(sets)), np.bool_)
    for number, (members, has_missing) in enumerate(sets):
        answers[np.searchsorted(codes, all_codes[list(members)]), number] = True
        answers[missing, number] = has_missing
    edges = np.append(np.c_[next_below(codes, "float64"), codes], [np.inf, np.inf])
    rows = np.append(np.c_[np.full(other, other), np.arange(other)], [other, missing])
    return _Slot(column, edges, first_bit + rows * len(sets)), answers.ravel()


def _nodes(roots: list[int], tests: _Tests, words: _Longs) -> _Longs:
    """The roots, and then for each test the pair of nodes that it leads to."""
    destinations = np.append(roots, np.c_[tests.on_yes, tests.on_no])
    is_test = destinations >= 0
    test, child = ~destinations, np.arange(len(destinations))
    test[is_test] = words[destinations[is_test]]
    child[is_test] = len(roots) + 2 * destinations[is_test] + 1
    return np.asarray(child << 32 | test, np.int64)


def _joined(parts: Sequence[NDArray[Any]], dtype: type[np.generic]) -> NDArray[Any]:
    return np.concatenate([np.empty(0, dtype), *parts]).astype(dtype)
